// The actions that give an answer.
#include <algorithm>
#include <map>
#include <numeric>

#include "checks/answers.hpp"
#include "checks/require.hpp"
#include "jobs/program.hpp"

namespace simulate {
namespace {

using enum Verb;

void check_number(Number got, Number wanted) {
  require(got == wanted, wrong_answer, got, " instead of ", wanted);
}

Rows first_of(Rows rows, Number count) {
  rows.resize(std::min(rows.size(), static_cast<std::size_t>(count)));
  return rows;
}

void check_taken(const RowRdd& rdd, const Action& action, const Expected& expected) {
  const auto count = static_cast<std::size_t>(action.size);
  Rows ordered = sorted(expected.all());
  switch (action.verb) {
    case take:
      return check_first_rows(rdd.take(action.size), count, expected);
    case take_async:
      return check_first_rows(rdd.take_async(action.size).get(), count, expected);
    case is_empty:
      if (action.salt % 2 == 0 && !ordered.empty()) return check_first_rows({rdd.first()}, 1, expected);
      return require(rdd.is_empty() == ordered.empty(), wrong_answer, "is_empty");
    case take_ordered:
      return check_equal(rdd.take_ordered(action.size), first_of(ordered, action.size));
    case max:
      if (ordered.empty()) return check_number(rdd.count(), 0);
      return action.salt % 2 == 0 ? check_equal({rdd.max()}, {ordered.back()})
                                  : check_equal({rdd.min()}, {ordered.front()});
    case top:
      std::ranges::reverse(ordered);
      return check_equal(rdd.top(action.size), first_of(ordered, action.size));
    default: {
      const bool repeats = action.salt % 2 == 0;
      const Rows sample =
          rdd.take_sample(action.size, repeats ? iskra::Replacement::with : iskra::Replacement::without);
      check_number(std::ssize(sample),
                   repeats && !ordered.empty() ? action.size : std::min(action.size, std::ssize(ordered)));
      return check_among(sample, expected, repeats);
    }
  }
}

Row add_up(const RowRdd& rdd, const Action& action, bool has_rows) {
  const int depth = 2 + static_cast<int>(action.salt % 2);
  if (action.verb == reduce && has_rows) return rdd.reduce(AddRows{});
  if (action.verb == tree_reduce && has_rows) return rdd.tree_reduce(AddRows{}, depth);
  if (action.verb == aggregate) return rdd.aggregate(Row{}, AddRows{}, AddRows{});
  if (action.verb == tree_aggregate) return rdd.tree_aggregate(Row{}, AddRows{}, AddRows{}, depth);
  return rdd.fold(Row{}, AddRows{});
}

void check_total(const RowRdd& rdd, const Action& action, const Rows& rows) {
  if (action.verb < sum) {
    return check_equal({add_up(rdd, action, !rows.empty())},
                       {std::accumulate(rows.begin(), rows.end(), Row{}, AddRows{})});
  }
  Number total = 0;
  for (const Row& row : rows) total += action.verb == sum ? row.second : row.first;
  if (action.verb == sum) return check_number(rdd.values().sum(), total);
  const iskra::Stats stats = rdd.keys().stats();
  check_number(stats.count, std::ssize(rows));
  check_number(static_cast<Number>(stats.sum() + 0.25), total);
}

void check_by_key(const RowRdd& rdd, const Action& action, const Expected& expected) {
  const Rows rows = expected.all();
  std::map<Number, Number> counts;
  for (const Row& row : rows) ++counts[row.first];
  switch (action.verb) {
    case count_by_key:
      return require(rdd.count_by_key() == counts, wrong_answer, "count_by_key");
    case count_by_value:
      return require(rdd.keys().count_by_value() == counts, wrong_answer, "count_by_value");
    case collect_as_map: {
      const auto map = rdd.collect_as_map();
      check_number(std::ssize(map), std::ssize(counts));
      return check_among({map.begin(), map.end()}, expected);
    }
    default: {
      const Number key =
          rows.empty() || action.salt % 8 == 0 ? action.size : rows[action.salt % rows.size()].first;
      Rows wanted = rows;
      std::erase_if(wanted, [key](const Row& row) { return row.first != key; });
      Rows found;
      for (const Number value : rdd.lookup(key)) found.emplace_back(key, value);
      return check_equal(sorted(found), sorted(wanted));
    }
  }
}

/// Asks for the partitions in a random order, and for one of them twice.
void check_run_job(iskra::Context& context, const RowRdd& rdd, const Action& action,
                   const Expected& expected) {
  std::vector<int> asked(static_cast<std::size_t>(rdd.num_partitions()));
  std::iota(asked.begin(), asked.end(), 0);
  std::vector<Rows> partitions(asked.size());
  if (!asked.empty()) asked.push_back(0);
  iskra::Random(action.salt).shuffle(asked.begin(), asked.end());
  const auto gather = [](iskra::Records<Row>& records) {
    Rows rows;
    for (const Row& row : records) rows.push_back(row);
    return rows;
  };
  const std::vector<Rows> results = context.run_job(rdd, gather, asked);
  check_number(std::ssize(results), std::ssize(asked));
  for (std::size_t index = 0; index < asked.size(); ++index)
    partitions[static_cast<std::size_t>(asked[index])] = results[index];
  check_partitions(partitions, expected);
}

}  // namespace

void Program::perform(iskra::Context& context, const Action& action) {
  const RowRdd rows = rdd(context, action.step);
  const Expected& wanted = expected(action.step);
  const Verb verb = action.verb;
  if (verb == collect) return check_rows(rows.collect(), wanted);
  if (verb == collect_async) return check_rows(rows.collect_async().get(), wanted);
  if (verb == to_local_iterator) {
    Rows got;
    for (const Row& row : rows.to_local_iterator()) got.push_back(row);
    return check_rows(got, wanted);
  }
  if (verb == count) return check_number(rows.count(), static_cast<Number>(wanted.size()));
  if (verb <= take_sample) return check_taken(rows, action, wanted);
  if (verb <= stats) return check_total(rows, action, wanted.all());
  if (verb <= lookup) return check_by_key(rows, action, wanted);
  if (verb == run_job) return check_run_job(context, rows, action, wanted);
  if (verb <= commit) return count_visits(context, rows, action);
  save(rows, action);
}

}  // namespace simulate
