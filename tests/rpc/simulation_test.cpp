#include "testbed.hpp"

#include <iskra/rpc/message_tap.hpp>

namespace iskra::test {
namespace {

struct Tap : MessageTap {
  Verdict see(const TappedMessage& message) override {
    lines.push_back(message.line());
    saved.push_back(message.save());
    return judge ? judge(message) : Verdict::deliver;
  }

  void hold(UniqueFunction<void()> release) override { held.push_back(std::move(release)); }

  Lines lines;
  std::vector<SavedMessage> saved;
  std::function<Verdict(const TappedMessage&)> judge;
  std::vector<UniqueFunction<void()>> held;
};

TEST_CASE("the tap and the log show every message on one line") {
  Tap tap;
  Testbed bed(1);
  const RpcSettings observed{.log_messages = true, .tap = &tap};
  RpcEnv& server = bed.server("server", observed);
  const auto far = serve(bed, server, bed.client("client", observed));
  far.send(Note{"two\nlines"});
  far.ask(Echo{"far"}).get();
  {
    const RpcSender task(server, "task 3");
    far.ask(Echo{"near"}).get();
  }
  server.report("caller", "DAGScheduler", Release{4});

  const Lines expected{
      R"(client/caller -> server/recorder Note {"two\nlines"})",
      R"(client/caller ?> server/recorder Echo {"far"})",
      R"(server/recorder => client/caller string "far")",
      R"(server/task 3 ?> server/recorder Echo {"near"})",
      R"(server/recorder => server/task 3 string "near")",
      R"(server/caller -> server/DAGScheduler Release {4})",
  };
  for (std::size_t index = 0; index < expected.size(); ++index) CHECK(tap.lines.at(index) == expected[index]);
  CHECK(tap.lines.size() == expected.size());
  CHECK(bed.log.lines() == expected);
  CHECK(tap.saved[1].as<Echo>()->text == "far");
  CHECK_FALSE(tap.saved[1].as<Note>().has_value());
  CHECK(tap.saved[1].text() == R"(Echo {"far"})");
}

TEST_CASE("connections that bring more frames than one turn reads do not mix their bytes") {
  Testbed bed(3);
  RpcEnv& server = bed.server("server");
  const auto one = serve(bed, server, bed.client("one"));
  const auto other = bed.client("other").lookup<Recorder>("recorder", *server.address()).get();
  // With one delay for all, the two bursts arrive together.
  bed.network->set_delay({1ms, 1ms});
  std::vector<Future<std::string>> replies;
  replies.reserve(1000);
  for (int ask = 0; ask < 1000; ++ask) replies.push_back((ask % 2 == 0 ? one : other).ask(Echo{concat(ask)}));
  for (std::size_t ask = 0; ask < replies.size(); ++ask) REQUIRE(replies[ask].get() == concat(ask));
}

TEST_CASE("the tap holds, releases and drops messages and replies, local or remote") {
  for (const bool is_remote : {false, true}) {
    Testbed bed(2);
    Tap tap;
    RpcEnv& server = bed.server("server", {.tap = &tap});
    RpcEnv& user = is_remote ? bed.client("client", {.tap = &tap}) : server;
    const auto ref = serve(bed, server, user);
    tap.judge = [](const TappedMessage& message) {
      const auto* note = message.as<Note>();
      const auto* reply = message.as<std::string>();
      const std::string text = note ? note->text : (reply ? *reply : "");
      return text == "hold" ? Tap::Verdict::hold
                            : (text == "drop" ? Tap::Verdict::drop : Tap::Verdict::deliver);
    };
    for (const char* text : {"hold", "drop", "pass"}) ref.send(Note{text});
    bed.simulation->run_for(1s);
    CHECK(bed.journal.lines() == Lines{"pass"});
    tap.held.at(0)();
    CHECK(bed.journal.first(2) == Lines{"pass", "hold"});

    Future<std::string> held = ref.ask(Echo{"hold"});
    check_error([&] { ref.ask(Echo{"drop"}, 1s).get(); }, ErrorKind::timeout, "1 s");
    CHECK_FALSE(held.is_ready());
    tap.held.at(1)();
    CHECK(held.get() == "hold");
    server.shut_down().get();
    user.shut_down().get();
  }
}

TEST_CASE("a simulation can inspect an endpoint") {
  struct Summing : RpcEndpoint {
    using Messages = iskra::Messages<Release>;
    void receive(Release release) { sum += release.value; }
    int sum = 0;
  };
  Testbed bed(1);
  RpcEnv& env = bed.client();
  const auto ref = env.setup_endpoint<Summing>({"sum"});
  for (const int value : {1, 2}) ref.send(Release{value});
  bed.simulation->run_until([&] { return env.inspect<Summing>("sum")->sum != 0; });
  CHECK(env.inspect<Summing>("sum")->sum == 1);  // A step handles one message.
  CHECK(env.inspect<Recorder>("sum") == nullptr);
  CHECK(env.inspect<Summing>("other") == nullptr);
}

TEST_CASE("a partition holds bytes back, one way or both, and loses none") {
  in_simulations([](Testbed& bed) {
    const auto ref = serve(bed, bed.server(), bed.client(), {"recorder", Lane::control});
    bed.network->block("server", "client");
    Future<std::string> reply = ref.ask(Echo{"one way"});
    bed.simulation->run_for(10s);
    bed.network->partition("client", "server");
    ref.send(Note{"both ways"});
    bed.simulation->run_for(10s);
    CHECK(bed.journal.lines() == Lines{"one way"});
    CHECK_FALSE(reply.is_ready());

    bed.network->heal();
    CHECK(reply.get() == "one way");
    CHECK(bed.journal.first(2) == Lines{"one way", "both ways"});
  });
}

TEST_CASE("dialling across a partition times out, and a delay is felt") {
  in_simulations([](Testbed& bed) {
    RpcEnv& server = bed.server();
    server.setup_endpoint<Recorder>({"recorder"}, bed.journal);
    const auto ref = bed.client().endpoint_ref<Recorder>("recorder", *server.address());
    bed.network->partition("client", "server");
    check_error([&] { ref.ask(Echo{}).get(); }, ErrorKind::unreachable, "no handshake within 30 s");
    bed.network->heal();
    ref.ask(Echo{}).get();

    bed.network->set_delay("client", "server", {2s, 3s});
    const Instant start = bed.simulation->now();
    ref.ask(Echo{}).get();
    CHECK(bed.simulation->now() - start >= 2s);
    CHECK(bed.simulation->now() - start < 4s);
  });
}

TEST_CASE("a crash is noticed at once, and runs no stop hook") {
  in_simulations([](Testbed& bed) {
    struct Mortal : Recorder {
      using Recorder::Recorder;
      void on_stop() override { journal_.add("tidied up"); }
    };
    RpcEnv& server = bed.server();
    RpcEnv& client = bed.client();
    client.setup_endpoint<Watcher>({"watcher"}, bed.journal);
    const auto ref = serve<Mortal>(bed, server, client);
    Future<int> reply = ref.ask(Defer{});
    bed.journal.await("deferred");
    Testbed::crash(server);
    check_error([&] { reply.get(); }, ErrorKind::unreachable, "the peer closed it");
    bed.journal.await("watcher disconnected server");
    check_error([&] { ref.ask(Echo{}).get(); }, ErrorKind::unreachable, "Connection refused");
    CHECK(bed.simulation->now() < Instant(1s));
    CHECK_FALSE(bed.journal.has("tidied up"));
  });
}

/// Numbered messages and asks go both ways while connections break. Returns what each side handled, and when.
Lines exchange_under_faults(std::uint64_t seed) {
  std::array<Journal, 2> handled;
  Testbed bed(seed);
  const std::array envs{&bed.server("a"), &bed.server("b")};
  std::vector<RpcEndpointRef<Recorder>> refs;
  for (std::size_t side = 0; side < 2; ++side) {
    envs[side]->setup_endpoint<Recorder>({"recorder"}, handled[side]);
    refs.push_back(envs[1 - side]->endpoint_ref<Recorder>("recorder", *envs[side]->address()));
  }

  Random random(seed);
  std::vector<Future<std::string>> asks;
  for (int number = 1000; number < 1150; ++number) {
    const std::size_t side = random.below(2);
    if (random.chance(0.3)) {
      asks.push_back(refs[side].ask(Echo{concat(number)}, 1000h));
    } else {
      refs[side].send(Note{concat(number)});
    }
    const std::string& from = envs[side]->self().name;
    const std::string& to = envs[1 - side]->self().name;
    const std::uint64_t fault = random.below(40);
    if (fault == 0) bed.network->drop_connections(from, to);
    if (fault == 1) bed.network->block(from, to);
    if (fault == 2) bed.network->set_delay(from, to, {0ms, 50ms});
    if (fault == 3 || fault == 4) envs[side]->disconnect(envs[1 - side]->self().id);
    if (fault >= 36) bed.network->heal();
    bed.simulation->run_for(Duration(random.below(1'000'000)));
  }
  bed.network->heal();
  bed.simulation->run_for(1s);
  CHECK(std::all_of(asks.begin(), asks.end(), [](const auto& ask) { return ask.is_ready(); }));

  Lines trace{concat(bed.simulation->steps())};
  for (std::size_t side = 0; side < 2; ++side) {
    CHECK(refs[side].ask(Echo{"9999"}).get() == "9999");
    const Lines lines = handled[side].lines();
    CHECK(std::adjacent_find(lines.begin(), lines.end(), std::greater_equal<>()) == lines.end());
    trace.insert(trace.end(), lines.begin(), lines.end());
  }
  return trace;
}

TEST_CASE("under faults, delivery is at most once and in order, every ask ends, and a seed replays") {
  std::size_t runs_with_losses = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    if (exchange_under_faults(seed).size() < 150) ++runs_with_losses;
  }
  CHECK(runs_with_losses > 30);
  CHECK(exchange_under_faults(7) == exchange_under_faults(7));
}

}  // namespace
}  // namespace iskra::test
