#include <doctest/doctest.h>

#include <iskra/iskra.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <set>

namespace iskra::test {
namespace {

std::int64_t count_ten(Context& context) { return context.range(10).count(); }

TEST_CASE("a trace past its limit keeps fewer events, and the same hash") {
  Simulation whole;
  CHECK(whole.run(count_ten) == 10);
  const std::uint64_t hash = whole.trace().hash();

  Simulation cut{{.trace_limit = 3}};
  CHECK(cut.run(count_ten) == 10);
  CHECK(cut.trace().hash() == hash);
  CHECK_THROWS_WITH(cut.trace().contains_in_order<LaunchTask>(), doctest::Contains("keeps 3 events"));
}

TEST_CASE("two simulations with one seed may exist at once, and the older runs on after the newer") {
  Simulation older;
  CHECK(older.run(count_ten) == 10);
  CHECK(Simulation().run(count_ten) == 10);
  CHECK(older.run(count_ten) == 10);
}

TEST_CASE("a wait that takes more steps than the limit is reported") {
  Simulation cluster{{.step_limit = 10}};
  CHECK_THROWS_WITH(cluster.run(count_ten), doctest::Contains("10 steps did not end it"));
}

TEST_CASE("an observer hears whose step comes next, and when it has ended") {
  std::vector<std::string> heard;
  Simulation cluster;
  cluster.before_each_step([&](std::string_view node) { heard.emplace_back(node); });
  cluster.run(count_ten);
  CHECK(std::set(heard.begin(), heard.end()) ==
        std::set<std::string>{"", "driver", "executor-0", "executor-1"});
  for (std::size_t call = 0; call < heard.size(); ++call) REQUIRE(heard[call].empty() == (call % 2 == 1));
}

}  // namespace
}  // namespace iskra::test
