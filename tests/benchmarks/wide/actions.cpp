#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "benchmarks/wide/numbers.hpp"

namespace bench::wide {
namespace {

std::vector<std::int64_t> joined(const Halves& halves) {
  std::vector<std::int64_t> all;
  all.reserve(halves[0].size() + halves[1].size());
  for (const auto& half : halves) all.insert(all.end(), half.begin(), half.end());
  return all;
}

void add_summaries(Suite& suite) {
  using iskra::Context;
  using std::to_string;
  const std::int64_t rows = 4 * suite.rows;
  const auto add = [&](const std::string& name, const std::string& query, JobOnNumbers job) {
    add_beside_sql(suite, "action/" + name, rows, query, job);
  };
  add("count", "SELECT count(*) FROM t", [](Context&, const Numbers& t) { return to_string(t.count()); });
  add("sum", "SELECT sum(x) FROM t", [](Context&, const Numbers& t) { return to_string(t.sum()); });
  add("reduce", "SELECT bit_xor(x) FROM t",
      [](Context&, const Numbers& t) { return to_string(t.reduce(std::bit_xor{})); });
  add("fold", "SELECT bit_xor(x) FROM t",
      [](Context&, const Numbers& t) { return to_string(t.fold(0, std::bit_xor{})); });
  add("aggregate", digest_sql(number_weight_sql, "t"), [](Context&, const Numbers& t) { return digest(t); });
  add("tree_reduce", "SELECT bit_xor(x) FROM t",
      [](Context&, const Numbers& t) { return to_string(t.tree_reduce(std::bit_xor{})); });
  add("tree_aggregate", "SELECT sum(x) FROM t", [](Context&, const Numbers& t) {
    return to_string(t.tree_aggregate(std::int64_t{0}, std::plus{}, std::plus{}));
  });
  // A computed column, since DuckDB knows the extremes of a stored one without reading it.
  constexpr auto flip = [](std::int64_t x) { return x ^ 0x5555; };
  add("min", "SELECT min(xor(x, 21845)) FROM t",
      [](Context&, const Numbers& t) { return to_string(t.map(decltype(flip){}).min()); });
  add("max", "SELECT max(xor(x, 21845)) FROM t",
      [](Context&, const Numbers& t) { return to_string(t.map(decltype(flip){}).max()); });
  add("mean", "SELECT printf('%.0f', avg(x))  FROM t",
      [](Context&, const Numbers& t) { return fmt::format("{:.0f}", t.mean()); });
  add("stats", "SELECT printf('%.0f/%.0f/%d', avg(x), stddev_pop(x), max(x) - min(x)) FROM t",
      [](Context&, const Numbers& t) {
        const iskra::Stats stats = t.stats();
        return fmt::format("{:.0f}/{:.0f}/{:.0f}", stats.mean, stats.stdev(), stats.max - stats.min);
      });
  add("top", digest_sql(number_weight_sql, "(FROM t ORDER BY x DESC LIMIT 10)"),
      [](Context&, const Numbers& t) { return digest(t.top(10)); });
  add("take_ordered", digest_sql(number_weight_sql, "(FROM t ORDER BY x LIMIT 100000)"),
      [](Context&, const Numbers& t) { return digest(t.take_ordered(100'000)); });
  add("take", digest_sql(number_weight_sql, "(FROM t LIMIT 1000)"),
      [](Context&, const Numbers& t) { return digest(t.take(1000)); });
  add("first", "FROM t LIMIT 1", [](Context&, const Numbers& t) { return to_string(t.first()); });
  add("is_empty", "SELECT count(*) FROM (FROM t LIMIT 1)",
      [](Context&, const Numbers& t) { return to_string(t.is_empty() ? 0 : 1); });
  add("take_sample", "SELECT count(x) FROM t USING SAMPLE reservoir(100000 ROWS)",
      [](Context&, const Numbers& t) { return to_string(t.take_sample(100'000).size()); });
}

void add_transfers(Suite& suite) {
  using iskra::Context;
  const auto copy = [](const Halves& halves) { return digest(joined(halves)); };
  const auto scan = [](const Halves& halves) {
    return digest_halves(halves, [](const auto& half) { return total_weight(half); });
  };
  add_beside_loop(suite, "action/collect", 4 * suite.rows, copy,
                  [](Context&, const Numbers& t) { return digest(t.collect()); });
  add_beside_loop(suite, "action/to_local_iterator", 4 * suite.rows, copy, [](Context&, const Numbers& t) {
    return Digest{t.count(), total_weight(t.to_local_iterator())}.text();
  });
  add_beside_loop(
      suite, "action/collect_as_map", suite.rows / 8,
      [](const Halves& halves) {
        std::map<std::int64_t, std::int64_t> map;
        for (const std::int64_t number : joined(halves)) map[number >> 12] = number;
        return std::to_string(map.size());
      },
      [](Context&, const Numbers& t) {
        return std::to_string(t.key_by([](std::int64_t x) { return x >> 12; }).collect_as_map().size());
      });
  add_beside_loop(suite, "action/for_each", 4 * suite.rows, scan, [](Context& context, const Numbers& t) {
    const auto total = context.accumulator<std::int64_t>();
    t.for_each([](std::int64_t x, const auto& sum) { sum.add(weight(x)); }, total);
    return Digest{t.count(), total.value()}.text();
  });
  add_beside_loop(
      suite, "action/for_each_partition", 4 * suite.rows, scan, [](Context& context, const Numbers& t) {
        const auto total = context.accumulator<std::int64_t>();
        t.for_each_partition(
            [](iskra::Records<std::int64_t>& numbers, const auto& sum) { sum.add(total_weight(numbers)); },
            total);
        return Digest{t.count(), total.value()}.text();
      });
  add_beside_loop(suite, "action/run_job", 4 * suite.rows, scan, [](Context& context, const Numbers& t) {
    const auto totals =
        context.run_job(t, [](iskra::Records<std::int64_t>& numbers) { return total_weight(numbers); });
    return Digest{t.count(), std::reduce(totals.begin(), totals.end())}.text();
  });
  suite.cases.push_back(
      {"action/parallelize", {}, [rows = 4 * suite.rows](Context& context) {
         const auto halves = number_halves(rows);
         return Jobs{[&context, all = joined(*halves)] { return digest(context.parallelize(all, 8)); },
                     [halves] { return digest(joined(*halves)); }};
       }});
  add_beside_sql(
      suite, "action/persist", 4 * suite.rows,
      "CREATE OR REPLACE TABLE s AS SELECT x + 1 x FROM t;" + digest_sql(number_weight_sql, "s"),
      [](Context&, const Numbers& t) { return digest(t.map([](std::int64_t x) { return x + 1; }).cache()); });
}

}  // namespace

void add_actions(Suite& suite) {
  add_summaries(suite);
  add_transfers(suite);
}

}  // namespace bench::wide
