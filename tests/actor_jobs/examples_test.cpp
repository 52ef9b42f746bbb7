#include "actors.hpp"

#include <iskra/sim/explore.hpp>

#include <cstdlib>

#include "bank.hpp"
#include "parameter_server.hpp"

namespace iskra::test {
namespace {

/// ISKRA_ACTOR_SEEDS=FIRST:COUNT runs other seeds.
ExploreOptions faulty_cluster(std::uint64_t seeds) {
  const char* const chosen = std::getenv("ISKRA_ACTOR_SEEDS");
  const std::string range = chosen != nullptr ? chosen : concat("0:", seeds);
  using Kind = Fault::Kind;
  return {.first_seed = std::stoull(range),
          .seeds = std::stoull(range.substr(range.find(':') + 1)),
          .cluster = {.executors = 3,
                      .conf = {{"spark.checkpoint.dir", "/checkpoints"},
                               {"spark.task.maxFailures", "30"},
                               {"spark.executor.heartbeatInterval", "500ms"},
                               {"spark.network.timeout", "2s"},
                               {"spark.network.timeoutInterval", "1s"},
                               {"spark.rpc.askTimeout", "60s"},
                               {"spark.executor.maxNumFailures", "1000"}},
                      .torn_writes = true},
          .faults = {.most_faults = 6,
                     .kinds = {Kind::crash, Kind::partition, Kind::block, Kind::pause, Kind::drop_connections,
                               Kind::delay},
                     .within = 50ms,
                     .within_messages = 200}};
}

TEST_CASE("the bank neither makes nor loses money under crashes and partitions") {
  const ExploreOptions options = faulty_cluster(60);
  std::uint64_t with_a_move = 0;
  const Exploration result = explore(options, [&](Simulation& cluster) {
    cluster.check(cluster.run([](Context& context) { return bank::run(context, 5, 4); }) > 0,
                  "some transfer is covered");
    for (int shard = 0; shard < 4; ++shard) {
      if (cluster.files().status(concat("/checkpoints/actors/accounts/shards-4/", shard, "/owner-1")))
        continue;
      ++with_a_move;
      break;
    }
    cluster.stop();
  });
  CHECK(result.passed == options.seeds);
  MESSAGE("accounts moved in ", with_a_move, " of ", options.seeds, " runs");
  CHECK(with_a_move >= options.seeds / 10);
}

TEST_CASE("an actor job replays from its seed") {
  ExploreOptions options = faulty_cluster(3);
  options.check_determinism = true;
  CHECK(explore(options, [](Simulation& cluster) {
          cluster.run([](Context& context) { bank::run(context, 5, 2); });
        }).passed == options.seeds);
}

TEST_CASE("the parameter server learns the same weights with faults as without") {
  const auto train = [](Context& context) { return parameter_server::train(context, 3); };
  const ExploreOptions options = faulty_cluster(8);
  const parameter_server::Model calm = Simulation(options.cluster).run(train);
  CHECK(calm.accuracy > 0.9);
  const Exploration result = explore(options, [&](Simulation& cluster) {
    cluster.check(cluster.run(train).weights == calm.weights, "the weights are those of a calm run");
  });
  CHECK(result.passed == options.seeds);
}

}  // namespace
}  // namespace iskra::test
