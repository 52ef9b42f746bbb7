#include "actors.hpp"

#include <iskra/scheduler/driver_messages.hpp>

#include <filesystem>
#include <fstream>

#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

TEST_CASE("a group that is stopped first handles the messages of members that are still being created") {
  const TemporaryDirectory checkpoints;
  Context context(Conf{{"spark.master", "local[2]"}, {"spark.checkpoint.dir", checkpoints.path()}});
  const auto spawn = [&] { return context.actors().spawn_sharded<SavedCounter>({.name = "sums"}, 2).get(); };
  constexpr int keys = 100;
  const auto first = spawn();
  for (int key = 0; key < keys; ++key) first[key].send(Add{1});
  context.actors().stop(first).get();
  const auto second = spawn();
  int total = 0;
  for (int key = 0; key < keys; ++key) total += second[key].ask(Get{}).get();
  CHECK(total == keys);
}

TEST_CASE("an actor that is stopped while it waits to restart first handles its messages") {
  Cluster cluster;
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  saved.send(Fail{});
  saved.send(Add{5});
  cluster.actors.stop(saved).get();
  CHECK(cluster.actors.spawn<SavedCounter>("saved").get().ask(Get{}).get() == 5);
}

TEST_CASE("a stop fails if the state cannot be saved") {
  Cluster cluster;
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  Future<ActorExit> exit = cluster.actors.watch(saved);
  saved.send(Add{5});
  cluster.inject(fault::fill_disk(cluster.where(saved)));
  CHECK_SAYS(failure_of(cluster.actors.stop(saved)), "state was not saved");
  CHECK(exit.get().error == ErrorKind::io);
}

TEST_CASE("an application fails if its actors' state cannot be saved at its end") {
  for (const bool is_disk_broken : {false, true}) {
    const TemporaryDirectory checkpoints;
    const Conf conf{{"spark.master", "local[2]"}, {"spark.checkpoint.dir", checkpoints.path()}};
    const int status = run(0, nullptr, conf, [&](Context& context) {
      const auto saved = context.spawn<SavedCounter>("saved");
      saved.send(Add{5});
      CHECK(saved.ask(Get{}).get() == 5);
      if (!is_disk_broken) return;
      std::filesystem::remove_all(checkpoints.path() + "/actors");
      std::ofstream(checkpoints.path() + "/actors") << "a file in the way";
    });
    CHECK(status == (is_disk_broken ? 1 : 0));
  }
}

TEST_CASE("a member that stops itself and cannot save does not come back with older state") {
  Cluster cluster;
  const auto counters = cluster.actors.spawn_sharded<SavedCounter>({.name = "counters"}, 1).get();
  counters["a"].send(Add{5});
  cluster.inject(fault::fill_disk(cluster.where(counters["a"])).lasting(1s));
  counters["a"].send(Quit{});
  cluster.run_for(2s);
  CHECK_SAYS(failure_of(counters["a"].ask(Get{})), "state was not saved");
}

TEST_CASE("an executor that leaves in good order does not end its actors for good") {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Cluster cluster({.seed = seed, .executors = 2});
    const SpawnOptions options{.name = "counter", .supervision = {.restart_if_lost = true}};
    const auto counter = cluster.actors.spawn<Counter>(options, 7).get();
    const std::string place = cluster.where(counter);
    cluster.env(place)
        .endpoint_ref<ExecutorProtocol>("ExecutorEndpoint", Lane::control)
        .send(StopExecutor{"SIGTERM"});
    cluster.run_for(5s);
    CHECK_FALSE(cluster.is_running(place));
    CHECK(failure_of(counter.ask(Get{})) == "no error");
  }
}

TEST_CASE("try_send takes a message for an actor whose place is not known yet, or that has ended") {
  Cluster cluster;
  const auto counter = cluster.actors.spawn<Counter>("counter").get();
  CHECK(counter.try_send(Add{1}));
  CHECK(counter.ask(Get{}).get() == 1);
  cluster.actors.stop(counter).get();
  const std::uint64_t lost = cluster.env("driver").undeliverable_messages();
  CHECK(counter.try_send(Add{1}));
  cluster.run_for(1s);
  CHECK(cluster.env("driver").undeliverable_messages() == lost + 1);
}

}  // namespace
}  // namespace iskra::test
