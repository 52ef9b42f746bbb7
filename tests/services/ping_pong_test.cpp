#include "ping_pong.hpp"

#include <iskra/sim/simulation.hpp>

#include <doctest/doctest.h>

#include "support/paths.hpp"
#include "support/program.hpp"

namespace iskra::test {
namespace {

TEST_CASE("ping_pong plays in the simulator, straight from one executor to the other") {
  Simulation cluster({.seed = 1, .executors = 2});
  cluster.wait_for_executors();
  CHECK(cluster.run([](Context& context) { return ping_pong::play(context, 5); }) == 10);
  const std::vector<TraceEvent> pings = cluster.trace().find_all(message<ping_pong::Ping>());
  REQUIRE(pings.size() == 5);
  CHECK(pings.back().as<ping_pong::Ping>().hits == 9);
  CHECK(pings.back().sender.node.starts_with("executor"));
  CHECK(pings.back().receiver.node.starts_with("executor"));
  CHECK(pings.back().sender.node != pings.back().receiver.node);
}

TEST_CASE("ping_pong ends in an error when the ponger's executor dies") {
  Simulation cluster({.seed = 1, .executors = 2});
  cluster.wait_for_executors();
  cluster.before<ping_pong::Ping>(3, crash_receiver);
  CHECK_THROWS_WITH_AS(cluster.run([](Context& context) { return ping_pong::play(context, 5); }),
                       doctest::Contains("ponger"), Error);
}

TEST_CASE("ping_pong plays in one process and in several") {
  for (const char* master : {"local[2]", "local-cluster[3,1,512]"}) {
    const ProgramResult result =
        run_program({program_path("iskra-submit"), "--master", master, program_path("ping_pong")});
    INFO(result.errors);
    CHECK(result.exit_code == 0);
    CHECK(result.output == "the ball was hit 2000 times\n");
  }
}

}  // namespace
}  // namespace iskra::test
