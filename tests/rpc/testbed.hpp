#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/simulated_network.hpp>

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace iskra::test {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

inline const std::string test_key = "a key that only these tests use";

/// Waits in real or virtual time. The limit only keeps a broken test from hanging.
inline void until(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 60'000 && !condition(); ++tries) this_thread::sleep_for(1ms);
  REQUIRE(condition());
}

/// Checks the kind and a part of the text of the Error that `action` throws.
inline void check_error(const std::function<void()>& action, ErrorKind kind, const std::string& part) {
  std::optional<Error> thrown;
  try {
    action();
  } catch (const Error& error) {
    thrown = error;
  }
  REQUIRE_MESSAGE(thrown.has_value(), "expected an error with: ", part);
  const std::string text = thrown->what();
  CHECK_MESSAGE(thrown->kind() == kind, text);
  CHECK_MESSAGE(text.find(part) != std::string::npos, text);
}

/// What endpoints did, for the test's thread to read.
class Journal {
 public:
  void add(std::string line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(std::move(line));
  }

  Lines lines() const {
    const std::lock_guard lock(mutex_);
    return lines_;
  }

  Lines first(std::size_t count) const {
    until([&] { return lines().size() >= count; });
    Lines all = lines();
    all.resize(count);
    return all;
  }

  bool has(const std::string& part) const {
    const Lines all = lines();
    return std::any_of(all.begin(), all.end(),
                       [&](const auto& line) { return line.find(part) != line.npos; });
  }

  void await(const std::string& part) const {
    INFO(part);
    until([&] { return has(part); });
  }

 private:
  mutable std::mutex mutex_;
  Lines lines_;
};

/// A plain TCP socket on the loopback interface.
class PlainSocket {
 public:
  PlainSocket() : descriptor_(::socket(AF_INET, SOCK_STREAM, 0)) {}
  PlainSocket(const PlainSocket&) = delete;
  PlainSocket& operator=(const PlainSocket&) = delete;
  ~PlainSocket() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

  /// Keeps a port from other programs. It refuses connections until someone listens there.
  std::uint16_t reserve() const {
    const int yes = 1;
    ::setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    REQUIRE(::bind(descriptor_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    ::getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
  }

  void connect(std::uint16_t port) const {
    const sockaddr_in address = loopback(port);
    REQUIRE(::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }

  bool is_closed() const {
    char byte = 0;
    ssize_t size = 0;
    do {
      size = ::recv(descriptor_, &byte, 1, MSG_DONTWAIT);
    } while (size > 0);
    return size == 0 || errno != EAGAIN;
  }

 private:
  static sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }

  int descriptor_;
};

/// Environments on one host: on threads and loopback sockets, or in a simulation if there is a seed.
class Testbed {
 public:
  explicit Testbed(std::optional<std::uint64_t> seed = std::nullopt) {
    if (!seed) return;
    simulation.emplace(*seed);
    network.emplace(*simulation, *seed);
    simulation->capture_log(LogLevel::warning,
                            [this](LogLevel, std::string_view line) { log.add(std::string(line)); });
  }

  ~Testbed() {
    while (!envs_.empty()) envs_.pop_back();
  }

  Node& add_node(const std::string& name) {
    return *nodes_.emplace_back(simulation ? simulation->add_node(name) : make_threaded_node(name));
  }

  std::unique_ptr<Transport> transport(Node& node) {
    return network ? network->attach(static_cast<SeededNode&>(node), "127.0.0.1") : make_tcp_transport(node);
  }

  /// Listens on no port.
  RpcEnv& client(const std::string& name = "client", RpcSettings settings = {}) {
    if (settings.key.empty()) settings.key = test_key;
    Node& node = add_node(name);
    return *envs_.emplace_back(std::make_unique<RpcEnv>(node, transport(node), std::move(settings)));
  }

  RpcEnv& server(const std::string& name = "server", RpcSettings settings = {}) {
    if (!settings.listen) settings.listen.emplace();
    return client(name, std::move(settings));
  }

  /// Nothing listens there until a server of this testbed does.
  RpcAddress vacant_address() {
    return {"127.0.0.1",
            simulation ? std::uint16_t{7077} : reserved_.emplace_back(new PlainSocket)->reserve()};
  }

  static void crash(RpcEnv& env) { static_cast<SeededNode&>(env.node()).crash(); }

  Journal journal;
  Journal log;  ///< A simulation's warnings.
  std::optional<SeededLoop> simulation;
  std::optional<SimulatedNetwork> network;

 private:
  std::vector<std::unique_ptr<PlainSocket>> reserved_;
  std::vector<std::shared_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<RpcEnv>> envs_;
};

inline void in_simulations(const std::function<void(Testbed&)>& body, std::uint64_t seeds = 5) {
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Testbed bed(seed);
    body(bed);
  }
}

inline void on_both_transports(const std::function<void(Testbed&)>& body) {
  in_simulations(body);
  INFO("on sockets");
  Testbed bed;
  body(bed);
}

/// Runs `body(bed, owner, user)` with one environment as both, and then with two.
inline void near_and_far(const std::function<void(Testbed&, RpcEnv&, RpcEnv&)>& body,
                         const RpcSettings& settings = {}) {
  on_both_transports([&](Testbed& bed) {
    INFO("local");
    RpcEnv& env = bed.server("server", settings);
    body(bed, env, env);
  });
  on_both_transports([&](Testbed& bed) {
    INFO("remote");
    RpcEnv& owner = bed.server("server", settings);
    body(bed, owner, bed.client("client", settings));
  });
}

struct Note {
  static constexpr std::string_view type_name = "test.Note";
  static constexpr int type_version = 1;
  std::string text;
};

struct Echo {
  static constexpr std::string_view type_name = "test.Echo";
  static constexpr int type_version = 1;
  using Reply = std::string;
  std::string text;
};

/// Its reply waits for a Release.
struct Defer {
  using Reply = int;
};

struct Release {
  int value = 0;
};

/// Writes what happens to it into a journal.
class Recorder : public RpcEndpoint {
 public:
  using Messages = iskra::Messages<Note, Echo, Defer, Release>;

  explicit Recorder(Journal& journal) : journal_(journal) {}

  void receive(const Note& note) { journal_.add(note.text); }

  std::string receive_and_reply(Echo echo) {
    journal_.add(echo.text);
    return std::move(echo.text);
  }

  Future<int> receive_and_reply(Defer) {
    journal_.add("deferred");
    return deferred_.emplace_back().future();
  }

  void receive(Release release) {
    for (Promise<int>& promise : std::exchange(deferred_, {})) promise.set_value(release.value);
  }

 protected:
  Journal& journal_;

 private:
  std::vector<Promise<int>> deferred_;
};

/// Records the network hooks too, each after its own name.
struct Watcher : Recorder {
  using Recorder::Recorder;

  void on_connected(const RpcPeer& peer) override { record("connected", peer); }
  void on_disconnected(const RpcPeer& peer) override { record("disconnected", peer); }
  void on_network_error(const RpcPeer& peer, const Error& error) override {
    record("error", peer, error.what());
  }

  void record(std::string_view event, const RpcPeer& peer, std::string_view detail = {}) {
    journal_.add(concat(name(), ' ', event, ' ', peer.name, '@',
                        peer.address ? peer.address->to_string() : "none", detail.empty() ? "" : ": ",
                        detail));
  }
};

/// Sets an E up in `owner`, and returns the reference that `user` gets by looking it up.
template <class E = Recorder>
RpcEndpointRef<E> serve(Testbed& bed, RpcEnv& owner, RpcEnv& user,
                        const EndpointOptions& options = {"recorder"}) {
  owner.setup_endpoint<E>(options, bed.journal);
  return user.lookup<E>(options.name, *owner.address()).get();
}

}  // namespace iskra::test
