#pragma once

// Asio is slow to compile, so tcp_transport.cpp alone includes this.

#include "transport/tls.hpp"

#include <iskra/actors/loop.hpp>
#include <iskra/rpc/transport.hpp>

#include <netinet/tcp.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace iskra::detail {

namespace asio = boost::asio;
using boost::system::error_code;

// With the executor's own type, Asio spares each operation a type-erased copy of it.
using IoExecutor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, IoExecutor>;

/// Runs one lane's sockets on that lane's thread.
class Reactor final : public Poller {
 public:
  explicit Reactor(Loop& loop) : loop_(loop) { context_.get_executor().on_work_started(); }

  Loop& loop() const noexcept { return loop_; }
  IoExecutor executor() noexcept { return context_.get_executor(); }

  bool poll() override { return context_.poll_one() != 0; }

  void wait(std::optional<Duration> timeout) override {
    timeout ? context_.run_one_for(*timeout) : context_.run_one();
  }

  void wake() override {
    asio::post(context_, [] {});
  }

 private:
  Loop& loop_;
  asio::io_context context_{1};
};

/// A TCP socket under TLS, on one reactor. Pending operations do not own it, so that destroying it closes it.
class TlsSocket final : public std::enable_shared_from_this<TlsSocket> {
 public:
  TlsSocket(std::shared_ptr<Reactor> reactor, std::unique_ptr<TlsSession> session)
      : reactor_(std::move(reactor)), socket_(reactor_->executor()), session_(std::move(session)) {}

  Socket& socket() noexcept { return socket_; }
  const std::string& remote_name() const noexcept { return remote_name_; }
  Lane lane() const noexcept { return session_->lane(); }

  /// Call it once the socket is connected. A connection to a vanished host ends in two minutes.
  void configure(std::string remote_name) {
    remote_name_ = std::move(remote_name);
    socket_.non_blocking(true, failure_);
    set_option(IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(IPPROTO_TCP, TCP_KEEPCNT, 6);
    // No keep-alive is sent while data waits to be acknowledged, which would take a quarter of an hour.
    set_option(IPPROTO_TCP, TCP_USER_TIMEOUT, 120'000);
  }

  void watch(UniqueFunction<void()> readable, UniqueFunction<void()> writable) {
    readable_ = std::move(readable);
    writable_ = std::move(writable);
  }

  /// Until it returns true, call it again when the socket is readable.
  bool shake_hands() {
    try {
      const bool is_done = session_->shake_hands();
      flush();
      if (!is_done) receive();
      return is_done;
    } catch (const Error&) {
      flush();  // The alert tells the peer why.
      throw;
    }
  }

  std::size_t read(char* buffer, std::size_t capacity) {
    const std::size_t size = session_->decrypt(buffer, capacity);
    if (size == 0) receive();
    return size;
  }

  std::size_t write(std::string_view bytes) {
    std::size_t taken = 0;
    while (taken < bytes.size() && !is_sending_ && !send_failure_) {
      const std::size_t size = session_->encrypt(bytes.substr(taken));
      taken += size;
      if (size == 0 || taken == bytes.size()) flush();
    }
    if (send_failure_) throw Error(ErrorKind::unreachable, send_failure_.message());
    return taken;
  }

  /// Moves the connection, on which nothing is pending, to another reactor.
  std::shared_ptr<TlsSocket> move_to(std::shared_ptr<Reactor> reactor, const asio::ip::tcp& protocol) {
    auto moved = std::make_shared<TlsSocket>(std::move(reactor), std::move(session_));
    moved->socket_.assign(protocol, socket_.release());
    moved->configure(remote_name_);
    return moved;
  }

 private:
  void set_option(int level, int name, int value) {
    ::setsockopt(socket_.native_handle(), level, name, &value, sizeof value);
  }

  void receive() {
    if (failure_) {
      throw Error(ErrorKind::unreachable,
                  failure_ == asio::error::eof ? "the peer closed it" : failure_.message());
    }
    if (is_receiving_) return;
    const std::span<char> room = session_->input_room();
    is_receiving_ = true;
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            [weak = weak_from_this()](const error_code& error, std::size_t size) {
                              const auto self = weak.lock();
                              if (!self) return;
                              self->is_receiving_ = false;
                              self->failure_ = error;
                              if (size != 0) self->session_->received(size);
                              self->readable_();
                            });
  }

  /// Writes at once what the socket takes, and the rest when it has room.
  void flush() {
    while (!is_sending_ && !send_failure_) {
      const std::string_view output = session_->output();
      if (output.empty()) return;
      error_code error;
      const std::size_t size = socket_.write_some(asio::buffer(output.data(), output.size()), error);
      if (size != 0) session_->sent(size);
      if (error != asio::error::would_block) {
        send_failure_ = error;
        continue;
      }
      is_sending_ = true;
      socket_.async_wait(Socket::wait_write, [weak = weak_from_this()](const error_code& failure) {
        const auto self = weak.lock();
        if (!self || !self->session_) return;
        self->is_sending_ = false;
        self->send_failure_ = failure;
        self->flush();
        if (!self->is_sending_ && self->writable_) self->writable_();
      });
    }
  }

  std::shared_ptr<Reactor> reactor_;
  Socket socket_;
  std::unique_ptr<TlsSession> session_;
  std::string remote_name_;
  UniqueFunction<void()> readable_;
  UniqueFunction<void()> writable_;
  error_code failure_;
  error_code send_failure_;
  bool is_receiving_ = false;
  bool is_sending_ = false;
};

class TlsConnection final : public Connection {
 public:
  explicit TlsConnection(std::shared_ptr<TlsSocket> socket) : socket_(std::move(socket)) {}

  void watch(UniqueFunction<void()> readable, UniqueFunction<void()> writable) override {
    readable();
    socket_->watch(std::move(readable), std::move(writable));
  }

  std::size_t read(char* buffer, std::size_t capacity) override { return socket_->read(buffer, capacity); }
  std::size_t write(std::string_view bytes) override { return socket_->write(bytes); }
  std::string remote_name() const override { return socket_->remote_name(); }

 private:
  std::shared_ptr<TlsSocket> socket_;
};

}  // namespace iskra::detail
