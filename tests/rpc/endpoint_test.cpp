#include "testbed.hpp"

#include <atomic>
#include <semaphore>

namespace iskra::test {
namespace {

struct Lifecycle : Recorder {
  using Recorder::Recorder;

  void on_start() override {
    journal_.add("start");
    self(this).send(Note{"from myself"});
  }

  void on_stop() override { journal_.add("stop"); }
};

TEST_CASE("RPC-01 the start hook runs first and once, and can use its own reference") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& env = bed.client();
    const auto early = env.endpoint_ref<Lifecycle>("racer", Lane::control);
    Future<void> racing = env.node().start_thread("racing", [&] {
      until([&] {
        early.send(Note{"raced"});
        return bed.journal.has("raced");
      });
    });
    env.setup_endpoint<Lifecycle>({"racer", Lane::control}, bed.journal);
    racing.get();
    bed.journal.await("from myself");
    const Lines lines = bed.journal.lines();
    CHECK(lines.front() == "start");
    CHECK(std::count(lines.begin(), lines.end(), "start") == 1);
  });
}

TEST_CASE("RPC-02 a stopped endpoint handles what it has, stops last and once, and drops the rest") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& env = bed.client();
    const auto ref = env.setup_endpoint<Lifecycle>({"stopping"}, bed.journal);
    Lines expected = bed.journal.first(2);
    for (int number = 0; number < 200; ++number) ref.send(Note{expected.emplace_back(concat(number))});
    Future<void> stopped = env.stop(ref);
    env.stop(ref).get();
    ref.send(Note{"too late"});
    stopped.get();
    expected.emplace_back("stop");
    CHECK(bed.journal.lines() == expected);
    CHECK(env.undeliverable_messages() == 1);
  });
}

struct Add {};
struct Total {};

struct Counter : RpcEndpoint {
  using Messages = iskra::Messages<Add, Total>;
  explicit Counter(Journal& /*unused*/) {}

  void receive(Add) {
    if (is_inside.exchange(true)) ++overlaps;
    ++total;
    is_inside = false;
  }

  std::pair<int, int> receive_and_reply(Total) const { return {total, overlaps}; }

  std::atomic<bool> is_inside{false};
  std::atomic<int> overlaps{0};
  int total = 0;
};

TEST_CASE("RPC-03 messages from ten senders at once are all handled, one at a time") {
  near_and_far([](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
    const auto counter = serve<Counter>(bed, owner, user);
    std::vector<Future<void>> senders(10);
    for (Future<void>& sender : senders) {
      sender = user.node().start_thread("sender", [counter] {
        for (int number = 0; number < 100; ++number) counter.send(Add{});
      });
    }
    for (Future<void>& sender : senders) sender.get();
    CHECK(counter.ask(Total{}).get() == std::pair(1000, 0));
  });
}

struct Thrower : Recorder {
  using Recorder::receive;
  using Recorder::Recorder;

  void on_start() override {
    after(1ms, [] { throw std::runtime_error("in a timer"); }).detach();
    throw std::runtime_error("in start");
  }

  void receive(const Note& note) { throw std::runtime_error(note.text); }
  void on_connected(const RpcPeer& /*peer*/) override { throw std::runtime_error("in connected"); }
  void on_stop() override { throw 7; }
  void on_error(std::exception_ptr error) override { journal_.add("error " + error_text(error)); }
};

TEST_CASE("RPC-05 the error hook gets what hooks and handlers throw, and the endpoint lives on") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    const auto ref = serve<Thrower>(bed, server, bed.client());
    ref.send(Note{"in a handler"});
    CHECK(ref.ask(Echo{"alive"}).get() == "alive");
    for (const char* place : {"start", "a timer", "connected", "a handler"})
      bed.journal.await(concat("error in ", place));
    const std::size_t before = bed.journal.lines().size();
    server.stop(ref).get();
    CHECK(bed.journal.lines().size() == before + 1);
  });
}

TEST_CASE("RPC-09 a name in use, a bad name and a stopped environment are errors") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& env = bed.client();
    const auto set_up = [&](const char* name) { return env.setup_endpoint<Recorder>({name}, bed.journal); };
    const auto first = set_up("taken");
    check_error([&] { set_up("taken"); }, ErrorKind::already_exists, "'taken'");
    check_error([&] { set_up(""); }, ErrorKind::invalid_argument, "cannot name an endpoint");
    check_error([&] { set_up("a@b"); }, ErrorKind::invalid_argument, "'a@b'");

    env.stop(first).get();
    set_up("taken");
    CHECK(first.ask(Echo{"the name's next holder"}).get() == "the name's next holder");

    env.shut_down().get();
    check_error([&] { set_up("late"); }, ErrorKind::stopped, "'late'");
  });
}

struct Block {};

struct Blocker : RpcEndpoint {
  using Messages = iskra::Messages<Block>;
  Blocker(Journal& events, std::binary_semaphore& opened) : journal(events), gate(opened) {}

  void receive_and_reply(Block) {
    journal.add("blocked");
    gate.acquire();
  }

  Journal& journal;
  std::binary_semaphore& gate;
};

void check_that_others_answer(const EndpointOptions& blocked, const std::vector<Lane>& others) {
  std::binary_semaphore gate(0);
  Testbed bed;
  RpcEnv& server = bed.server();
  RpcEnv& client = bed.client();
  Future<void> unblocked = server.setup_endpoint<Blocker>(blocked, bed.journal, gate).ask(Block{});
  bed.journal.await("blocked");
  for (const Lane lane : others) {
    const auto other = serve(bed, server, client, {std::string(lane_name(lane)), lane});
    CHECK(other.ask(Echo{"here"}).get() == "here");
  }
  CHECK_FALSE(unblocked.is_ready());
  gate.release();
  unblocked.get();
}

TEST_CASE("RPC-14 others answer while an isolated endpoint is blocked") {
  check_that_others_answer({"blocker", Lane::control, true}, {Lane::control, Lane::user, Lane::bulk});
}

TEST_CASE("a blocked lane holds up no other") {
  check_that_others_answer({"blocker", Lane::user}, {Lane::control, Lane::bulk});
  check_that_others_answer({"blocker", Lane::bulk}, {Lane::control, Lane::user});
}

struct Ticker : Recorder {
  using Recorder::Recorder;

  void on_start() override {
    started = now();
    cancelled = after(25s, [this] { journal_.add("never"); });
    ticking = every(10s, [this] {
      journal_.add(concat(now() - started, ' ', random().below(1'000'000)));
      cancelled.cancel();
      if (++ticks == 3) stop();
    });
  }

  Instant started;
  Timer cancelled;
  Timer ticking;
  int ticks = 0;
};

TEST_CASE("timers, time and random numbers replay from the seed, and timers end with the endpoint") {
  const auto run = [](std::uint64_t seed) {
    Testbed bed(seed);
    bed.client().setup_endpoint<Ticker>({"ticker"}, bed.journal);
    bed.simulation->run_for(100s);
    return bed.journal.lines();
  };
  const Lines lines = run(1);
  REQUIRE(lines.size() == 3);
  CHECK(lines[2].starts_with("30 s "));
  CHECK(run(1) == lines);
  CHECK(run(2) != lines);
}

struct Owned {
  static constexpr bool local_only = true;
  std::unique_ptr<int> number;
};

struct Unwrapper : RpcEndpoint {
  using Messages = iskra::Messages<Owned>;
  Owned receive_and_reply(Owned owned) { return owned; }
};

TEST_CASE("a local message is moved, not encoded, and a local-only one cannot leave") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    Owned owned{std::make_unique<int>(7)};
    const int* address = owned.number.get();
    const auto near = server.setup_endpoint<Unwrapper>({"unwrapper"});
    CHECK(near.ask(std::move(owned)).get().number.get() == address);

    const auto far = bed.client().lookup<Unwrapper>("unwrapper", *server.address()).get();
    check_error([&] { far.send(Owned{}); }, ErrorKind::invalid_argument, "Owned is local only");
    check_error([&] { far.ask(Owned{}).get(); }, ErrorKind::invalid_argument, "Owned is local only");
  });
}

TEST_CASE("an endpoint's constructor is told that it is too early for self") {
  struct Hasty : RpcEndpoint {
    using Messages = iskra::Messages<>;
    Hasty() { self(this); }
  };
  Testbed bed(1);
  check_error([&] { bed.client().setup_endpoint<Hasty>({"hasty"}); }, ErrorKind::invalid_argument,
              "on_start");
}

TEST_CASE("an empty reference, and one that has outlived its environment, give clear errors") {
  check_error([] { RpcEndpointRef<Recorder>().send(Note{}); }, ErrorKind::invalid_argument, "empty");
  RpcEndpointRef<Recorder> stale;
  {
    Testbed bed;
    stale = bed.client().setup_endpoint<Recorder>({"gone"}, bed.journal);
  }
  stale.send(Note{"lost"});
  check_error([&] { stale.ask(Echo{}).get(); }, ErrorKind::stopped, "'gone'");
}

TEST_CASE("a reference that no environment gave out works only where there is no doubt who sends") {
  Testbed bed;
  RpcEnv& env = bed.client();
  const auto ref =
      decode<RpcEndpointRef<Recorder>>(encode(env.setup_endpoint<Recorder>({"only"}, bed.journal)));
  CHECK(ref.ask(Echo{"one"}).get() == "one");
  bed.client("second");
  check_error([&] { ref.send(Note{}); }, ErrorKind::invalid_argument, "RpcSender");
  const RpcSender sender(env);
  CHECK(ref.ask(Echo{"chosen"}).get() == "chosen");
}

TEST_CASE("a node that shuts down under its environment stops the endpoints and ends the asks") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    const auto ref = serve<Lifecycle>(bed, server, bed.client());
    Future<int> reply = ref.ask(Defer{});
    bed.journal.await("deferred");
    server.node().shut_down();
    CHECK(bed.journal.lines().back() == "stop");
    CHECK_THROWS_AS(reply.get(), Error);
  });
}

}  // namespace
}  // namespace iskra::test
