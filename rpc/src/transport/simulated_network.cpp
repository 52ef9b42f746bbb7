#include <iskra/rpc/simulated_network.hpp>

#include <iskra/base/text.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace iskra {
namespace detail {
namespace {

// What a writer may have unread before it must wait, as with a socket's buffers.
constexpr std::size_t window_bytes = std::size_t{256} << 10;
constexpr double chance_of_short_write = 0.05;
constexpr std::uint16_t first_free_port = 40000;

/// From one node to another, by their numbers.
using Way = std::pair<int, int>;

/// What a test has done to a way.
struct Path {
  bool is_blocked = false;
  std::optional<SimulatedNetwork::Delay> delay;
  std::vector<UniqueFunction<void()>> held;
};

/// One direction of a connection.
struct Pipe {
  Way way;
  Instant last_arrival{};
  std::size_t unread_bytes = 0;  ///< Arrived or on their way.
  bool has_ended = false;
  bool is_reset = false;
  bool writer_is_gone = false;
  bool reader_is_gone = false;
  bool reader_waits = false;
  bool writer_waits = false;
  std::size_t read_bytes = 0;
  std::string arrived;
  UniqueFunction<void()> readable;
  UniqueFunction<void()> writable;

  void wake_reader() {
    if (std::exchange(reader_waits, false) && readable) readable();
  }

  void wake_writer() {
    if (std::exchange(writer_waits, false) && writable) writable();
  }

  void reset() {
    is_reset = true;
    wake_reader();
    wake_writer();
  }
};

class SimulatedConnection;

/// One life of a node, as the network sees it.
struct Station {
  SeededNode* node = nullptr;  ///< Null once it has crashed or stopped.
  std::string name;
  int number = 0;
  std::string host;
  std::string key;
  std::uint16_t port = 0;
  Transport::Accept accept;
  std::map<std::uint64_t, SimulatedConnection*> connections;
};

}  // namespace

class Network {
 public:
  Network(SeededLoop& simulation, std::uint64_t seed) : loop(&simulation.loop()), random(seed) {}

  int number_of(const std::string& node) {
    return numbers.try_emplace(node, static_cast<int>(numbers.size())).first->second;
  }

  Path& path(const std::string& from, const std::string& to) {
    return paths[{number_of(from), number_of(to)}];
  }

  Path* find_path(Way way) {
    const auto found = paths.find(way);
    return found == paths.end() ? nullptr : &found->second;
  }

  /// Runs `arrive` at the other end of `way`, no earlier than `not_before`. Returns when that is due.
  template <class Arrive>
  Instant travel(Way way, Instant not_before, Arrive arrive) {
    if (!loop) return not_before;
    const Path* slowed = find_path(way);
    const SimulatedNetwork::Delay range = slowed != nullptr ? slowed->delay.value_or(delay) : delay;
    const auto spread = static_cast<std::uint64_t>((range.longest - range.shortest).count());
    const Instant now = loop->now();
    const Instant due = std::max(
        not_before, now + range.shortest + Duration(static_cast<Duration::rep>(random.below(spread + 1))));
    auto deliver = [this, alive = std::weak_ptr(lifetime), way, arrive = std::move(arrive)]() mutable {
      if (alive.expired()) return;
      Path* found = find_path(way);
      found != nullptr && found->is_blocked ? found->held.push_back(std::move(arrive)) : arrive();
    };
    loop->after(due - now, std::move(deliver)).detach();
    return due;
  }

  static void unblock(Path& way) {
    way.is_blocked = false;
    for (const auto& arrive : std::exchange(way.held, {})) arrive();
  }

  Loop* loop;  ///< Null once the SimulatedNetwork is gone.
  std::shared_ptr<bool> lifetime = std::make_shared<bool>();
  Random random;
  SimulatedNetwork::Delay delay;
  std::unordered_map<std::string, int> numbers;
  std::map<Way, Path> paths;  ///< Few, though a thousand nodes have a million ways.
  std::map<std::pair<std::string, std::uint16_t>, std::shared_ptr<Station>> listeners;
  std::map<std::string, std::shared_ptr<Station>> stations;  ///< The latest life of each node.
  std::vector<std::string> hosts;
  std::unordered_map<std::string, std::size_t> host_numbers;  ///< From 1.
  std::uint16_t next_port = first_free_port;
  std::uint64_t last_connection = 0;
};

namespace {

class SimulatedConnection final : public Connection {
 public:
  SimulatedConnection(std::shared_ptr<Network> network, std::shared_ptr<Station> station, std::string remote,
                      std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out)
      : network_(std::move(network)),
        station_(std::move(station)),
        remote_(std::move(remote)),
        in_(std::move(in)),
        out_(std::move(out)),
        id_(++network_->last_connection) {
    station_->connections.emplace(id_, this);
  }

  ~SimulatedConnection() override {
    station_->connections.erase(id_);
    close();
  }

  void watch(UniqueFunction<void()> readable, UniqueFunction<void()> writable) override {
    in_->readable = std::move(readable);
    out_->writable = std::move(writable);
    in_->readable();
  }

  std::size_t read(char* buffer, std::size_t capacity) override {
    if (in_->is_reset || in_->reader_is_gone) throw was_reset();
    const std::size_t size = in_->arrived.copy(buffer, capacity, in_->read_bytes);
    if (size == 0 && in_->has_ended) throw Error(ErrorKind::unreachable, "the peer closed it");
    in_->reader_waits = size == 0;
    in_->read_bytes += size;
    in_->unread_bytes -= size;
    if (in_->read_bytes == in_->arrived.size() || in_->read_bytes > window_bytes) {
      // Into a new string, so that an idle connection holds no memory.
      in_->arrived.substr(std::exchange(in_->read_bytes, 0)).swap(in_->arrived);
    }
    if (size != 0) in_->wake_writer();
    return size;
  }

  std::size_t write(std::string_view bytes) override {
    if (out_->is_reset || out_->writer_is_gone || in_->has_ended) throw was_reset();
    std::size_t size = std::min(bytes.size(), window_bytes - out_->unread_bytes);
    out_->writer_waits = size == 0;
    if (size == 0) return 0;
    if (network_->random.chance(chance_of_short_write)) size = 1 + network_->random.below(size);
    out_->unread_bytes += size;
    send([pipe = out_, piece = std::string(bytes.substr(0, size))]() mutable {
      if (pipe->is_reset || pipe->reader_is_gone) return;
      pipe->arrived.empty() ? pipe->arrived.swap(piece) : void(pipe->arrived += piece);
      pipe->wake_reader();
    });
    return size;
  }

  std::string remote_name() const override { return remote_; }

  /// The end follows the bytes that are on their way.
  void close() {
    if (std::exchange(out_->writer_is_gone, true)) return;
    in_->reader_is_gone = true;
    in_->readable = nullptr;
    out_->writable = nullptr;
    send([pipe = out_] {
      pipe->has_ended = true;
      pipe->wake_reader();
    });
  }

  /// False if it was no longer open.
  bool reset() {
    if (in_->is_reset || out_->writer_is_gone) return false;
    in_->reset();
    out_->reset();
    return true;
  }

  bool leads_to(const std::string& node) const { return remote_ == node; }

 private:
  static Error was_reset() { return {ErrorKind::unreachable, "Connection reset by peer"}; }

  template <class Arrive>
  void send(Arrive arrive) {
    out_->last_arrival = network_->travel(out_->way, out_->last_arrival, std::move(arrive));
  }

  std::shared_ptr<Network> network_;
  std::shared_ptr<Station> station_;
  std::string remote_;
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
  std::uint64_t id_;
};

/// A connection in the making: a request travels to the listener's loop, and the answer back.
struct Dial : std::enable_shared_from_this<Dial> {
  void request(const RpcAddress& address) {
    const auto listener = network->listeners.find({address.host, address.port});
    if (listener != network->listeners.end()) return request(listener->second);
    // A node that is cut off cannot even refuse.
    std::string refuser = address.host;
    for (const auto& [name, station] : network->stations) {
      if (station->host == address.host && station->port == address.port) refuser = name;
    }
    const int number = network->number_of(refuser);
    network->travel({dialler->number, number}, {}, [self = shared_from_this(), number] {
      self->refuse(number, ErrorKind::unreachable, "Connection refused");
    });
  }

  void request(const std::shared_ptr<Station>& listener) {
    network->travel({dialler->number, listener->number}, {}, [self = shared_from_this(), listener] {
      if (!listener->node)
        return self->refuse(listener->number, ErrorKind::unreachable, "Connection refused");
      // If the node crashes before it answers, its loop discards this, and the dialler hears of a reset.
      const std::shared_ptr<void> unanswered(nullptr, [self, listener](void* /*nothing*/) {
        if (!self->is_answered)
          self->refuse(listener->number, ErrorKind::unreachable, "Connection reset by peer");
      });
      loop_of(*listener->node, self->lane).post([self, listener, unanswered] { self->meet(listener); });
    });
  }

  void meet(const std::shared_ptr<Station>& listener) {
    if (!listener->node) return;
    if (listener->key != key)
      return refuse(listener->number, ErrorKind::refused, "its key differs from ours");
    const auto there = std::make_shared<Pipe>();
    const auto back = std::make_shared<Pipe>();
    there->way = {dialler->number, listener->number};
    back->way = {listener->number, dialler->number};
    auto ours = std::make_unique<SimulatedConnection>(network, dialler, listener->name, back, there);
    listener->accept(lane,
                     std::make_unique<SimulatedConnection>(network, listener, dialler->name, there, back));
    answer(listener->number,
           [ours = std::move(ours)](Dial& dial) mutable { dial.promise.set_value(std::move(ours)); });
  }

  void refuse(int refuser, ErrorKind kind, const char* cause) {
    answer(refuser, [kind, cause](Dial& dial) { dial.promise.set_error(Error(kind, cause)); });
  }

  void answer(int from, UniqueFunction<void(Dial&)> finish) {
    is_answered = true;
    network->travel({from, dialler->number}, {},
                    [self = shared_from_this(), finish = std::move(finish)]() mutable {
                      if (!self->dialler->node) return;
                      loop_of(*self->dialler->node, self->lane).post([self, finish = std::move(finish)] {
                        finish(*self);
                      });
                    });
  }

  std::shared_ptr<Network> network;
  std::shared_ptr<Station> dialler;
  std::string key;
  Lane lane{};
  bool is_answered = false;
  Promise<std::unique_ptr<Connection>> promise;
};

void leave(Network& network, Station& station) {
  station.node = nullptr;
  station.accept = nullptr;
  const auto listener = network.listeners.find({station.host, station.port});
  if (listener != network.listeners.end() && listener->second.get() == &station)
    network.listeners.erase(listener);
}

class SimulatedTransport final : public Transport {
 public:
  SimulatedTransport(std::shared_ptr<Network> network, std::shared_ptr<Station> station)
      : network_(std::move(network)), station_(std::move(station)) {}

  ~SimulatedTransport() override { leave(*network_, *station_); }

  RpcAddress listen(const RpcSettings& settings, Accept accept) override {
    const ListenSettings& wanted = *settings.listen;
    const int first = wanted.port != 0 ? wanted.port : network_->next_port++;
    const int last = wanted.port != 0 ? std::min(first + wanted.port_retries, 65535) : 65535;
    for (int port = first; port <= last && station_->node; ++port) {
      const auto number = static_cast<std::uint16_t>(port);
      if (!network_->listeners.emplace(std::pair{station_->host, number}, station_).second) continue;
      station_->port = number;
      station_->key = settings.key;
      station_->accept = std::move(accept);
      return {wanted.advertised_host.empty() ? station_->host : wanted.advertised_host,
              wanted.advertised_port != 0 ? wanted.advertised_port : number};
    }
    throw Error(ErrorKind::io, concat("cannot listen on ", station_->host, " at ports ", first, " to ", last,
                                      " (spark.port.maxRetries): Address already in use"));
  }

  Future<std::unique_ptr<Connection>> connect(const RpcAddress& address, Lane lane,
                                              const RpcSettings& settings) override {
    const auto dial = std::make_shared<Dial>();
    dial->network = network_;
    dial->dialler = station_;
    dial->key = settings.key;
    dial->lane = lane;
    if (station_->node) dial->request(address);
    return dial->promise.future();
  }

  PackedHost pack(const std::string& host) override {
    const std::size_t number =
        network_->host_numbers.try_emplace(host, network_->hosts.size() + 1).first->second;
    if (number > network_->hosts.size()) network_->hosts.push_back(host);
    PackedHost packed{};
    std::memcpy(packed.data(), &number, sizeof number);
    return packed;
  }

  std::string unpack(const PackedHost& packed) const override {
    std::size_t number = 0;
    std::memcpy(&number, packed.data(), sizeof number);
    return number - 1 < network_->hosts.size() ? network_->hosts[number - 1] : "unknown";
  }

  Future<void> stop() override {
    leave(*network_, *station_);
    return ready_future();
  }

 private:
  std::shared_ptr<Network> network_;
  std::shared_ptr<Station> station_;
};

}  // namespace
}  // namespace detail

SimulatedNetwork::SimulatedNetwork(SeededLoop& loop, std::uint64_t seed)
    : network_(std::make_shared<detail::Network>(loop, seed)) {}

// What is held back owns the network in its turn.
SimulatedNetwork::~SimulatedNetwork() {
  network_->loop = nullptr;
  network_->lifetime.reset();
  for (auto& entry : network_->paths) std::exchange(entry.second.held, {}).clear();
}

std::unique_ptr<Transport> SimulatedNetwork::attach(SeededNode& node, std::string host) {
  const auto station = std::make_shared<detail::Station>();
  station->node = &node;
  station->name = node.name();
  station->number = network_->number_of(station->name);
  station->host = std::move(host);
  network_->stations[station->name] = station;
  node.on_crash([network = network_, station] {
    leave(*network, *station);
    for (const auto& entry : station->connections) entry.second->close();
  });
  return std::make_unique<detail::SimulatedTransport>(network_, station);
}

void SimulatedNetwork::block(const std::string& from, const std::string& to) {
  network_->path(from, to).is_blocked = true;
}

void SimulatedNetwork::unblock(const std::string& from, const std::string& to) {
  detail::Network::unblock(network_->path(from, to));
}

void SimulatedNetwork::partition(const std::string& one, const std::string& other) {
  block(one, other);
  block(other, one);
}

void SimulatedNetwork::heal() {
  for (auto& entry : network_->paths) {
    entry.second.delay.reset();
    detail::Network::unblock(entry.second);
  }
}

int SimulatedNetwork::drop_connections(const std::string& one, const std::string& other) {
  int dropped = 0;
  const auto drop = [&](const std::string& from, const std::string& to) {
    const auto station = network_->stations.find(from);
    if (station == network_->stations.end()) return;
    for (const auto& entry : station->second->connections) {
      if (entry.second->leads_to(to) && entry.second->reset()) ++dropped;
    }
  };
  drop(one, other);
  drop(other, one);
  return dropped;
}

namespace {

SimulatedNetwork::Delay checked(SimulatedNetwork::Delay delay) {
  if (delay.shortest >= Duration::zero() && delay.longest >= delay.shortest) return delay;
  throw Error(ErrorKind::invalid_argument,
              concat("a delay cannot be from ", delay.shortest, " to ", delay.longest));
}

}  // namespace

void SimulatedNetwork::set_delay(Delay delay) { network_->delay = checked(delay); }

void SimulatedNetwork::set_delay(const std::string& from, const std::string& to, Delay delay) {
  network_->path(from, to).delay = checked(delay);
}

}  // namespace iskra
