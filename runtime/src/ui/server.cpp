#include "ui/server.hpp"

#include "ui/site.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/settings.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace iskra::detail::ui {
namespace {

namespace asio = boost::asio;
namespace beast_http = boost::beast::http;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_connections = 64;
// Browsers send the cookies of every other server on the host.
constexpr std::uint32_t longest_head = 32 << 10;
constexpr auto read_patience = std::chrono::seconds(10);
constexpr auto write_patience = std::chrono::seconds(60);

/// Answers the requests of one client in turn. Its pending read or write owns it.
class Connection final : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, Site& site)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), site_(site) {}

  void read() {
    close_after(read_patience);
    parser_.emplace().header_limit(longest_head);
    beast_http::async_read_header(socket_, buffer_, *parser_, then(&Connection::answer));
  }

  void close() {
    ErrorCode ignored;
    socket_.close(ignored);
  }

  bool is_open() const { return socket_.is_open(); }

  /// The least is closed first. Clients without the token thus cannot crowd out those that have shown it.
  std::pair<bool, Clock::time_point> worth() const { return {has_shown_token_, timer_.expiry()}; }

 private:
  using Step = void (Connection::*)(ErrorCode);

  /// One type of handler for all steps, since each type costs seconds of compile time.
  struct Then {
    void operator()(ErrorCode error, std::size_t /*bytes*/) const { (*connection.*step)(error); }

    std::shared_ptr<Connection> connection;
    Step step;
  };

  Then then(Step step) { return {shared_from_this(), step}; }

  void close_after(Clock::duration patience) {
    timer_.expires_after(patience);
    timer_.async_wait([connection = weak_from_this()](ErrorCode cancelled) {
      if (const auto self = connection.lock(); self && !cancelled) self->close();
    });
  }

  void answer(ErrorCode error) {
    using Fault = beast_http::error;
    if (error == Fault::header_limit) return write(plain_response(431, "The request is too long."), false);
    if (error == Fault::body_limit) return write(plain_response(413, "A request has no body here."), false);
    if (error == Fault::end_of_stream ||
        (error && error.category() != make_error_code(Fault::bad_method).category()))
      return;
    if (error) return write(plain_response(400, "That is no HTTP request."), false);

    const auto& request = parser_->get();
    status::Response response =
        site_.answer(request.method_string(), request.target(), request[beast_http::field::authorization]);
    const bool is_admitted = response.status != 401 && response.status != 400;
    has_shown_token_ |= is_admitted;
    // A body is never read, so it must not be taken for the next request.
    write(std::move(response), is_admitted && request.keep_alive() && parser_->is_done());
  }

  void write(status::Response response, bool keeps_alive) {
    response_ = {};
    response_.result(static_cast<unsigned>(response.status));
    response_.keep_alive(keeps_alive);
    response_.set("Content-Type", response.content_type);
    response_.set("Content-Security-Policy", site_.policy());
    response_.set("Referrer-Policy", "no-referrer");
    response_.set("Cache-Control", "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    if (response.status == 401) response_.set("WWW-Authenticate", "Bearer");
    if (response.status == 405) response_.set("Allow", "GET, HEAD");
    if (!response.download_name.empty())
      response_.set("Content-Disposition", "attachment; filename=" + response.download_name);
    response_.content_length(response.body.size());
    if (parser_->get().method() != beast_http::verb::head) response_.body() = std::move(response.body);
    close_after(write_patience);
    beast_http::async_write(socket_, response_, then(&Connection::written));
  }

  void written(ErrorCode error) {
    if (error) return;
    std::string().swap(response_.body());
    if (response_.keep_alive()) return read();
    socket_.shutdown(Tcp::socket::shutdown_send, error);
    close_after(read_patience);
    drain(error);
  }

  // Closing over unread bytes resets the connection, and the client might lose the response.
  void drain(ErrorCode error) {
    if (!error) socket_.async_read_some(asio::buffer(drained_), then(&Connection::drain));
  }

  Tcp::socket socket_;
  asio::steady_timer timer_;
  Site& site_;
  boost::beast::flat_buffer buffer_;
  std::optional<beast_http::request_parser<beast_http::empty_body>> parser_;
  beast_http::response<beast_http::string_body> response_;
  std::array<char, 4096> drained_{};
  bool has_shown_token_ = false;
};

std::string choose_token(const Conf& conf) {
  constexpr std::size_t shortest = 16;
  constexpr std::string_view safe = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string token = conf.find("spark.iskra.ui.token").value_or("");
  if (token.empty()) return generate_key().substr(0, 32);
  if (token.size() < shortest || token.find_first_not_of(safe) != std::string::npos) {
    throw Error(ErrorKind::invalid_argument, concat("spark.iskra.ui.token needs at least ", shortest,
                                                    " characters, each a letter, a digit or one of -._~"));
  }
  return token;
}

class BeastServer final : public Server {
 public:
  BeastServer(const Conf& conf, const std::string& host, bool is_cluster_mode, status::Store& store,
              status::Handler rest)
      : site_(choose_token(conf), conf.find("spark.ui.proxyBase").value_or(""), store, std::move(rest)) {
    std::string wanted = conf.find("spark.iskra.ui.bindAddress").value_or("");
    const char* const everywhere = host.find(':') == std::string::npos ? "0.0.0.0" : "::";
    if (wanted.empty()) wanted = is_cluster_mode ? everywhere : "127.0.0.1";
    listen(resolve(wanted), conf.get_int("spark.ui.port"), conf.get_int("spark.port.maxRetries"));

    const Tcp::endpoint bound = acceptor_.local_endpoint();
    const std::string name = bound.address().is_unspecified() ? host : wanted;
    const bool is_v6 = name.find(':') != std::string::npos;
    public_address_ = concat("http://", is_v6 ? "[" + name + "]" : name, ':', bound.port(), '/');
    accept();
    thread_ = std::thread([this] { serve(); });
  }

  ~BeastServer() override {
    context_.stop();
    thread_.join();
  }

  std::string address() const override { return public_address_ + "?token=" + site_.token(); }
  std::string public_address() const override { return public_address_; }

 private:
  asio::ip::address resolve(const std::string& name) {
    ErrorCode error;
    asio::ip::address address = asio::ip::make_address(name, error);
    if (!error) return address;
    const auto found = Tcp::resolver(context_).resolve(name, "", error);
    if (!error) return found.begin()->endpoint().address();
    throw Error(ErrorKind::invalid_argument, concat("the UI cannot listen on '", one_line(name),
                                                    "' (spark.iskra.ui.bindAddress): ", error.message()));
  }

  void listen(const asio::ip::address& address, std::int64_t first, std::int64_t retries) {
    constexpr std::int64_t highest_port = 65535;
    if (first < 0 || first > highest_port)
      throw Error(ErrorKind::invalid_argument, "spark.ui.port must lie between 0 and 65535");
    const std::int64_t last =
        first == 0 ? 0 : first + std::clamp<std::int64_t>(retries, 0, highest_port - first);
    ErrorCode error;
    for (std::int64_t port = first; port <= last; ++port) {
      const Tcp::endpoint endpoint(address, static_cast<std::uint16_t>(port));
      acceptor_.close(error);
      acceptor_.open(endpoint.protocol(), error);
      if (!error) keep_from_children(acceptor_.native_handle());
      if (!error) acceptor_.set_option(Tcp::acceptor::reuse_address(true), error);
      if (!error) acceptor_.bind(endpoint, error);
      if (!error) acceptor_.listen(Tcp::acceptor::max_listen_connections, error);
      if (!error) return;
      if (error != asio::error::address_in_use) break;
    }
    throw Error(ErrorKind::io,
                concat("the UI cannot listen on ", address.to_string(), " at port ", first,
                       last > first ? concat(" to ", last) : "", ": ", error.message(),
                       "; set spark.ui.port (0 takes any free one) or spark.ui.enabled=false"));
  }

  static void keep_from_children(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

  void accept() {
    acceptor_.async_accept([this](ErrorCode error, Tcp::socket socket) {
      if (error) {
        // As when descriptors have run out, where trying again at once would spin.
        pause_.expires_after(std::chrono::milliseconds(100));
        return pause_.async_wait([this](ErrorCode /*cancelled*/) { accept(); });
      }
      accept();
      keep_from_children(socket.native_handle());
      socket.set_option(Tcp::no_delay(true), error);
      make_room();
      const auto connection = std::make_shared<Connection>(std::move(socket), site_);
      connections_.push_back(connection);
      connection->read();
    });
  }

  void make_room() {
    using Held = std::weak_ptr<Connection>;
    std::erase_if(connections_, [](const Held& held) { return held.expired() || !held.lock()->is_open(); });
    if (connections_.size() < most_connections) return;
    std::ranges::min_element(connections_, {}, [](const Held& held) { return held.lock()->worth(); })
        ->lock()
        ->close();
  }

  void serve() {
    // The application's signals are for its own threads.
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    pthread_setname_np(pthread_self(), "ui");
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        log_warning("the UI dropped a connection: ", error.what());
      }
    }
  }

  Site site_;
  asio::io_context context_{1};
  Tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::vector<std::weak_ptr<Connection>> connections_;
  std::string public_address_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Server> start_server(const Conf& conf, const std::string& host, bool is_cluster_mode,
                                     status::Store& store, status::Handler rest) {
  return std::make_unique<BeastServer>(conf, host, is_cluster_mode, store, std::move(rest));
}

}  // namespace iskra::detail::ui
