#include "raw_peer.hpp"
#include "testbed.hpp"

#include <iskra/rpc/service.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <filesystem>

namespace iskra::test {
namespace {

TEST_CASE("RPC-10 every endpoint hears a peer connect and disconnect, with its address if it has one") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    server.setup_endpoint<Watcher>({"first", Lane::control}, bed.journal);
    server.setup_endpoint<Watcher>({"second", Lane::user}, bed.journal);
    for (RpcEnv* peer : {&bed.client("portless"), &bed.server("listening")}) {
      const std::string who =
          concat(peer->self().name, '@', peer->address() ? peer->address()->to_string() : "none");
      peer->lookup<Watcher>("first", *server.address()).get();
      peer->shut_down().get();
      for (const char* event :
           {"first connected ", "second connected ", "first disconnected ", "second disconnected "}) {
        bed.journal.await(event + who);
      }
    }
    CHECK(bed.journal.lines().size() == 8);
  });
}

TEST_CASE("RPC-10 a link that breaks is an error and then a disconnection, after its messages") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    RpcEnv& client = bed.server("client");
    serve<Watcher>(bed, server, client, {"watcher", Lane::control}).ask(Echo{"message"}).get();
    client.disconnect(server.self().id);
    const std::string who = "client@" + client.address()->to_string();
    const Lines lines = bed.journal.first(4);
    CHECK(lines[0] == "watcher connected " + who);
    CHECK(lines[1] == "message");
    CHECK(lines[2].starts_with("watcher error " + who));
    CHECK(lines[3] == "watcher disconnected " + who);
  });
}

TEST_CASE(
    "RPC-11 an unreachable peer fails the asks and loses the messages, and the next send dials afresh") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& client = bed.client();
    Journal hooks;
    const auto watcher = client.setup_endpoint<Watcher>({"watcher"}, hooks);
    const RpcAddress address = bed.vacant_address();
    const auto ref = client.endpoint_ref<Recorder>("recorder", address, Lane::control);
    Future<std::string> first = ref.ask(Echo{"lost"});
    ref.send(Note{"lost"});
    Future<std::string> second = ref.ask(Echo{"lost"});
    check_error([&] { first.get(); }, ErrorKind::unreachable, address.to_string());
    check_error([&] { second.get(); }, ErrorKind::unreachable, "Connection refused");
    until([&] { return client.undeliverable_messages() == 1; });
    hooks.await("watcher error @" + address.to_string());
    client.stop(watcher).get();

    bed.server("server", {.listen = ListenSettings{.port = address.port}})
        .setup_endpoint<Recorder>({"recorder", Lane::control}, bed.journal);
    ref.ask(Echo{"found"}).get();
    CHECK(bed.journal.lines() == Lines{"found"});
  });
}

TEST_CASE("RPC-11 asks in flight fail when their connection ends") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    RpcEnv& client = bed.client();
    const auto ref = serve(bed, server, client, {"recorder", Lane::control});
    Future<int> reply = ref.ask(Defer{}, 1000h);
    bed.journal.await("deferred");
    server.disconnect(client.self().id);
    check_error([&] { reply.get(); }, ErrorKind::unreachable, "the connection to server at");
    CHECK(ref.ask(Echo{"again"}).get() == "again");
  });
}

TEST_CASE("RPC-12 asks that wait in an outbox or for a reply fail when the environment stops") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    RpcEnv& client = bed.client();
    Future<int> asked = serve(bed, server, client).ask(Defer{});
    bed.journal.await("deferred");

    // A peer that never finishes the handshake keeps the asks in the outbox.
    const PlainSocket silent;
    RpcAddress address{"127.0.0.1", silent.reserve()};
    REQUIRE(::listen(silent.descriptor(), 1) == 0);
    if (bed.network) {
      address = *bed.server("silent").address();
      bed.network->partition("client", "silent");
    }
    const auto ref = client.endpoint_ref<Recorder>("recorder", address);
    std::array queued{ref.ask(Echo{}), ref.ask(Echo{})};

    client.shut_down().get();
    for (auto& reply : queued) check_error([&] { reply.get(); }, ErrorKind::stopped, "shut down");
    check_error([&] { asked.get(); }, ErrorKind::stopped, "shut down");
    check_error([&] { ref.ask(Echo{}).get(); }, ErrorKind::stopped, "shut down");
  });
}

TEST_CASE("what was sent before a shutdown is still written, even if it has yet to be dialled for") {
  in_simulations([](Testbed& bed) {
    RpcEnv& server = bed.server();
    RpcEnv& client = bed.client();
    server.setup_endpoint<Recorder>({"recorder"}, bed.journal);
    client.endpoint_ref<Recorder>("recorder", *server.address()).send(Note{"last words"});
    client.shut_down().get();
    bed.journal.await("last words");
    CHECK(bed.simulation->now() < Instant(1s));
  });
}

TEST_CASE("RPC-15 a port that is taken gives way to another, which is reported") {
  on_both_transports([](Testbed& bed) {
    const std::uint16_t taken = bed.server("first").address()->port;
    RpcEnv& second = bed.server("second", {.listen = ListenSettings{.port = taken, .port_retries = 200}});
    CHECK(second.address()->port > taken);
    CHECK(serve(bed, second, bed.client()).ask(Echo{"found"}).get() == "found");
    check_error([&] { bed.server("third", {.listen = ListenSettings{.port = taken, .port_retries = 0}}); },
                ErrorKind::io, "Address already in use");
  });
}

TEST_CASE("a reference stays valid when its environment restarts at the same address") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& client = bed.client();
    const RpcSettings fixed{.listen = ListenSettings{.port = bed.vacant_address().port, .port_retries = 0}};
    RpcEnv& server = bed.server("server", fixed);
    const auto ref = serve(bed, server, client);
    ref.ask(Echo{"first life"}).get();
    server.shut_down().get();
    bed.server("server", fixed).setup_endpoint<Recorder>({"recorder"}, bed.journal);
    CHECK(ref.ask(Echo{"second life"}).get() == "second life");
  });
}

TEST_CASE("an environment binds one address and advertises another, and serves IPv6") {
  Testbed bed;
  RpcEnv& client = bed.client();
  RpcEnv& named = bed.server("named", {.listen = ListenSettings{.advertised_host = "localhost"}});
  CHECK(named.address()->host == "localhost");
  CHECK(serve(bed, named, client).ask(Echo{"by name"}).get() == "by name");
  const auto alias = client.endpoint_ref<Recorder>("recorder", {"127.0.0.1", named.address()->port});
  CHECK(alias.ask(Echo{"by number"}).get() == "by number");

  try {
    RpcEnv& six = bed.server("six", {.listen = ListenSettings{.bind_host = "::1"}});
    CHECK(six.address()->to_string().starts_with("[::1]:"));
    CHECK(serve(bed, six, client).ask(Echo{"over IPv6"}).get() == "over IPv6");
  } catch (const Error& error) {
    REQUIRE(error.kind() == ErrorKind::io);
    MESSAGE("this machine has no IPv6 loopback: ", std::string(error.what()));
  }
}

TEST_CASE("addresses parse and print, and bad ones say what is wrong") {
  for (const char* text : {"host:1", "10.0.0.1:65535", "[::1]:7077"})
    CHECK(RpcAddress::parse(text).to_string() == text);
  CHECK(RpcAddress::parse("[fe80::1]:80") == RpcAddress{"fe80::1", 80});
  for (const char* text :
       {"", "host", "host:", ":80", "host:0", "host:65536", "host:8x", "::1:80", "[::1]", "a b:1"}) {
    check_error([&] { RpcAddress::parse(text); }, ErrorKind::invalid_argument, text);
  }
}

/// This process's open sockets.
std::vector<int> sockets() {
  std::vector<int> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed_since;
    if (entry.is_socket(closed_since)) found.push_back(std::stoi(entry.path().filename()));
  }
  return found;
}

TEST_CASE("no socket is opened until one is needed, none reaches a child process, and none is left") {
  const std::vector<int> inherited = sockets();
  {
    Testbed bed;
    RpcEnv& client = bed.client();
    client.setup_endpoint<Recorder>({"local"}, bed.journal).ask(Echo{}).get();
    CHECK(sockets() == inherited);

    serve(bed, bed.server(), client).ask(Echo{}).get();
    // The port, and both ends of a control and a user connection.
    CHECK(sockets().size() == inherited.size() + 5);
    for (const int socket : sockets()) {
      if (std::count(inherited.begin(), inherited.end(), socket) == 0)
        CHECK(::fcntl(socket, F_GETFD) == FD_CLOEXEC);
    }
  }
  CHECK(sockets() == inherited);
}

TEST_CASE("a connection to a vanished host ends in two minutes, also with data on its way") {
  Testbed bed;
  serve(bed, bed.server(), bed.client()).ask(Echo{}).get();
  const auto is_bounded = [](int socket) {
    int milliseconds = 0;
    socklen_t length = sizeof milliseconds;
    ::getsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, &length);
    return milliseconds == 120'000;
  };
  CHECK(std::ranges::count_if(sockets(), is_bounded) == 4);
}

void check_refusal(const RpcSettings& ours, const RpcSettings& theirs, const std::string& reason) {
  on_both_transports([&](Testbed& bed) {
    RpcEnv& server = bed.server("server", theirs);
    server.setup_endpoint<Watcher>({"watcher"}, bed.journal);
    const auto ref = bed.client("client", ours).endpoint_ref<Recorder>("watcher", *server.address());
    check_error([&] { ref.ask(Echo{"let me in"}).get(); }, ErrorKind::refused, reason);
    server.shut_down().get();
    CHECK(bed.journal.lines().empty());
  });
}

TEST_CASE("a peer with another key or of another build is refused, and learns why") {
  check_refusal({.key = generate_key()}, {}, "its key differs");
  check_refusal({.build_id = "older"}, {}, concat("runs another build (", this_build_id(), ", not older)"));
  CHECK(this_build_id().size() >= 16);
}

TEST_CASE("a network without a proper key is an error") {
  Testbed bed;
  check_error([&] { bed.server("server", {.key = "short"}); }, ErrorKind::invalid_argument,
              "at least 16 bytes");
  const auto ref = bed.client("client", {.key = "short"}).endpoint_ref<Recorder>("any", bed.vacant_address());
  check_error([&] { ref.ask(Echo{}).get(); }, ErrorKind::invalid_argument, "at least 16 bytes");
}

/// Echo as another program might spell it.
template <int Version, class Result = std::string>
struct Say {
  static constexpr std::string_view type_name = "test.Echo";
  static constexpr int type_version = Version;
  using Reply = Result;
  std::string words;
};

template <class... Ms>
struct Service {
  using Messages = iskra::Messages<Ms...>;
};

template <class... Ms>
RpcSettings service(const std::string& build_id) {
  return {.build_id = build_id, .service_messages = declare_messages<Service<Ms...>>()};
}

TEST_CASE("services of different builds talk if their declared messages agree, and say which does not") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server("server", service<Note, Echo>("one"));
    server.setup_endpoint<Recorder>({"echo"}, bed.journal);
    RpcEnv& client = bed.client("client", service<Say<1>>("another"));
    const auto ref = client.lookup<Service<Say<1>>>("echo@" + server.address()->to_string()).get();
    CHECK(ref.ask(Say<1>{"hello"}).get() == "hello");

    using Undeclared = Say<1, int>;
    const auto wrong = client.endpoint_ref<Service<Undeclared>>("echo", *server.address());
    check_error([&] { wrong.ask(Undeclared{}).get(); }, ErrorKind::refused, "the reply is not the int");
  });
  check_refusal(service<Say<2>>(""), service<Echo>(""), "'test.Echo' with another version");
  check_refusal(service<Say<1, int>>(""), service<Echo>(""), "'test.Echo' with another reply");
  check_refusal({}, service<Echo>(""), "is a service");
}

TEST_CASE("a bad frame closes its own connection, and nothing behind it is delivered") {
  on_both_transports([](Testbed& bed) {
    RpcEnv& server = bed.server();
    const auto ref = serve<Watcher>(bed, server, bed.client(), {"watcher", Lane::control});
    const std::string hello = wire::hello_frame(this_build_id());
    const auto note = [&](const char* text) {
      return wire::message_frame<Note>(ref, wire::encoded(Note{text}));
    };
    const auto connect = [&] {
      Node& node = bed.add_node("raw");
      return std::make_unique<RawPeer>(node, bed.transport(node), *server.address(), test_key);
    };

    const auto good = connect();
    const std::string whole = note("truncated");
    good->write(hello + wire::lookup_frame("nobody", {}, 1));
    until([&] {
      return !good->is_closed() && good->received.find("has no endpoint 'nobody'") != std::string::npos;
    });
    good->write(note("well formed") + whole.substr(0, whole.size() - 1));
    bed.journal.await("well formed");
    good->close();
    bed.journal.await("watcher disconnected raw");

    const std::map<std::string, std::string> openings{
        {"no hello", ""},
        {"another build", wire::hello_frame("other")},
        {"another version", wire::hello_frame(this_build_id(), 2)},
        {"a huge hello", wire::encoded(std::uint32_t{1} << 20, wire::hello)},
        {"a second hello", hello + hello},
        {"an oversized frame", hello + wire::encoded(std::uint32_t{200} << 20, wire::messages)},
        {"an unknown kind", hello + wire::frame(99, "")},
        {"an empty frame", hello + wire::frame(wire::messages, "")},
        {"a short reply", hello + wire::frame(wire::reply, "x")},
        {"bad credit", hello + wire::frame(wire::credit, "\x7f")},
        {"a bad message", hello + wire::message_frame<Note>(ref, "\x7f")},
    };
    for (const auto& opening : openings) {
      INFO(opening.first);
      const auto bad = connect();
      bad->write(opening.second + note("smuggled"));
      until([&] { return bad->is_closed(); });
      CHECK(ref.ask(Echo{"still here"}).get() == "still here");
    }
    CHECK_FALSE(bed.journal.has("smuggled"));
    CHECK_FALSE(bed.journal.has("truncated"));
    CHECK_FALSE(bed.journal.has("disconnected client"));
  });
}

TEST_CASE("a peer that speaks no TLS, or stays silent, is closed") {
  Testbed bed;
  const PlainSocket chatty;
  chatty.connect(bed.server("patient", {.handshake_timeout = 1000h}).address()->port);
  const std::string hello = wire::hello_frame(this_build_id());
  REQUIRE(::send(chatty.descriptor(), hello.data(), hello.size(), MSG_NOSIGNAL) > 0);
  until([&] { return chatty.is_closed(); });

  const PlainSocket silent;
  silent.connect(bed.server("hasty", {.handshake_timeout = 20ms}).address()->port);
  until([&] { return silent.is_closed(); });
}

TEST_CASE("a peer with the key that sends no hello is closed") {
  in_simulations([](Testbed& bed) {
    Node& node = bed.add_node("raw");
    RawPeer silent(node, bed.transport(node), *bed.server().address(), test_key);
    bed.simulation->run_for(29s);
    CHECK_FALSE(silent.is_closed());
    bed.simulation->run_for(2s);
    CHECK(silent.is_closed());
  });
}

TEST_CASE("idle handshakes are bounded in number, and make way for a real peer") {
  Testbed bed;
  RpcEnv& server = bed.server("server", {.handshake_timeout = 1000h, .max_handshakes = 2});
  const std::array<PlainSocket, 2> idle;
  for (const PlainSocket& socket : idle) socket.connect(server.address()->port);
  CHECK(serve(bed, server, bed.client(), {"recorder", Lane::control}).ask(Echo{"in"}).get() == "in");
  until([&] { return idle[0].is_closed(); });
  CHECK_FALSE(idle[1].is_closed());
}

}  // namespace
}  // namespace iskra::test
