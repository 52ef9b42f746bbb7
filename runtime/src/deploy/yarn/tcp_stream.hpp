#pragma once

#include <iskra/base/time.hpp>
#include <iskra/rpc/address.hpp>

#include <stop_token>
#include <string>
#include <string_view>

#include "deploy/process.hpp"

namespace iskra::detail::yarn {

/// When a wait gives up: with `timeout` at `until`, or with `cancelled` once a stop is requested.
struct Patience {
  Instant until;
  std::stop_token stop;

  static Patience of(Duration time, std::stop_token stop = {});
  /// This, but for `time` from now at most.
  Patience at_most(Duration time) const;
  /// Sleeps. False, at once, if the patience ends first.
  bool pause(Duration time) const;
};

/// A blocking connection for one thread at a time. A broken one throws `unreachable`.
class TcpStream {
 public:
  TcpStream(const RpcAddress& address, const Patience& patience);

  void write(std::string_view bytes, const Patience& patience);
  std::string read(std::size_t length, const Patience& patience);

  /// Whether a connection on which nothing is expected has been closed by the server.
  bool has_gone_stale() const;

 private:
  void wait_for(short events, const Patience& patience) const;
  [[noreturn]] void fail(std::string_view cause) const;

  std::string peer_;
  Descriptor socket_;
};

}  // namespace iskra::detail::yarn
