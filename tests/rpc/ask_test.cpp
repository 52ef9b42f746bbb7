#include "testbed.hpp"

namespace iskra::test {
namespace {

TEST_CASE("RPC-04 sends and asks keep their order, also those queued while connecting") {
  near_and_far([](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
    owner.setup_endpoint<Recorder>({"recorder"}, bed.journal);
    const auto ref = user.endpoint_ref<Recorder>("recorder", *owner.address());
    Random random(4);
    Lines sent;
    std::vector<std::pair<std::string, Future<std::string>>> asks;
    for (int number = 0; number < 300; ++number) {
      const std::string& text = sent.emplace_back(concat(number) + std::string(random.below(4) * 700, '.'));
      if (random.chance(0.2)) {
        asks.emplace_back(text, ref.ask(Echo{text}));
      } else {
        ref.send(Note{text});
      }
    }
    CHECK(bed.journal.first(sent.size()) == sent);
    for (auto& [text, reply] : asks) CHECK(reply.get() == text);
  });
}

struct Fail {
  enum class How : std::uint8_t { throws, refuses, throws_a_number, forgets, fails_later } how{};
};

struct Large {
  std::size_t bytes = 0;
};

struct Failing : RpcEndpoint {
  using Messages = iskra::Messages<Fail, Large, Note>;
  explicit Failing(Journal& /*unused*/) {}

  Future<int> receive_and_reply(Fail fail) {
    if (fail.how == Fail::How::throws) throw std::out_of_range("no such row");
    if (fail.how == Fail::How::refuses) throw Error(ErrorKind::refused, "not today");
    if (fail.how == Fail::How::throws_a_number) throw 42;
    if (fail.how == Fail::How::forgets) return Promise<int>().future();
    return failed_future<int>(std::runtime_error(std::string(100'000, 'x')));
  }

  std::string receive_and_reply(Large large) { return std::string(large.bytes, 'x'); }
  void receive(const Note& /*note*/) {}
};

TEST_CASE("RPC-06 an asker hears at once that the handler threw, refused, or has no case") {
  near_and_far(
      [](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
        const auto ref = serve<Failing>(bed, owner, user, {"failing"});
        const auto ask = [&](Fail::How how) { return [=] { ref.ask(Fail{how}, 1000h).get(); }; };
        check_error(ask(Fail::How::throws), ErrorKind::handler_failed,
                    "Fail to 'failing' failed: no such row");
        check_error(ask(Fail::How::refuses), ErrorKind::refused, "not today");
        check_error(ask(Fail::How::throws_a_number), ErrorKind::handler_failed, "'failing'");
        check_error(ask(Fail::How::forgets), ErrorKind::stopped, "'failing'");
        check_error(ask(Fail::How::fails_later), ErrorKind::handler_failed, "xxx");

        const auto mistaken = user.endpoint_ref<Recorder>("failing", *owner.address());
        check_error([&] { mistaken.ask(Echo{}, 1000h).get(); }, ErrorKind::refused, "does not accept");
        const auto one_way = user.endpoint_ref<Recorder>("failing", *owner.address());
        one_way.send(Release{});
        until([&] { return owner.undeliverable_messages() == 1; });
        check_error([&] { user.lookup<Recorder>("failing", *owner.address()).get(); }, ErrorKind::refused,
                    "3 of the 4");
      },
      {.max_message_bytes = 4096});
}

TEST_CASE("a message or reply over the limit is refused by name, and the connection lives on") {
  on_both_transports([](Testbed& bed) {
    const RpcSettings small{.max_message_bytes = 4096};
    const auto ref = serve<Failing>(bed, bed.server("server", small), bed.client("client", small));
    check_error([&] { ref.send(Note{std::string(5000, 'x')}); }, ErrorKind::limit,
                "spark.rpc.message.maxSize");
    check_error([&] { ref.ask(Large{4095}).get(); }, ErrorKind::limit, "spark.rpc.message.maxSize");
    CHECK(ref.ask(Large{4094}).get().size() == 4094);
  });
}

TEST_CASE("RPC-07 an ask times out naming its key, and the late reply is dropped") {
  near_and_far([](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
    const auto ref = serve(bed, owner, user);
    Future<int> patient = ref.ask(Defer{});
    check_error(
        [&] {
          ref.ask(Defer{}, RpcTimeout{20ms, "spark.my.timeout"}).get();
        },
        ErrorKind::timeout, "20 ms, the limit that spark.my.timeout sets");
    ref.send(Release{5});
    CHECK(patient.get() == 5);
    CHECK(ref.ask(Echo{"next"}).get() == "next");
  });
  in_simulations([](Testbed& bed) {
    const auto ref = serve(bed, bed.server(), bed.client());
    const Instant start = bed.simulation->now();
    check_error([&] { ref.ask(Defer{}).get(); }, ErrorKind::timeout, "spark.rpc.askTimeout");
    CHECK(bed.simulation->now() - start == 120s);
  });
}

TEST_CASE("RPC-08 a stopped or unknown endpoint is named in an error that waits for no timeout") {
  near_and_far(
      [](Testbed& bed, RpcEnv& owner, RpcEnv& user) {
        check_error([&] { user.lookup<Recorder>("nobody", *owner.address()).get(); }, ErrorKind::not_found,
                    "'nobody'");
        const auto unknown = user.endpoint_ref<Recorder>("nobody", *owner.address());
        check_error([&] { unknown.ask(Echo{}).get(); }, ErrorKind::not_found, "'nobody'");

        const auto ref = serve(bed, owner, user, {"mortal"});
        Future<int> unanswered = ref.ask(Defer{});
        bed.journal.await("deferred");
        owner.stop(ref).get();
        check_error([&] { unanswered.get(); }, ErrorKind::stopped, "'mortal'");
        check_error([&] { ref.ask(Echo{}).get(); }, ErrorKind::not_found, "'mortal'");
      },
      {.ask_timeout = {Duration::max(), "never"}});
}

struct Listening {
  using Messages = iskra::Messages<Note, Echo>;
};

struct Introduce {
  RpcEndpointRef<Listening> guest;
};

/// Asks the guest, and replies with the answer.
struct Host : RpcEndpoint {
  using Messages = iskra::Messages<Introduce>;
  explicit Host(Journal& /*unused*/) {}

  Future<std::string> receive_and_reply(const Introduce& introduce) {
    Promise<std::string> promise;
    Future<std::string> reply = promise.future();
    when_ready(introduce.guest.ask(Echo{concat(name(), " of ", env().self().name, " for ", sender().name)}),
               [promise = std::move(promise)](Future<std::string> answer) mutable {
                 promise.set_from([&] { return answer.get(); });
               });
    return reply;
  }
};

static_assert(std::is_trivially_copyable_v<RpcEndpointRef<Recorder>>);
static_assert(std::is_convertible_v<RpcEndpointRef<Recorder>, RpcEndpointRef<Listening>>);
static_assert(!std::is_convertible_v<RpcEndpointRef<Listening>, RpcEndpointRef<Recorder>>);

TEST_CASE("RPC-13 a reference in a message works, even if its owner listens on no port") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& client = bed.client();
    const auto host = serve<Host>(bed, bed.server(), client, {"host"});
    for (const Lane lane : {Lane::control, Lane::user, Lane::bulk}) {
      const auto guest = client.setup_endpoint<Recorder>({std::string(lane_name(lane)), lane}, bed.journal);
      CHECK(host.ask(Introduce{guest}).get() == "host of server for client");
    }
  });
}

TEST_CASE("RPC-13 a reference works for a third party that has never met its owner") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& client = bed.client();
    const auto host = serve<Host>(bed, bed.server(), client, {"host"});
    const auto guest = serve(bed, bed.server("third"), client);
    CHECK(host.ask(Introduce{guest}).get() == "host of server for client");

    const auto hidden = bed.client("portless").setup_endpoint<Recorder>({"hidden"}, bed.journal);
    check_error([&] { host.ask(Introduce{hidden}).get(); }, ErrorKind::unreachable, "listens on no port");
  });
}

TEST_CASE("a task sends through its own environment with a reference that it captured as bytes") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& driver = bed.server("driver");
    RpcEnv& executor = bed.client("executor");
    driver.setup_endpoint<Watcher>({"watcher"}, bed.journal);
    const auto board = driver.setup_endpoint<Recorder>({"board"}, bed.journal);
    const auto task = [&executor, board] {
      RpcSender sender(executor);
      board.send(Note{"from the task"});
      sender.flush();
    };
    executor.node().start_thread("task", task).get();
    // The flush has put the task's message in the inbox, so a local one cannot overtake it.
    board.ask(Echo{"after the task"}).get();
    Lines lines = bed.journal.first(3);
    CHECK(std::erase(lines, "watcher connected executor@none") == 1);
    CHECK(lines == Lines{"from the task", "after the task"});
  });
}

TEST_CASE("a task's flush fails if its messages may have been lost") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& executor = bed.client("executor");
    const auto ref = executor.endpoint_ref<Recorder>("board", bed.vacant_address());
    const auto task = [&] {
      RpcSender sender(executor);
      ref.send(Note{});
      sender.flush();
    };
    check_error([&] { executor.node().start_thread("task", task).get(); }, ErrorKind::unreachable, "'board'");
  });
}

struct Blob {
  Bytes bytes;
};

struct Mirror : RpcEndpoint {
  using Messages = iskra::Messages<Blob>;
  explicit Mirror(Journal& /*unused*/) {}
  Bytes receive_and_reply(Blob blob) { return std::move(blob.bytes); }
};

TEST_CASE("messages of many sizes come back whole on the bulk lane") {
  on_both_transports([](Testbed& bed) {
    const auto mirror = serve<Mirror>(bed, bed.server(), bed.client(), {"mirror", Lane::bulk});
    std::string pattern(251, '\0');
    for (std::size_t index = 0; index < pattern.size(); ++index) pattern[index] = static_cast<char>(index);
    while (pattern.size() < std::size_t{12} << 20) pattern += std::string(pattern);
    const Bytes all(std::move(pattern));
    std::vector<std::pair<Bytes, Future<Bytes>>> asks;
    for (const std::size_t size :
         {0U, 1U, 4095U, 4096U, 16384U, 70'000U, bed.simulation ? 1U << 20 : 12U << 20, 3U}) {
      asks.emplace_back(all.slice(0, size), mirror.ask(Blob{all.slice(0, size)}));
    }
    for (auto& [sent, reply] : asks) CHECK((reply.get() == sent));
  });
}

}  // namespace
}  // namespace iskra::test
