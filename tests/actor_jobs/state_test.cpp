#include "actors.hpp"

#include <iskra/scheduler/driver_messages.hpp>

namespace iskra::test {
namespace {

constexpr const char* snapshot_path = "/checkpoints/actors/saved/single/owner-1/.state";

TEST_CASE("an actor that saves its state restarts from its last snapshot") {
  Cluster cluster;
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  saved.send(Add{5});
  Future<int> unawaited = saved.ask(Save{});
  saved.send(Add{1});
  saved.send(Fail{});
  CHECK(saved.ask(Get{}).get() == 5);
  CHECK(unawaited.get() == 5);
}

TEST_CASE("saving needs a checkpoint directory") {
  Simulation cluster;
  CHECK_THROWS_WITH_AS(cluster.run([](Context& context) { context.spawn<SavedCounter>("saved"); }),
                       doctest::Contains("spark.checkpoint.dir"), Error);
}

TEST_CASE("a reply is held until the state is saved, and fails if it cannot be") {
  Cluster cluster;
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  saved.send(Add{5});
  cluster.inject(fault::fill_disk(cluster.where(saved)).lasting(1s));
  CHECK(kind_of(saved.ask(Save{})) == ErrorKind::io);
  cluster.run_for(1s);
  CHECK(saved.ask(Save{}).get() == 5);
  cluster.crash_under(saved);
  CHECK(saved.ask(Get{}).get() == 5);
}

TEST_CASE("a member of a group may stop itself, and comes back with its state") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Cluster cluster({.seed = seed, .executors = static_cast<int>(seed % 2)});
    const auto counters = cluster.actors.spawn_sharded<SavedCounter>({.name = "counters"}, 2).get();
    for (int round = 1; round <= 5; ++round) {
      counters["a"].send(Add{1});
      counters["a"].send(Quit{});
      CHECK(counters["a"].ask(Get{}).get() == round);
      cluster.run_for(1ms);
    }
    CHECK(counters["A"].ask(Get{}).get() == 0);
  }
}

struct TotalAndUnit {
  static constexpr std::string_view type_name = "test.Total";
  static constexpr int type_version = 2;
  using Previous = Total;
  static TotalAndUnit migrate(Total old) { return {old.value * 100, "cents"}; }

  int value = 0;
  std::string unit;
};

struct Newest {
  static constexpr std::string_view type_name = "test.Total";
  static constexpr int type_version = 3;
  using Previous = TotalAndUnit;
  static Newest migrate(const TotalAndUnit& old) { return {-old.value}; }

  int value = 0;
};

struct WithoutMigration {
  static constexpr std::string_view type_name = "test.Total";
  static constexpr int type_version = 2;
  int value = 0;
};

struct ChangedInSecret {
  static constexpr std::string_view type_name = "test.Total";
  static constexpr int type_version = 1;
  float value = 0;
};

template <class State>
struct Reader : ClusterEndpoint {
  using Messages = iskra::Messages<Get>;
  int receive_and_reply(Get) const { return static_cast<int>(saved_state.value); }
  State saved_state;
};

TEST_CASE("an older snapshot is migrated or refused, and a damaged one is refused") {
  Cluster cluster;
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  saved.send(Add{5});
  cluster.actors.stop(saved).get();
  SUBCASE("versions") {
    CHECK_SAYS(failure_of(cluster.actors.spawn<Reader<WithoutMigration>>("saved")),
               "holds test.Total version 1, but its state is test.Total version 2");
    CHECK_SAYS(failure_of(cluster.actors.spawn<Reader<ChangedInSecret>>("saved")), "raise type_version");
    CHECK(cluster.actors.spawn<Reader<Newest>>("saved").get().ask(Get{}).get() == -500);
  }
  SUBCASE("damage") {
    const std::string whole = cluster.files().read_file(snapshot_path);
    std::string flipped = whole;
    flipped.back() ^= 1;
    int owner = 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() - 1), std::string()}) {
      cluster.files().write_file(concat("/checkpoints/actors/saved/single/owner-", owner++, "/.state"),
                                 damaged);
      CHECK(kind_of(cluster.actors.spawn<SavedCounter>("saved")) == ErrorKind::corrupt);
    }
  }
}

TEST_CASE("a group's state is not hidden by another number of shards") {
  Cluster cluster;
  const auto counters = cluster.actors.spawn_sharded<SavedCounter>({.name = "counters"}, 3).get();
  for (int key = 0; key < 10; ++key) counters[key].send(Add{key});
  cluster.actors.stop(counters).get();
  CHECK_SAYS(failure_of(cluster.actors.spawn_sharded<SavedCounter>({.name = "counters"}, 4)), "shards-3");
  const auto again = cluster.actors.spawn_sharded<SavedCounter>({.name = "counters"}, 3).get();
  for (int key = 0; key < 10; ++key) CHECK(again[key].ask(Get{}).get() == key);
}

struct Relay {
  RpcEndpointRef<SavedCounter> to;
};

struct Relayer : RpcEndpoint {
  using Messages = iskra::Messages<Relay>;
  Future<std::string> receive_and_reply(Relay relay) { return relay.to.ask(Where{}); }
};

TEST_CASE("a copy that the driver has given up can neither be reached nor save, though it runs on") {
  Cluster cluster;
  const auto saved =
      cluster.actors.spawn<SavedCounter>({.name = "saved", .placement = Placement::on_executor("0")}).get();
  const auto relayer =
      cluster.actors.spawn<Relayer>({.name = "relayer", .placement = Placement::on_executor("1")}).get();
  saved.send(Add{5});
  saved.ask(Save{}).get();
  CHECK(relayer.ask(Relay{saved}).get() == "executor-0");

  // The launcher reports an exit that has not happened, and the executor hears nothing of it.
  cluster.inject(fault::partition("executor-0", "driver"));
  cluster.inject(fault::block("driver", "executor-1").lasting(3s));
  struct Launcher {
    using Messages = iskra::Messages<RemoveExecutor>;
  };
  cluster.env("driver")
      .endpoint_ref<Launcher>(driver_endpoint_name, Lane::control)
      .send(RemoveExecutor{"0", {"it seems gone"}});
  cluster.run_for(1ms);
  Future<int> moved = saved.ask(Get{});
  cluster.run_for(2s);
  CHECK_MESSAGE(!moved.is_ready(), "it must not restart while executor-1 could still reach the old copy");
  CHECK(moved.get() == 5);
  CHECK(relayer.ask(Relay{saved}).get() != "executor-0");

  REQUIRE(cluster.is_running("executor-0"));
  const auto old_copy = cluster.env("executor-0").endpoint_ref<SavedCounter>("saved");
  old_copy.send(Add{100});
  CHECK_SAYS(failure_of(old_copy.ask(Save{})), "it has been replaced");
  saved.send(Fail{});
  CHECK(saved.ask(Get{}).get() == 5);
}

}  // namespace
}  // namespace iskra::test
