#include "actors.hpp"

namespace iskra::test {
namespace {

TEST_CASE("by default an error kills an actor that saves nothing, and its references and watchers say why") {
  Cluster cluster;
  const auto counter = cluster.actors.spawn<Counter>("counter").get();
  Future<ActorExit> exit = cluster.actors.watch(counter);
  counter.send(Fail{});
  CHECK_SAYS(failure_of(counter.ask(Get{})), "actor 'counter' has died: the counter broke");
  CHECK_SAYS(failure_of(counter.ask(Get{})), "has died: the counter broke");
  CHECK(exit.get().reason == "the counter broke");
  CHECK(cluster.actors.watch(counter).get().has_died());
  CHECK(kind_of(counter.ask(Get{})) == ErrorKind::stopped);
  const std::uint64_t lost = cluster.env("driver").undeliverable_messages();
  counter.send(Add{1});
  CHECK(cluster.env("driver").undeliverable_messages() == lost + 1);
}

TEST_CASE("resume keeps the object, and restart replaces it but keeps the waiting messages") {
  Cluster cluster;
  for (const OnError policy : {OnError::resume, OnError::restart}) {
    const auto counter =
        cluster.actors.spawn<Counter>({.name = "counter", .supervision = {.on_error = policy}}, 100).get();
    Future<ActorExit> exit = cluster.actors.watch(counter);
    counter.send(Add{1});
    counter.send(Fail{});
    counter.send(Add{10});
    CHECK(counter.ask(Get{}).get() == (policy == OnError::resume ? 111 : 110));
    CHECK_FALSE(exit.is_ready());
    counter.send(Quit{});
    CHECK_FALSE(exit.get().has_died());
  }
}

TEST_CASE("restarts back off, are bounded, and are forgiven after a quiet time") {
  Cluster cluster;
  const Supervision supervision{
      .on_error = OnError::restart, .max_restarts = 3, .first_backoff = 1s, .longest_backoff = 3s};
  const auto counter = cluster.actors.spawn<Counter>({.name = "counter", .supervision = supervision}).get();
  for (int round = 0; round < 2; ++round) {
    cluster.run_for(1min);
    for (const Duration backoff : {1s, 2s, 3s}) {
      const Duration before = cluster.elapsed();
      counter.send(Fail{});
      counter.ask(Get{}).get();
      CHECK(cluster.elapsed() - before >= backoff);
      CHECK(cluster.elapsed() - before < backoff + 100ms);
    }
  }
  counter.send(Fail{});
  CHECK_SAYS(failure_of(counter.ask(Get{})), "after 3 restarts");
}

struct Ticker : RpcEndpoint {
  using Messages = iskra::Messages<Fail, Get>;

  explicit Ticker(RpcEndpointRef<Counter> given) : ticks(given) {}
  void on_start() override {
    every(1s, [this] { ticks.send(Add{1}); }).detach();
  }
  void receive(Fail) { throw std::runtime_error("the ticker broke"); }
  Future<int> receive_and_reply(Get) {
    co_await sleep_for(5s);
    ticks.send(Add{1000});
    co_return 1;
  }

  RpcEndpointRef<Counter> ticks;
};

TEST_CASE("a restart ends the old object's timers and suspended handlers") {
  Cluster cluster;
  const auto ticks = cluster.actors.spawn<Counter>("ticks").get();
  const auto ticker =
      cluster.actors.spawn<Ticker>({.name = "ticker", .supervision = {.on_error = OnError::restart}}, ticks)
          .get();
  Future<int> suspended = ticker.ask(Get{});
  ticker.send(Fail{});
  cluster.run_for(10500ms);
  CHECK(ticks.ask(Get{}).get() == 10);
  CHECK(kind_of(std::move(suspended)) == ErrorKind::stopped);
}

TEST_CASE("when its executor is lost an actor restarts only if it saves its state or that was asked for") {
  Cluster cluster;
  const auto plain = cluster.actors.spawn<Counter>("plain").get();
  const auto asked = cluster.actors
                         .spawn<Counter>({.name = "asked",
                                          .placement = Placement::beside(plain),
                                          .supervision = {.restart_if_lost = true}},
                                         7)
                         .get();
  const auto saved =
      cluster.actors.spawn<SavedCounter>({.name = "saved", .placement = Placement::beside(asked)}).get();
  Future<ActorExit> exit = cluster.actors.watch(plain);
  asked.send(Add{1});
  saved.send(Add{5});
  CHECK(saved.ask(Save{}).get() == 5);
  saved.send(Add{1});
  const std::string old_place = cluster.where(saved);
  cluster.crash_under(saved);

  saved.send(Add{10});
  CHECK(saved.ask(Get{}).get() == 15);
  CHECK(asked.ask(Get{}).get() == 7);
  CHECK(cluster.where(saved) != old_place);
  CHECK(cluster.where(saved) == cluster.where(asked));
  CHECK_SAYS(failure_of(plain.ask(Get{})), "has died: its executor");
  CHECK(exit.get().error == ErrorKind::unreachable);
}

TEST_CASE("an actor that keeps losing its executor dies when its restarts are spent") {
  Cluster cluster;
  const auto saved =
      cluster.actors.spawn<SavedCounter>({.name = "saved", .supervision = {.max_restarts = 2}}).get();
  for (int loss = 0; loss < 3; ++loss) cluster.crash_under(saved);
  CHECK_SAYS(failure_of(saved.ask(Get{})), "after 2 restarts");
}

TEST_CASE("an ask to an actor that has nowhere to restart times out, and later ones reach it") {
  Cluster cluster({.executors = 1, .replace_executors = false});
  const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
  cluster.crash_under(saved);
  CHECK(kind_of(saved.ask(Get{}, 5s)) == ErrorKind::timeout);
  int taken = 0;
  while (taken < 100'000 && saved.try_send(Add{1})) ++taken;
  CHECK(taken > 0);
  CHECK_MESSAGE(taken < 100'000, "what waits for it is bounded by credit");
  cluster.heal();
  CHECK(saved.ask(Get{}).get() == taken);
}

struct GetChild {};

struct Parent : ClusterEndpoint {
  using Messages = iskra::Messages<GetChild, Fail, Where>;

  void receive(Fail) { throw std::runtime_error("the parent broke"); }
  std::string receive_and_reply(Where) const { return env().self().name; }
  Future<RpcEndpointRef<Counter>> receive_and_reply(GetChild) {
    return actors().spawn<Counter>({.name = "child", .placement = Placement::on_executor("2")});
  }
};

TEST_CASE("children end with their parent's object") {
  Cluster cluster;
  const auto parent = cluster.actors
                          .spawn<Parent>({.name = "parent",
                                          .supervision = {.on_error = OnError::restart, .first_backoff = 0s}})
                          .get();
  const auto child = parent.ask(GetChild{}).get();
  child.send(Add{1});
  CHECK(child.ask(Get{}).get() == 1);
  Future<ActorExit> exit = cluster.actors.watch(child);
  cluster.run_for(1s);
  bool lives_on = true;
  SUBCASE("it restarts") { parent.send(Fail{}); }
  SUBCASE("it moves") { cluster.crash_under(parent); }
  SUBCASE("it is stopped") {
    lives_on = false;
    cluster.actors.stop(parent).get();
  }
  // The new object may use the name at once.
  if (lives_on) CHECK(parent.ask(GetChild{}).get().ask(Get{}).get() == 0);
  CHECK_FALSE(exit.get().has_died());
}

struct Watch {
  RpcEndpointRef<Counter> whom;
};

struct Watcher : ClusterEndpoint {
  using Messages = iskra::Messages<Watch>;
  Future<std::string> receive_and_reply(Watch watch) {
    co_return (co_await actors().watch(watch.whom)).reason;
  }
};

TEST_CASE(
    "an actor watches another, also a member of a sharded group, which stays dead when its shard moves") {
  Cluster cluster;
  const auto counters =
      cluster.actors.spawn_sharded<Counter>({.name = "counters", .supervision = {.restart_if_lost = true}}, 1)
          .get();
  Future<std::string> reason = cluster.actors.spawn<Watcher>("watcher").get().ask(Watch{counters[1]});
  counters[2].send(Add{2});
  counters[1].send(Fail{});
  CHECK(reason.get() == "the counter broke");
  CHECK(counters[2].ask(Get{}).get() == 2);
  CHECK_SAYS(failure_of(counters[1].ask(Get{})), "actor 'counters/1' has died");
  cluster.crash_under(counters[2]);
  CHECK(counters[2].ask(Get{}).get() == 0);
  CHECK_SAYS(failure_of(counters[1].ask(Get{})), "actor 'counters/1' has died");
}

TEST_CASE("a shard whose state would be reset dies with its executor, and the others go on") {
  Cluster cluster;
  const auto counters = cluster.actors.spawn_sharded<Counter>({.name = "counters"}, 3).get();
  int other = 1;
  while (cluster.where(counters[other]) == cluster.where(counters[0])) ++other;
  cluster.crash_under(counters[0]);
  CHECK_SAYS(failure_of(counters[0].ask(Get{})), "has died");
  CHECK(counters[other].ask(Get{}).get() == 0);
}

TEST_CASE("a spawn outlives the loss of the executor that it was sent to") {
  for (int nth = 1; nth <= 12; ++nth) {
    Cluster cluster;
    cluster.wait_for_executors();
    cluster.before(nth, any_message(), fault::crash("executor-0"));
    const auto saved = cluster.actors.spawn<SavedCounter>("saved").get();
    cluster.run_for(1s);
    cluster.heal();
    CHECK(saved.ask(Save{}).get() == 0);
  }
}

}  // namespace
}  // namespace iskra::test
