#include "testbed.hpp"

#include <atomic>

namespace iskra::test {
namespace {

constexpr int window = 32;
const RpcSettings tight{.credit_bytes = window * message_overhead_bytes};

struct Item {
  int number = 0;
};

struct Count {};

/// How far senders are ahead of the sink.
struct Gauge {
  std::atomic<int> sent{0};
  std::atomic<int> most_ahead{0};
};

struct Sink : RpcEndpoint {
  using Messages = iskra::Messages<Item, Count>;
  explicit Sink(Gauge& shared) : gauge(shared) {}

  void receive(Item item) {
    if (item.number == in_order) ++in_order;
    gauge.most_ahead = std::max(gauge.most_ahead.load(), gauge.sent - in_order);
  }

  int receive_and_reply(Count) const { return in_order; }

  Gauge& gauge;
  int in_order = 0;
};

RpcEndpointRef<Sink> add_sink(RpcEnv& owner, RpcEnv& user, Gauge& gauge) {
  owner.setup_endpoint<Sink>({"sink"}, gauge);
  return user.endpoint_ref<Sink>("sink", *owner.address());
}

void flood(RpcEnv& env, const std::function<void(Item)>& send, Gauge& gauge, int items) {
  const auto body = [&] {
    for (int number = 0; number < items; ++number) {
      send(Item{number});
      ++gauge.sent;
    }
  };
  env.node().start_thread("flood", body).get();
}

TEST_CASE("a fast thread is held to its credit, and nothing is dropped") {
  near_and_far(
      [](Testbed& /*bed*/, RpcEnv& owner, RpcEnv& user) {
        Gauge gauge;
        const auto sink = add_sink(owner, user, gauge);
        flood(
            user, [&](Item item) { sink.send(item); }, gauge, 1000);
        CHECK(sink.ask(Count{}).get() == 1000);
        CHECK(gauge.most_ahead <= window);
      },
      tight);
}

TEST_CASE("a flood over many endpoints is handled in order with nothing to follow it, and ends with a stop") {
  struct Member : RpcEndpoint {
    using Messages = iskra::Messages<Item, Count>;
    explicit Member(std::atomic<int>& shared) : total(shared) {}
    void receive(Item item) { total += item.number == next++ ? 1 : 0; }
    int receive_and_reply(Count) const { return next; }
    std::atomic<int>& total;
    int next = 0;
  };
  constexpr int members = 2000;
  std::atomic<int> total = 0;
  Testbed bed;
  RpcEnv& env = bed.client();
  std::vector<RpcEndpointRef<Member>> refs;
  refs.reserve(members);
  for (int index = 0; index < members; ++index)
    refs.push_back(
        env.setup_endpoint<Member>({.name = concat("member ", index), .isolated = index == 0}, total));
  int rounds = 0;
  const auto spray = [&] {
    for (const int end = rounds + 20; rounds < end; ++rounds) {
      for (const auto& ref : refs) ref.send(Item{rounds});
    }
  };
  spray();
  until([&] { return total == rounds * members; });
  spray();
  CHECK(refs.back().ask(Count{}).get() == rounds);
  spray();
  env.shut_down().get();
  CHECK(total == rounds * members);
}

struct Relay : RpcEndpoint {
  using Messages = iskra::Messages<Item>;
  explicit Relay(RpcEndpointRef<Sink> next) : sink(next) {}
  void receive(Item item) const { sink.send(item); }
  RpcEndpointRef<Sink> sink;
};

TEST_CASE("an endpoint that is out of credit takes no messages, which slows its own senders") {
  in_simulations([](Testbed& bed) {
    Gauge gauge;
    RpcEnv& user = bed.client("client", tight);
    const auto sink = add_sink(bed.server("server", tight), user, gauge);
    bed.network->set_delay({10ms, 20ms});
    const auto relay = user.setup_endpoint<Relay>({"relay"}, sink);
    flood(
        user, [&](Item item) { relay.send(item); }, gauge, 1000);
    until([&] { return sink.ask(Count{}).get() == 1000; });
    CHECK(gauge.most_ahead <= 2 * window + 9);  // It may overdraw by nine messages before it stalls.
    CHECK(bed.log.lines().empty());
  });
}

TEST_CASE("out of credit, try_send keeps its message, while other senders and receivers go on") {
  in_simulations([](Testbed& bed) {
    RpcEnv& server = bed.server("server", tight);
    RpcEnv& client = bed.client("client", tight);
    const auto ref = serve(bed, server, client);
    const auto other = serve(bed, server, client, {"other"});
    const auto control = serve(bed, server, client, {"control", Lane::control});
    int sent = 0;
    while (ref.try_send(Release{})) ++sent;
    CHECK(sent == 31);  // Each costs the overhead and four bytes.

    Note note{"kept"};
    CHECK_FALSE(ref.try_send(std::move(note)));
    CHECK(note.text == "kept");  // NOLINT(bugprone-use-after-move): that is the promise.
    CHECK(other.try_send(Release{}));
    for (int number = 0; number < 10 * window; ++number) REQUIRE(control.try_send(Release{}));
    {
      const RpcSender task(client);
      CHECK(ref.try_send(Release{}));
    }

    ref.credit().get();
    CHECK(ref.try_send(note));
    bed.journal.await("kept");
  });
}

TEST_CASE("a sender that waits for credit says so, and is freed when the receiver goes") {
  in_simulations([](Testbed& bed) {
    RpcEnv& server = bed.server("server", tight);
    RpcEnv& client = bed.client("client", tight);
    const auto ref = serve(bed, server, client);
    ref.ask(Echo{}).get();
    static_cast<SeededNode&>(server.node()).pause();
    Future<void> sending = client.node().start_thread("flood", [ref] {
      for (int number = 0; number < 2 * window; ++number) ref.send(Release{});
    });
    bed.simulation->run_for(11s);
    CHECK(bed.log.has("client/caller has waited 10 s for credit to send to 'recorder'"));
    check_error([&] { ref.ask(Echo{}, 1s).get(); }, ErrorKind::timeout, "1 s");
    CHECK_FALSE(sending.is_ready());
    Testbed::crash(server);
    sending.get();
  });
}

TEST_CASE("a stream of short tasks is held to the credit of one") {
  near_and_far(
      [](Testbed& /*bed*/, RpcEnv& owner, RpcEnv& user) {
        Gauge gauge;
        const auto sink = add_sink(owner, user, gauge);
        const auto send_as_task = [&](Item item) {
          const RpcSender task(user);
          sink.send(item);
        };
        flood(user, send_as_task, gauge, 300);
        CHECK(sink.ask(Count{}).get() == 300);
        CHECK(gauge.most_ahead <= window);
      },
      tight);
}

TEST_CASE("a long stall is lifted for a window of bytes, however few messages that is") {
  struct Forwarder : RpcEndpoint {
    using Messages = iskra::Messages<Note>;
    explicit Forwarder(RpcEndpointRef<Recorder> receiver) : next(receiver) {}

    void receive(Note note) {
      next.send(std::move(note));
      ++forwarded;
    }

    RpcEndpointRef<Recorder> next;
    int forwarded = 0;
  };
  in_simulations([](Testbed& bed) {
    RpcEnv& client = bed.client("client", tight);
    const auto receiver = serve(bed, bed.server("server", tight), client);
    bed.network->partition("client", "server");
    const auto forwarder = client.setup_endpoint<Forwarder>({"forwarder"}, receiver);
    const Future<void> feeding = client.node().start_thread("feeding", [forwarder] {
      for (int number = 0; number < 100; ++number) forwarder.send(Note{std::string(tight.credit_bytes, 'x')});
    });
    bed.simulation->run_for(5s);
    const int before = client.inspect<Forwarder>("forwarder")->forwarded;
    bed.simulation->run_for(10s);
    CHECK(client.inspect<Forwarder>("forwarder")->forwarded == before + 1);
  });
}

TEST_CASE("an ask that waits for credit goes to the next holder of a stopped endpoint's name") {
  in_simulations([](Testbed& bed) {
    RpcEnv& env = bed.client("client", tight);
    const auto ref = env.setup_endpoint<Recorder>({"recorder"}, bed.journal);
    bool is_asking = false;
    Future<void> asking = env.node().start_thread("asking", [&] {
      while (ref.try_send(Release{})) is_asking = true;
      ref.ask(Echo{"answered"}).get();
    });
    bed.simulation->run_until([&] { return is_asking; });
    static_cast<void>(env.stop(ref));
    env.setup_endpoint<Recorder>({"recorder"}, bed.journal);
    asking.get();
    CHECK(bed.journal.lines() == Lines{"answered"});
  });
}

/// Passes each item on, and starts with a burst of its own.
struct Ring : RpcEndpoint {
  using Messages = iskra::Messages<Item>;
  static constexpr int burst = 4 * window;

  Ring(RpcEndpointRef<Ring> successor, int& total) : next(successor), handled(total) {}

  void on_start() override {
    const auto send_burst = [this] {
      for (int number = 0; number < burst; ++number) next.send(Item{3});
    };
    after(1ms, send_burst).detach();
  }

  void receive(Item item) {
    ++handled;
    if (item.number > 1) next.send(Item{item.number - 1});
  }

  RpcEndpointRef<Ring> next;
  int& handled;
};

TEST_CASE("endpoints that flood each other in a ring are reported, and finish") {
  in_simulations([](Testbed& bed) {
    for (const int size : {1, 2, 3}) {
      RpcEnv& env = bed.client("client", tight);
      int handled = 0;
      for (int index = 0; index < size; ++index) {
        env.setup_endpoint<Ring>({concat(index)}, env.endpoint_ref<Ring>(concat((index + 1) % size)),
                                 handled);
      }
      bed.simulation->run_until([&] { return handled == 3 * size * Ring::burst; });
      CHECK(bed.log.has("waits for credit") == (size > 1));
    }
  });
}

struct Ping {
  RpcEndpointRef<Sink> reply_to;
  int number = 0;
};

struct Ponger : RpcEndpoint {
  using Messages = iskra::Messages<Ping>;
  void receive(const Ping& ping) const { ping.reply_to.send(Item{ping.number}); }
};

struct Pinger : Sink {
  Pinger(Gauge& shared, RpcEndpointRef<Ponger> partner) : Sink(shared), ponger(partner) {}

  void on_start() override {
    for (int number = 0; number < 10 * window; ++number) ponger.send(Ping{self<Sink>(), number});
  }

  RpcEndpointRef<Ponger> ponger;
};

TEST_CASE("an endpoint that answers a flood does not wait for the flooder that waits for it") {
  RpcSettings never_lifted = tight;
  never_lifted.stall_warning = 1000h;
  near_and_far(
      [](Testbed& /*bed*/, RpcEnv& owner, RpcEnv& user) {
        Gauge gauge;
        owner.setup_endpoint<Ponger>({"ponger"});
        const auto pinger = user.setup_endpoint<Pinger>(
            {"pinger"}, gauge, user.endpoint_ref<Ponger>("ponger", *owner.address()));
        until([&] { return pinger.ask(Count{}).get() == 10 * window; });
      },
      never_lifted);
}

TEST_CASE("a queue at its bound refuses more, also on the control lane") {
  in_simulations([](Testbed& bed) {
    const RpcSettings bounded{.credit_bytes = 1024, .max_queued_bytes = 4096};
    RpcEnv& server = bed.server("server", bounded);
    const auto far = serve(bed, server, bed.client("client", bounded), {"recorder", Lane::control});
    const auto near = server.endpoint_ref<Recorder>("recorder", Lane::control);
    for (const auto& ref : {near, far}) {
      const auto overfill = [&] {
        for (int number = 0; number < 100; ++number) ref.send(Note{std::string(100, 'x')});
      };
      check_error(overfill, ErrorKind::limit, "bound of 4096 bytes");
      bed.simulation->run_for(1s);
      CHECK(ref.ask(Echo{"drained"}).get() == "drained");
    }
  });
}

}  // namespace
}  // namespace iskra::test
