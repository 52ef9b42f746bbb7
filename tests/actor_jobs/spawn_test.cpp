#include "actors.hpp"

#include <iskra/scheduler/listener.hpp>
#include <iskra/scheduler/messages.hpp>

#include <map>
#include <numeric>
#include <set>

namespace iskra::test {
namespace {

TEST_CASE("tasks send to a spawned actor, directly, and a job's end follows their messages") {
  for (const int executors : {0, 3}) {
    Simulation cluster({.executors = executors});
    CHECK(cluster.run([](Context& context) {
      const RpcEndpointRef<Counter> counter = context.spawn<Counter>("counter", 1000);
      context.range(0, 100, 1, 6).for_each([counter](std::int64_t number) {
        counter.send(Add{static_cast<int>(number)});
      });
      return counter.ask(Get{}).get();
    }) == 5950);
    CHECK(cluster.trace().count(message<Add>()) == 100);
    CHECK(cluster.trace().count(message<Add>().from("driver")) == (executors == 0 ? 100 : 0));
    cluster.stop();
    CHECK(cluster.left_overs().empty());
  }
}

TEST_CASE("each placement puts the actor where it says") {
  Cluster cluster({.executors = 4, .hosts = 2});
  const auto spawn = [&](std::string name, Placement placement) {
    return cluster.actors.spawn<Counter>({.name = std::move(name), .placement = std::move(placement)});
  };
  const auto pinned = spawn("pinned", Placement::on_executor("2")).get();
  CHECK(cluster.where(pinned) == "executor-2");
  CHECK(cluster.where(spawn("beside", Placement::beside(pinned)).get()) == "executor-2");
  CHECK(cluster.where(spawn("host", Placement::on_host("host-1")).get()) == "executor-1");
  CHECK(cluster.where(spawn("driver", Placement::on_driver()).get()) == "driver");
  CHECK(cluster.where(spawn("any", Placement::anywhere()).get()) == "executor-0");
  CHECK(cluster.where(spawn("spread", Placement::spread()).get()) == "executor-3");

  CHECK_SAYS(failure_of(spawn("lost", Placement::on_executor("9"))), "there is no executor 9");
  CHECK_SAYS(failure_of(spawn("lost", Placement::on_host("mars"))), "no executor on host mars");
  cluster.actors.stop(pinned).get();
  CHECK(kind_of(spawn("lost", Placement::beside(pinned))) == ErrorKind::not_found);
}

TEST_CASE("a spawn that cannot work says why, and leaves its name free") {
  Cluster cluster;
  CHECK_SAYS(failure_of(cluster.actors.spawn<Counter>("one", -1)), "cannot start below zero");
  const auto one = cluster.actors.spawn<Counter>("one", 1).get();
  CHECK(kind_of(cluster.actors.spawn<Counter>("one", 2)) == ErrorKind::already_exists);
  CHECK(kind_of(cluster.actors.spawn<Counter>("ExecutorEndpoint")) == ErrorKind::already_exists);
  for (const std::string& name :
       {std::string(), std::string("a/b"), std::string("a@b"), std::string(62, 'n')}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(cluster.actors.spawn<Counter>(name)),
                         doctest::Contains("a name has"), Error);
  }
  CHECK(cluster.actors.spawn<Counter>(std::string(61, 'n'), 7).get().ask(Get{}).get() == 7);
  CHECK(one.ask(Get{}).get() == 1);
}

TEST_CASE("reserved cores get no tasks until their actor ends") {
  Cluster cluster({.executors = 2, .cores = 2});
  const auto greedy =
      cluster.actors.spawn<Counter>({.name = "greedy", .placement = Placement::on_executor("0"), .cores = 2})
          .get();
  CHECK(cluster.where(cluster.actors.spawn<Counter>({.name = "modest", .cores = 1}).get()) == "executor-1");
  CHECK(kind_of(cluster.actors.spawn<Counter>({.name = "late", .cores = 2})) == ErrorKind::limit);
  const auto count = [](Context& context) { return context.range(0, 8, 1, 8).count(); };
  const auto launches = [&] { return cluster.trace().count(message<LaunchTask>().to("executor-0")); };
  CHECK(cluster.run(count) == 8);
  CHECK(launches() == 0);
  cluster.actors.stop(greedy).get();
  CHECK(cluster.run(count) == 8);
  CHECK(launches() > 0);
  CHECK(cluster.left_overs().empty());
}

TEST_CASE("look-up by name is checked by type, also from a task") {
  Cluster cluster;
  cluster.actors.spawn<Counter>("counter", 5).get();
  CHECK(cluster.actors.lookup<Counter>("counter").get().ask(Get{}).get() == 5);
  CHECK_SAYS(failure_of(cluster.actors.lookup<SavedCounter>("counter")), "has another type");
  CHECK_SAYS(failure_of(cluster.actors.lookup_sharded<Counter>("counter")), "is a single actor");
  CHECK(kind_of(cluster.actors.lookup<Counter>("nobody")) == ErrorKind::not_found);
  CHECK(cluster.run([](Context& context) {
    const auto read = [](std::int64_t) {
      return Actors::current().lookup<Readable>("counter").get().ask(Get{}).get();
    };
    return context.range(0, 3, 1, 3).map(read).collect();
  }) == std::vector{5, 5, 5});
}

struct Introduce {
  RpcEndpointRef<Counter> to;
};

/// Sends from a handler, before its process knows where the receiver is.
struct Chatter : RpcEndpoint {
  using Messages = iskra::Messages<Introduce>;

  Future<bool> receive_and_reply(Introduce introduce) {
    std::vector<Future<int>> totals;
    for (int count = 0; count < 20; ++count) {
      introduce.to.send(Add{1});
      totals.push_back(introduce.to.ask(Get{}));
      if (count % 5 == 4) co_await sleep_for(300us);
    }
    std::vector<int> expected(20);
    std::iota(expected.begin(), expected.end(), 1);
    co_return co_await when_all(std::move(totals)) == expected;
  }
};

TEST_CASE("a reference travels in a message, and order holds while its route is being found") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Cluster cluster({.seed = seed, .executors = 2});
    const auto counter = cluster.actors.spawn<Counter>("counter").get();
    CHECK(cluster.actors.spawn<Chatter>("chatter").get().ask(Introduce{counter}).get());
  }
}

TEST_CASE("a pool deals messages out in turn, broadcasts, scatters and gathers") {
  Cluster cluster;
  const ActorPool<Counter> pool = cluster.actors.spawn_pool<Counter>({.name = "pool"}, 3, 100).get();
  const std::vector<std::string> places = pool.gather(Where{}).get();
  CHECK(std::set(places.begin(), places.end()).size() == 3);
  for (int amount = 1; amount <= 4; ++amount) pool.send(Add{amount});
  pool.broadcast(Add{10});
  CHECK(pool.scatter(std::vector<Get>(4)).get() == std::vector{115, 112, 113, 115});
  cluster.actors.stop(pool).get();
  CHECK(kind_of(pool.gather(Get{})) == ErrorKind::stopped);

  cluster.actors.spawn<Counter>("pool#1").get();
  CHECK(kind_of(cluster.actors.spawn_pool<Counter>({.name = "pool"}, 3)) == ErrorKind::already_exists);
  CHECK(kind_of(cluster.actors.lookup<Counter>("pool#0")) == ErrorKind::not_found);
}

struct GetKey {};

struct Keyed : ClusterEndpoint {
  using Messages = iskra::Messages<GetKey>;
  std::pair<std::string, RpcEndpointRef<Keyed>> receive_and_reply(GetKey) const {
    return {std::string(key()), self(this)};
  }
};

TEST_CASE("a sharded actor is created by its first message, from anywhere, and knows its key") {
  Cluster cluster;
  const ShardedActors<Counter> counters =
      cluster.actors.spawn_sharded<Counter>({.name = "counters"}, 6).get();
  cluster.run([counters](Context& context) {
    context.range(0, 100, 1, 4).for_each([counters](std::int64_t number) {
      counters[number % 20].send(Add{1});
    });
  });
  std::set<std::string> places;
  const auto found = cluster.actors.lookup_sharded<Counter>("counters").get();
  for (int key = 0; key < 20; ++key) {
    CHECK(found[std::to_string(key)].ask(Get{}).get() == 5);
    places.insert(cluster.where(counters[key]));
  }
  CHECK(places.size() == 3);

  const auto keyed = cluster.actors.spawn_sharded<Keyed>({.name = "users"}, 2).get();
  const auto [key, self] = keyed["Ann/B@example.org"].ask(GetKey{}).get();
  CHECK(key == "Ann/B@example.org");
  CHECK(self == keyed[key]);
  CHECK(self.ask(GetKey{}).get().first == key);
  CHECK(keyed[std::string(55, 'k')].ask(GetKey{}).get().first.size() == 55);
  CHECK_THROWS_WITH_AS(keyed[std::string(56, 'k')], doctest::Contains("at most 55 bytes"), Error);
  CHECK_THROWS_AS(keyed[""], Error);

  cluster.actors.stop(counters).get();
  CHECK(kind_of(counters[3].ask(Get{})) == ErrorKind::stopped);
}

struct CountEvens {};
struct SortAll {};
struct Block {};

struct Analyst : RpcEndpoint {
  using Messages = iskra::Messages<CountEvens, SortAll, Block, Get>;

  explicit Analyst(Rdd<std::int64_t> given) : numbers(std::move(given)) {}

  Future<std::int64_t> receive_and_reply(CountEvens) {
    co_return co_await numbers.filter([](std::int64_t number) { return number % 2 == 0; }).count_async();
  }
  Future<std::int64_t> receive_and_reply(SortAll) {
    return in_background(
        [rdd = numbers] { return rdd.sort_by([](std::int64_t number) { return -number; }).first(); });
  }
  std::int64_t receive_and_reply(Block) const { return numbers.count(); }
  int receive_and_reply(Get) const { return 1; }

  Rdd<std::int64_t> numbers;
};

TEST_CASE("an actor on the driver awaits jobs and serves others meanwhile, but may not block on one") {
  Simulation cluster;
  const auto analyst = cluster.run([](Context& context) {
    return context.actors().spawn_on_driver<Analyst>({.name = "analyst"}, context.range(0, 10, 1, 4)).get();
  });
  Future<std::int64_t> evens = analyst.ask(CountEvens{});
  CHECK(analyst.ask(Get{}).get() == 1);
  CHECK_FALSE(evens.is_ready());
  CHECK(evens.get() == 5);
  CHECK(analyst.ask(SortAll{}).get() == 9);
  CHECK_SAYS(failure_of(analyst.ask(Block{})), "handler");
  cluster.stop();
  CHECK(cluster.left_overs().empty());
}

struct StartWaiting {};
struct Release {};
struct TakeOne {};

struct Hoarder : Analyst {
  using Analyst::Analyst;
  using Analyst::receive_and_reply;
  using Messages = iskra::Messages<CountEvens, StartWaiting, Release, TakeOne>;

  void receive_and_reply(StartWaiting) {
    waiting.push_back(in_background([open = opened] { open.wait("the release"); }));
  }
  void receive_and_reply(TakeOne) const { numbers.take_async(1); }
  Future<void> receive_and_reply(Release) {
    opening.set_value();
    return when_all(std::move(waiting));
  }

  Promise<void> opening;
  SharedFuture<void> opened{opening.future()};
  std::vector<Future<void>> waiting;
};

struct JobEndings : Listener {
  void on_event(const ListenerEvent& event) override {
    if (const auto* end = std::get_if<event::JobEnd>(&event.what))
      texts.push_back(end->failure.value_or("done"));
  }

  std::vector<std::string> texts;
};

TEST_CASE("work beyond the driver's 1,024 background threads is refused at once, and its job cancelled") {
  Simulation cluster;
  const auto endings = std::make_shared<JobEndings>();
  const auto hoarder = cluster.run([&endings](Context& context) {
    context.add_listener(endings);
    return context.actors().spawn_on_driver<Hoarder>({.name = "hoarder"}, context.range(0, 10, 1, 4)).get();
  });
  for (int started = 0; started < 1024; ++started) hoarder.ask(StartWaiting{}).get();
  CHECK(kind_of(hoarder.ask(StartWaiting{})) == ErrorKind::limit);
  CHECK_SAYS(failure_of(hoarder.ask(CountEvens{})), "at most 1024");
  CHECK(kind_of(hoarder.ask(TakeOne{})) == ErrorKind::limit);
  cluster.run_for(1s);
  CHECK(endings->texts.size() == 2);
  for (const std::string& text : endings->texts) CHECK_SAYS(text, "at most 1024");
  hoarder.ask(Release{}).get();
  CHECK(hoarder.ask(CountEvens{}).get() == 5);
  cluster.stop();
  CHECK(cluster.left_overs().empty());
}

}  // namespace
}  // namespace iskra::test
