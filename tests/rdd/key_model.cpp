#include "key_model.hpp"

#include <doctest/doctest.h>
#include <iskra/base/random.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

Row join_rows(std::initializer_list<Row> parts) {
  Row row;
  for (const Row& part : parts) row.insert(row.end(), part.begin(), part.end());
  return row;
}

Row list_of(Row values) {
  std::ranges::sort(values);
  values.insert(values.begin(), std::ssize(values));
  return values;
}

/// The values of a side of an outer join, each as an optional.
Rows or_missing(const Row& values) {
  if (values.empty()) return {list_of({})};
  Rows rows;
  for (const Number value : values) rows.push_back(list_of({value}));
  return rows;
}

using Expected = std::map<std::string, Rows>;

void add_joins(Expected& expected, Number key, const Row& left, const Row& right) {
  for (const Number x : left) {
    for (const Number y : right) expected["join"].push_back({key, x, y});
    for (const Row& y : or_missing(right)) expected["left_outer_join"].push_back(join_rows({{key, x}, y}));
  }
  for (const Row& x : or_missing(left)) {
    for (const Number y : right) expected["right_outer_join"].push_back(join_rows({{key}, x, {y}}));
    for (const Row& y : or_missing(right)) expected["full_outer_join"].push_back(join_rows({{key}, x, y}));
  }
}

void add_group(Expected& expected, Number key, const Row& left, const Row& right) {
  add_joins(expected, key, left, right);
  expected["cogroup"].push_back(join_rows({{key}, list_of(left), list_of(right)}));
  if (left.empty()) return;
  expected["group_by_key"].push_back(join_rows({{key}, list_of(left)}));
  expected["reduce_by_key"].push_back({key, std::accumulate(left.begin(), left.end(), Number{0})});
  expected["count_by_value"].push_back({key, std::ssize(left)});
  expected["collect_as_map"].push_back({key, left.back()});
  expected["distinct"].push_back({key});
  if (!right.empty()) return expected["intersection"].push_back({key});
  for (const Number value : left) {
    expected["subtract_by_key"].push_back({key, value});
    expected["subtract"].push_back({key});
  }
}

/// Sorts are stable, as a shuffle keeps the order of its map partitions.
void add_ordered(Expected& expected, const Trial& trial) {
  Rows rows;
  for (const auto& [key, value] : trial.left) {
    rows.push_back({key, value});
    if (key == trial.probe) expected["lookup"].push_back({value});
  }
  expected["partition_by"] = rows;
  std::ranges::stable_sort(rows, {}, [](const Row& row) { return row[0]; });
  expected["sort_by_key"] = rows;
  for (std::size_t i = 0; i < std::min<std::size_t>(rows.size(), 70); ++i) {
    expected["take_ordered"].push_back({rows[i][0]});
    expected["top"].push_back({rows[rows.size() - 1 - i][0]});
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) { return row[0]; });
  expected["sort_by_key descending"] = rows;
}

Expected model(const Trial& trial) {
  std::map<Number, std::pair<Row, Row>> groups;
  for (const auto& [key, value] : trial.left) groups[key].first.push_back(value);
  for (const auto& [key, value] : trial.right) groups[key].second.push_back(value);
  Expected expected;
  for (const auto& [key, group] : groups) add_group(expected, key, group.first, group.second);
  add_ordered(expected, trial);
  return expected;
}

/// A few keys are frequent, and they are the first and the last, where the odd values are.
Table draw_table(Random& random, std::uint64_t rows, std::uint64_t keys) {
  Table table;
  while (table.size() < rows) {
    const bool is_frequent = random.below(rows) < 60;
    const auto near_zero = static_cast<Number>(random.below(is_frequent ? 4 : keys));
    const Number key = is_frequent && random.chance(0.5) ? key_count - 1 - near_zero
                       : is_frequent                     ? near_zero
                                     : near_zero * (key_count / static_cast<Number>(keys));
    table.emplace_back(key, random.below(1000));
  }
  return table;
}

Trial draw_trial(Random& random, std::uint64_t left_rows, std::uint64_t right_rows, std::uint64_t keys,
                 std::uint64_t most_partitions) {
  const auto partitions = [&] { return 1 + static_cast<int>(random.below(most_partitions)); };
  Trial trial{draw_table(random, left_rows, keys), draw_table(random, right_rows, keys), partitions(),
              partitions(), partitions()};
  if (!trial.left.empty()) trial.probe = trial.left[random.below(trial.left.size())].first;
  return trial;
}

void check_trial(Recorded& app, RunOperations* run, const Trial& trial, bool must_spill) {
  const std::set<std::string> ordered{"sort_by_key", "sort_by_key descending", "take_ordered",  "top",
                                      "lookup",      "count_by_value",         "collect_as_map"};
  const std::set<std::string> unshuffled{"take_ordered", "top", "lookup", "collect_as_map"};
  Expected expected = model(trial);
  run(app.context, trial, [&](const std::string& operation, const std::function<Rows()>& compute) {
    INFO(operation);
    Rows found = compute();
    Rows& wanted = expected[operation];
    if (!ordered.contains(operation)) {
      std::ranges::sort(found);
      std::ranges::sort(wanted);
    }
    CHECK(found.size() == wanted.size());
    CHECK((found == wanted));
    if (must_spill && !unshuffled.contains(operation)) CHECK(app.activity().spilled_bytes > 0);
  });
}

}  // namespace

void check_in_memory(RunOperations* run) {
  struct Sizes {
    std::uint64_t left, right, keys;
  };
  Recorded app;
  std::uint64_t seed = 0;
  for (const Sizes sizes : {Sizes{0, 0, 1}, Sizes{0, 30, 10}, Sizes{30, 0, 10}, Sizes{1, 1, 1},
                            Sizes{90, 70, 1}, Sizes{600, 200, 50}, Sizes{1500, 2500, key_count}}) {
    Random random(++seed);
    CAPTURE(seed);
    check_trial(app, run, draw_trial(random, sizes.left, sizes.right, sizes.keys, 7), false);
  }
}

void check_spilling(RunOperations* run) {
  for (const int pieces : {1, 256}) {
    CAPTURE(pieces);
    Recorded app({{"spark.driver.memory", "96k"}, {"spark.iskra.shuffle.pieces", std::to_string(pieces)}});
    Random random(static_cast<std::uint64_t>(pieces));
    check_trial(app, run, draw_trial(random, 14'000, 7'000, key_count, 2), true);
  }
}

}  // namespace iskra::test
