#include <iskra/rpc/when.hpp>

#include "testbed.hpp"

namespace iskra::test {
namespace {

struct Consult {
  RpcEndpointRef<Recorder> adviser;
  std::string question;
};

struct Nap {
  Duration length{};
  bool then_throws = false;
};

/// Notes its own destruction.
struct Local {
  explicit Local(Journal& events) : journal(events) {}
  Local(const Local&) = delete;
  ~Local() { journal.add("local destroyed"); }
  Journal& journal;
};

struct Awaiting : RpcEndpoint {
  using Messages = iskra::Messages<Consult, Nap, Echo, Defer>;
  explicit Awaiting(Journal& events) : journal(events) {}
  ~Awaiting() override { journal.add("endpoint destroyed"); }

  Future<std::string> receive_and_reply(Consult consult) {
    const std::string twice = co_await repeat(consult.adviser, consult.question);
    co_return concat(twice, " for ", sender().name);
  }

  Future<std::string> repeat(RpcEndpointRef<Recorder> adviser, std::string text) {
    auto first = adviser.ask(Echo{text});
    const std::string answer = co_await first;
    const Echo again{answer};
    co_return text + co_await adviser.ask(again);
  }

  Future<void> receive(Nap nap) {
    const Local local(journal);
    journal.add("asleep");
    co_await sleep_for(nap.length);
    if (nap.then_throws) throw std::runtime_error("a nightmare");
    journal.add("awake");
  }

  std::string receive_and_reply(Echo echo) {
    journal.add(echo.text);
    return echo.text;
  }

  /// Blocks, which it must not.
  int receive_and_reply(Defer) { return self(this).ask(Defer{}).get(); }

  void on_error(std::exception_ptr error) override { journal.add("error " + error_text(error)); }

  Journal& journal;
};

TEST_CASE("a coroutine awaits asks and other coroutines, knows its sender afterwards, and passes errors on") {
  near_and_far([](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
    const auto ref = serve<Awaiting>(bed, owner, user, {"awaiting"});
    const auto adviser = user.setup_endpoint<Recorder>({"adviser"}, bed.journal);
    const std::string text(40, 'x');
    CHECK(ref.ask(Consult{adviser, text}).get() == text + text + " for " + user.self().name);
    user.stop(adviser).get();
    check_error([&] { ref.ask(Consult{adviser, text}).get(); }, ErrorKind::not_found, "'adviser'");
  });
}

TEST_CASE("other messages are handled while a coroutine is suspended, and its error goes to the hook") {
  in_simulations([](Testbed& bed) {
    const auto ref = bed.client().setup_endpoint<Awaiting>({"awaiting"}, bed.journal);
    ref.send(Nap{1s});
    ref.ask(Echo{"between"}).get();
    CHECK(bed.journal.first(4) == Lines{"asleep", "between", "awake", "local destroyed"});
    ref.send(Nap{1s, true});
    bed.journal.await("error a nightmare");
    CHECK(ref.ask(Echo{"alive"}).get() == "alive");
  });
}

TEST_CASE("a suspended coroutine is destroyed before its endpoint, and its asker is told") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& env = bed.server();
    const auto ref = env.setup_endpoint<Awaiting>({"awaiting"}, bed.journal);
    ref.send(Nap{1000h});
    env.stop(ref).get();
    CHECK(bed.journal.lines() == Lines{"asleep", "local destroyed", "endpoint destroyed"});

    struct Patient : RpcEndpoint {
      using Messages = iskra::Messages<Defer>;
      Future<int> receive_and_reply(Defer) {
        co_await sleep_for(1000h);
        co_return 1;
      }
    };
    const auto patient = env.setup_endpoint<Patient>({"patient"});
    Future<int> reply = patient.ask(Defer{});
    env.stop(patient).get();
    check_error([&] { reply.get(); }, ErrorKind::stopped, "'patient'");
  });
}

TEST_CASE("blocking in a handler, and a coroutine outside one, are reported at once") {
  struct Free {
    static Future<void> coroutine() { co_return; }
  };
  on_both_transports([](Testbed& bed) {
    const auto ref = bed.client().setup_endpoint<Awaiting>({"awaiting"}, bed.journal);
    check_error([&] { ref.ask(Defer{}, 1000h).get(); }, ErrorKind::invalid_argument, "handler");
    check_error([] { Free::coroutine().get(); }, ErrorKind::invalid_argument,
                "must be called by an endpoint");
  });
}

TEST_CASE("when_all keeps the order of its futures, and fails with the first error") {
  std::vector<Promise<int>> promises(3);
  const auto futures = [&] {
    std::vector<Future<int>> all;
    all.reserve(promises.size());
    for (Promise<int>& promise : promises) all.push_back((promise = {}).future());
    return all;
  };
  Future<std::vector<int>> values = when_all(futures());
  for (const int index : {2, 0}) promises[static_cast<std::size_t>(index)].set_value(index);
  CHECK_FALSE(values.is_ready());
  promises[1].set_value(1);
  CHECK(values.get() == std::vector{0, 1, 2});

  values = when_all(futures());
  promises[1].set_error(Error(ErrorKind::io, "first"));
  check_error([&] { values.get(); }, ErrorKind::io, "first");

  CHECK(when_all(std::vector<Future<void>>()).is_ready());
  Promise<void> last;
  auto mixed = when_all(ready_future<int>(1), last.future(), ready_future<std::string>("a"));
  CHECK_FALSE(mixed.is_ready());
  last.set_value();
  CHECK((mixed.get() == std::tuple(1, std::monostate(), std::string("a"))));

  Future<FirstReady<int>> race = when_any(futures());
  promises[2].set_value(7);
  promises[0].set_value(8);
  FirstReady<int> first = race.get();
  CHECK(first.index == 2);
  CHECK(first.result.get() == 7);
  check_error([] { when_any(std::vector<Future<int>>()).get(); }, ErrorKind::invalid_argument,
              "at least one");
}

constexpr int flood_length = 2000;

struct Drop {
  int number = 0;
};

/// Floods its rival from a coroutine, while it is flooded itself.
struct Flooder : RpcEndpoint {
  using Messages = iskra::Messages<Drop>;
  Flooder(RpcEndpointRef<Flooder> other, Journal& events) : rival(other), journal(events) {}

  void on_start() override { detach(flood()); }

  Future<void> flood() {
    co_await sleep_for(1s);
    for (; sent < flood_length; ++sent) co_await rival.send(Drop{sent});
  }

  void receive(Drop drop) {
    if (drop.number == received && ++received == flood_length) journal.add("done");
  }

  RpcEndpointRef<Flooder> rival;
  Journal& journal;
  int sent = 0;
  int received = 0;
};

TEST_CASE("two coroutines that flood each other stay within their credit, and neither stalls") {
  constexpr int window = 32;
  for (const bool is_remote : {false, true}) {
    in_simulations(
        [&](Testbed& bed) {
          const RpcSettings tight{.credit_bytes = window * message_overhead_bytes};
          RpcEnv& left = bed.server("left", tight);
          RpcEnv& right = is_remote ? bed.server("right", tight) : left;
          left.setup_endpoint<Flooder>({"a"}, left.endpoint_ref<Flooder>("b", *right.address()), bed.journal);
          right.setup_endpoint<Flooder>({"b"}, right.endpoint_ref<Flooder>("a", *left.address()),
                                        bed.journal);
          const Flooder& a = *left.inspect<Flooder>("a");
          const Flooder& b = *right.inspect<Flooder>("b");
          int most_ahead = 0;
          bed.simulation->run_until([&] {
            most_ahead = std::max({most_ahead, a.sent - b.received, b.sent - a.received});
            return a.received == flood_length && b.received == flood_length;
          });
          CHECK(most_ahead <= window + 1);
          CHECK(bed.log.lines().empty());
        },
        2);
  }
}

}  // namespace
}  // namespace iskra::test
