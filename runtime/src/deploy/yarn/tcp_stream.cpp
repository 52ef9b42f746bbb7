#include "deploy/yarn/tcp_stream.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>

namespace iskra::detail::yarn {

Patience Patience::of(Duration time, std::stop_token stop) {
  return {std::chrono::steady_clock::now() + time, std::move(stop)};
}

Patience Patience::at_most(Duration time) const { return {std::min(until, of(time).until), stop}; }

bool Patience::pause(Duration time) const {
  if (of(time).until >= until) return false;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

TcpStream::TcpStream(const RpcAddress& address, const Patience& patience) : peer_(address.to_string()) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (status != 0) fail(gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  int error = 0;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    socket_ = Descriptor(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = socket_ && connect(socket_.number(), each->ai_addr, each->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      wait_for(POLLOUT, patience);
      socklen_t size = sizeof error;
      getsockopt(socket_.number(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error != 0) continue;
    const int on = 1;
    setsockopt(socket_.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return;
  }
  fail(std::generic_category().message(error));
}

void TcpStream::write(std::string_view bytes, const Patience& patience) {
  while (!bytes.empty()) {
    wait_for(POLLOUT, patience);
    const ssize_t sent = send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) fail(std::generic_category().message(errno));
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::string TcpStream::read(std::size_t length, const Patience& patience) {
  std::string bytes(length, '\0');
  for (std::size_t filled = 0; filled < length;) {
    wait_for(POLLIN, patience);
    const ssize_t got = recv(socket_.number(), bytes.data() + filled, length - filled, 0);
    if (got == 0) fail("it closed the connection");
    if (got < 0 && errno != EAGAIN) fail(std::generic_category().message(errno));
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  return bytes;
}

bool TcpStream::has_gone_stale() const {
  pollfd wait{socket_.number(), POLLIN, 0};
  return poll(&wait, 1, 0) != 0;
}

void TcpStream::wait_for(short events, const Patience& patience) const {
  constexpr int milliseconds_between_checks = 50;
  pollfd wait{socket_.number(), events, 0};
  while (poll(&wait, 1, milliseconds_between_checks) <= 0) {
    if (patience.stop.stop_requested()) throw Error(ErrorKind::cancelled, peer_ + ": the call was cancelled");
    if (std::chrono::steady_clock::now() >= patience.until) {
      throw Error(ErrorKind::timeout, peer_ + ": no answer came in time");
    }
  }
}

void TcpStream::fail(std::string_view cause) const {
  throw Error(ErrorKind::unreachable, concat(peer_, ": ", cause));
}

}  // namespace iskra::detail::yarn
