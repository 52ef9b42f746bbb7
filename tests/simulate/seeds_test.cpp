#include <doctest/doctest.h>

#include <iskra/sim/explore.hpp>

#include <set>

#include "checks/answers.hpp"
#include "draw/cluster.hpp"
#include "harness.hpp"

namespace simulate {
namespace {

TEST_CASE("a seed runs the same way twice") {
  for (std::uint64_t seed = 1000; seed < 1010; ++seed) {
    const Scenario scenario = draw_scenario(seed);
    const auto difference = iskra::find_nondeterminism(
        scenario.cluster, [&](iskra::Simulation& cluster) { run_scenario(scenario, cluster); });
    CHECK(difference.value_or("") == "");
  }
}

TEST_CASE("seeds draw every operation and every action") {
  std::set<Operation> operations;
  std::set<Verb> verbs;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const Scenario scenario = draw_scenario(seed);
    for (const Step& step : scenario.steps) operations.insert(step.operation);
    for (const Round& round : scenario.rounds) {
      for (const Action& action : round.actions) verbs.insert(action.verb);
    }
  }
  CHECK(operations.size() == static_cast<std::size_t>(Operation::reload) + 1);
  CHECK(verbs.size() == static_cast<std::size_t>(Verb::save) + 1);
}

TEST_CASE("seeds draw sparse shuffles whose fetches fail") {
  Tally tally;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    if (!is_sparse(seed)) continue;
    const Scenario scenario = draw_scenario(seed);
    iskra::Simulation cluster(scenario.cluster);
    tally += run_scenario(scenario, cluster);
  }
  CHECK(tally.listed_tasks >= 100);
  CHECK(tally.listed_fetch_failures >= 10);
}

TEST_CASE("an answer is held to as much order as is promised, and no more") {
  using Order = Expected::Order;
  const std::vector<Rows> partitions{{{1, 5}, {1, 6}}, {{2, 7}}};
  const Rows tie_swapped{{1, 6}, {1, 5}, {2, 7}};
  const Rows keys_swapped{{2, 7}, {1, 5}, {1, 6}};
  CHECK_THROWS(check_rows(tie_swapped, {partitions, Order::exact}));
  CHECK_NOTHROW(check_rows(tie_swapped, {partitions, Order::ascending_keys}));
  CHECK_THROWS(check_rows(keys_swapped, {partitions, Order::ascending_keys}));
  CHECK_NOTHROW(check_rows(keys_swapped, {partitions, Order::none}));
  CHECK_THROWS(check_rows({{1, 5}, {1, 5}, {2, 7}}, {partitions, Order::none}));
  CHECK_THROWS(check_partitions({{{1, 5}}, {{1, 6}, {2, 7}}}, {partitions, Order::exact}));
}

}  // namespace
}  // namespace simulate
