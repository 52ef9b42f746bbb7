#include <iskra/rpc/transport.hpp>

#include "env/names.hpp"
#include "transport/tls_socket.hpp"

#include <iskra/base/log.hpp>

#include <sys/socket.h>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

namespace iskra {
namespace detail {
namespace {

using asio::ip::tcp;
using Acceptor = asio::basic_socket_acceptor<tcp, IoExecutor>;
using Resolver = asio::ip::basic_resolver<tcp, IoExecutor>;

// A handshake that has had this long may be closed to make room for another.
constexpr Duration handshake_grace = std::chrono::seconds(1);
constexpr Duration accept_retry = std::chrono::milliseconds(20);

/// Asio leaves its sockets open in child processes, where they would hide this process's death from peers.
template <class AnySocket>
void open_socket(AnySocket& socket, const tcp& protocol, error_code& error) {
  socket.close(error);
  const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (descriptor < 0) return error.assign(errno, boost::system::system_category());
  socket.assign(protocol, descriptor, error);
}

std::string name_of(const tcp::endpoint& endpoint) {
  return RpcAddress{endpoint.address().to_string(), endpoint.port()}.to_string();
}

/// The first address of `host`. Waits for a name server unless it is numeric.
asio::ip::address resolve(const std::string& host, error_code& error) {
  auto address = asio::ip::make_address(host, error);
  if (!error) return address;
  asio::io_context context;
  const auto found = Resolver(context.get_executor()).resolve(host, "", Resolver::flags(), error);
  return error ? address : found.begin()->endpoint().address();
}

/// The connections of one loop whose peers have yet to show the key. Only that loop touches it.
class Handshakes {
 public:
  /// Gets the socket once the peer has shown the key, or else null and the error.
  using Finish = UniqueFunction<void(std::shared_ptr<TlsSocket>, const Error*)>;

  explicit Handshakes(std::shared_ptr<Reactor> reactor) : reactor_(std::move(reactor)) {}

  std::size_t size() const noexcept { return pending_.size(); }
  void clear() { pending_.clear(); }

  /// Starts the clock.
  std::uint64_t add(std::shared_ptr<TlsSocket> socket, Duration timeout, Finish finish) {
    const std::uint64_t id = ++last_id_;
    Timer timer = reactor_->loop().after(timeout, [this, id, timeout] {
      fail(id, {ErrorKind::timeout,
                concat("no handshake within ", timeout, " (spark.iskra.rpc.handshakeTimeout)")});
    });
    pending_.emplace(id,
                     Pending{std::move(socket), std::move(finish), reactor_->loop().now(), std::move(timer)});
    return id;
  }

  void dial(std::uint64_t id, const RpcAddress& address) {
    error_code not_numeric;
    const auto numeric = asio::ip::make_address(address.host, not_numeric);
    if (!not_numeric) return connect(id, {tcp::endpoint(numeric, address.port)}, {});
    auto& resolver = pending_.at(id).resolver.emplace(reactor_->executor());
    resolver.async_resolve(
        address.host, std::to_string(address.port), Resolver::numeric_service,
        [this, id, weak = weak_socket(id)](const error_code& error, const Resolver::results_type& found) {
          if (!weak.expired()) connect(id, {found.begin(), found.end()}, error);
        });
  }

  /// The socket is connected.
  void begin(std::uint64_t id) {
    pending_.at(id).socket->watch([this, id] { advance(id); }, nullptr);
    advance(id);
  }

  bool close_oldest() {
    if (reactor_->loop().now() - pending_.begin()->second.start < handshake_grace) return false;
    fail(pending_.begin()->first, {ErrorKind::limit, "too many handshakes are under way"});
    return true;
  }

 private:
  struct Pending {
    std::shared_ptr<TlsSocket> socket;
    Finish finish;
    Instant start;
    Timer timer;
    std::optional<Resolver> resolver;
  };

  /// It expires when the handshake has failed or this object is gone.
  std::weak_ptr<TlsSocket> weak_socket(std::uint64_t id) const { return pending_.at(id).socket; }

  /// Tries the addresses in order.
  void connect(std::uint64_t id, std::vector<tcp::endpoint> endpoints, error_code error) {
    Socket& socket = pending_.at(id).socket->socket();
    while (!endpoints.empty()) {
      const tcp::endpoint endpoint = endpoints.front();
      endpoints.erase(endpoints.begin());
      open_socket(socket, endpoint.protocol(), error);
      if (error) continue;
      return socket.async_connect(
          endpoint, [this, id, endpoint, weak = weak_socket(id), endpoints](const error_code& failure) {
            if (weak.expired()) return;
            if (failure) return connect(id, endpoints, failure);
            weak.lock()->configure(name_of(endpoint));
            begin(id);
          });
    }
    fail(id, {ErrorKind::unreachable, error.message()});
  }

  void advance(std::uint64_t id) {
    try {
      if (!pending_.at(id).socket->shake_hands()) return;
    } catch (const Error& error) {
      return fail(id, error);
    }
    const auto done = pending_.extract(id);
    done.mapped().finish(std::move(done.mapped().socket), nullptr);
  }

  void fail(std::uint64_t id, const Error& error) {
    if (const auto failed = pending_.extract(id)) failed.mapped().finish(nullptr, &error);
  }

  std::shared_ptr<Reactor> reactor_;
  std::map<std::uint64_t, Pending> pending_;
  std::uint64_t last_id_ = 0;
};

/// What the transport and its listener share: a reactor for each lane that has been used, and the key.
class Lanes {
 public:
  struct Open {
    std::shared_ptr<Reactor> reactor;
    std::shared_ptr<Handshakes> dials;
  };

  explicit Lanes(Node& node) : node_(node) {}

  Open open(Lane lane) {
    const std::lock_guard lock(mutex_);
    Open& open = lanes_[static_cast<std::size_t>(lane)];
    if (!open.reactor) {
      Loop& loop = loop_of(node_, lane);
      open.reactor = std::make_shared<Reactor>(loop);
      open.dials = std::make_shared<Handshakes>(open.reactor);
      loop.set_poller(open.reactor);
    }
    return open;
  }

  std::array<Open, lane_count> all() {
    const std::lock_guard lock(mutex_);
    return lanes_;
  }

  std::shared_ptr<const TlsContext> tls(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (!tls_) tls_ = std::make_shared<TlsContext>(key);
    return tls_;
  }

 private:
  Node& node_;
  std::mutex mutex_;
  std::array<Open, lane_count> lanes_;
  std::shared_ptr<const TlsContext> tls_;
};

/// The port. It shakes hands on the control loop, and then passes each connection to its lane.
class Listener final : public std::enable_shared_from_this<Listener> {
 public:
  Listener(std::shared_ptr<Lanes> lanes, const RpcSettings& settings, Transport::Accept accept)
      : lanes_(std::move(lanes)),
        reactor_(lanes_->open(Lane::control).reactor),
        tls_(lanes_->tls(settings.key)),
        timeout_(settings.handshake_timeout),
        max_handshakes_(settings.max_handshakes),
        accept_(std::make_shared<Transport::Accept>(std::move(accept))),
        acceptor_(reactor_->executor()),
        handshakes_(reactor_) {}

  RpcAddress bind(const ListenSettings& wanted) {
    error_code error;
    const asio::ip::address host = resolve(wanted.bind_host, error);
    int port = wanted.port;
    if (!error) bind({host, wanted.port}, error);
    while (error == asio::error::address_in_use && port != 0 &&
           port < std::min(wanted.port + wanted.port_retries, 65535)) {
      bind({host, static_cast<std::uint16_t>(++port)}, error);
    }
    if (error) {
      const std::string ports = port == wanted.port
                                    ? concat("port ", port)
                                    : concat("ports ", wanted.port, " to ", port, " (spark.port.maxRetries)");
      throw Error(ErrorKind::io, concat("cannot listen on ", one_line(wanted.bind_host), " at ", ports, ": ",
                                        error.message()));
    }
    const tcp::endpoint bound = acceptor_.local_endpoint();
    protocol_ = bound.protocol();
    if (port != wanted.port) log_warning("port ", wanted.port, " is taken, so port ", port, " is used");

    RpcAddress advertised{wanted.advertised_host,
                          wanted.advertised_port != 0 ? wanted.advertised_port : bound.port()};
    if (advertised.host.empty())
      advertised.host = host.is_unspecified() ? asio::ip::host_name() : wanted.bind_host;
    reactor_->loop().post([self = shared_from_this()] { self->accept_waiting(); });
    return advertised;
  }

  void close() {
    error_code ignored;
    acceptor_.close(ignored);
    retry_.cancel();
    handshakes_.clear();
  }

 private:
  void bind(const tcp::endpoint& endpoint, error_code& error) {
    open_socket(acceptor_, endpoint.protocol(), error);
    if (!error) acceptor_.set_option(Acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor_.bind(endpoint, error);
    if (!error) acceptor_.listen(Acceptor::max_listen_connections, error);
  }

  void accept_waiting() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_wait(Acceptor::wait_read, [weak = weak_from_this()](const error_code& /*error*/) {
      if (const auto self = weak.lock()) self->accept_one();
    });
  }

  // Past the bound, or out of descriptors, peers wait in the kernel's queue.
  void accept_one() {
    if (!acceptor_.is_open()) return;
    if (handshakes_.size() >= max_handshakes_ && !handshakes_.close_oldest()) return accept_later();
    tcp::endpoint remote;
    auto size = static_cast<socklen_t>(remote.capacity());
    const int descriptor =
        ::accept4(acceptor_.native_handle(), remote.data(), &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (descriptor < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR))
      return accept_waiting();
    try {
      if (descriptor < 0) throw std::system_error(errno, std::system_category());
      shake_hands(Socket(reactor_->executor(), protocol_, descriptor), name_of(remote));
    } catch (const std::exception& error) {
      if (!std::exchange(is_failing_, true)) log_warning("cannot accept a connection: ", error.what());
      return accept_later();
    }
    is_failing_ = false;
    accept_waiting();
  }

  void accept_later() {
    retry_ = reactor_->loop().after(accept_retry, [this] { accept_waiting(); });
  }

  void shake_hands(Socket accepted, const std::string& remote) {
    auto socket = std::make_shared<TlsSocket>(reactor_, std::make_unique<TlsSession>(tls_, std::nullopt));
    socket->socket() = std::move(accepted);
    socket->configure(remote);
    handshakes_.begin(
        handshakes_.add(std::move(socket), timeout_, [this, remote](auto trusted, const Error* error) {
          if (trusted) return hand_over(std::move(trusted));
          // Anyone who can reach the port can cause this, so only the first refusal is a warning.
          const bool warns = error->kind() == ErrorKind::refused && !std::exchange(has_refused_, true);
          log_at(warns ? LogLevel::warning : LogLevel::info, "refused a connection from ", remote, ": ",
                 error->what());
        }));
  }

  void hand_over(std::shared_ptr<TlsSocket> socket) {
    const Lane lane = socket->lane();
    try {
      const auto reactor = lanes_->open(lane).reactor;
      if (reactor != reactor_) socket = socket->move_to(reactor, protocol_);
      reactor->loop().post([accept = accept_, lane, socket = std::move(socket)]() mutable {
        (*accept)(lane, std::make_unique<TlsConnection>(std::move(socket)));
      });
    } catch (const std::exception& error) {
      log_warning("cannot serve a connection on the ", lane_name(lane), " lane: ", error.what());
    }
  }

  std::shared_ptr<Lanes> lanes_;
  std::shared_ptr<Reactor> reactor_;
  std::shared_ptr<const TlsContext> tls_;
  Duration timeout_;
  std::size_t max_handshakes_;
  std::shared_ptr<Transport::Accept> accept_;
  Acceptor acceptor_;
  tcp protocol_ = tcp::v4();
  Handshakes handshakes_;
  Timer retry_;
  bool is_failing_ = false;
  bool has_refused_ = false;
};

class TcpTransport final : public Transport {
 public:
  explicit TcpTransport(Node& node) : lanes_(std::make_shared<Lanes>(node)) {}

  RpcAddress listen(const RpcSettings& settings, Accept accept) override {
    auto listener = std::make_shared<Listener>(lanes_, settings, std::move(accept));
    RpcAddress address = listener->bind(*settings.listen);
    listener_ = std::move(listener);
    return address;
  }

  Future<std::unique_ptr<Connection>> connect(const RpcAddress& address, Lane lane,
                                              const RpcSettings& settings) override {
    const Lanes::Open open = lanes_->open(lane);
    auto socket = std::make_shared<TlsSocket>(open.reactor,
                                              std::make_unique<TlsSession>(lanes_->tls(settings.key), lane));
    Promise<std::unique_ptr<Connection>> promise;
    auto connected = promise.future();
    auto finish = [promise = std::move(promise)](std::shared_ptr<TlsSocket> trusted,
                                                 const Error* error) mutable {
      trusted ? promise.set_value(std::make_unique<TlsConnection>(std::move(trusted)))
              : promise.set_error(*error);
    };
    open.dials->dial(open.dials->add(std::move(socket), settings.handshake_timeout, std::move(finish)),
                     address);
    return connected;
  }

  PackedHost pack(const std::string& host) override {
    error_code error;
    const asio::ip::address address = resolve(host, error);
    if (error) return {};
    return (address.is_v6() ? address.to_v6() : make_address_v6(asio::ip::v4_mapped, address.to_v4()))
        .to_bytes();
  }

  std::string unpack(const PackedHost& host) const override {
    const asio::ip::address_v6 address(host);
    return address.is_v4_mapped() ? make_address_v4(asio::ip::v4_mapped, address).to_string()
                                  : address.to_string();
  }

  Future<void> stop() override {
    // Fulfilled when each loop has run its part, or has ended and discarded it.
    auto* promise = new Promise<void>();
    const std::shared_ptr<Promise<void>> stopping(
        promise, [](Promise<void>* done) { std::unique_ptr<Promise<void>>(done)->set_value(); });
    const auto lanes = lanes_->all();
    if (listener_)
      lanes.front().reactor->loop().post([stopping, listener = listener_] { listener->close(); });
    for (const Lanes::Open& lane : lanes) {
      if (lane.reactor) lane.reactor->loop().post([stopping, dials = lane.dials] { dials->clear(); });
    }
    return stopping->future();
  }

 private:
  std::shared_ptr<Lanes> lanes_;
  std::shared_ptr<Listener> listener_;
};

}  // namespace
}  // namespace detail

std::unique_ptr<Transport> make_tcp_transport(Node& node) {
  return std::make_unique<detail::TcpTransport>(node);
}

}  // namespace iskra
