#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/base/unique_function.hpp>
#include <iskra/rpc/address.hpp>
#include <iskra/rpc/settings.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace iskra {

/// An ordered stream of bytes to a peer that has shown the key. It never blocks. It belongs to the loop of
/// its lane, and is closed by destroying it.
class Connection {
 public:
  virtual ~Connection() = default;

  /// `readable` is called once at the start, and then when a `read` that returned zero is worth repeating;
  /// `writable` when a `write` that took nothing is. They must do no more than send an actor a message.
  virtual void watch(UniqueFunction<void()> readable, UniqueFunction<void()> writable) = 0;

  /// Returns how many bytes it has read; zero if there are none yet. Throws `unreachable` at the end.
  virtual std::size_t read(char* buffer, std::size_t capacity) = 0;

  /// Returns how many bytes it has taken. The next call must begin with the rest. Throws `unreachable`.
  virtual std::size_t write(std::string_view bytes) = 0;

  /// The other end, for messages to people.
  virtual std::string remote_name() const = 0;
};

/// The seam between an RpcEnv and a network. Any thread may call it. It does nothing until it is asked to
/// listen or connect. Of the settings it reads `listen`, `key` and the bounds on handshakes.
class Transport {
 public:
  using Accept = UniqueFunction<void(Lane, std::unique_ptr<Connection>)>;

  virtual ~Transport() = default;

  /// Returns the address to advertise. `accept` runs on the loop of the new connection's lane. Throws `io`
  /// if no port can be bound. Call it once at most.
  virtual RpcAddress listen(const RpcSettings& settings, Accept accept) = 0;

  /// Call it on the lane's loop. The future fails with `unreachable` or `timeout`, or with `refused` if the
  /// keys differ.
  virtual Future<std::unique_ptr<Connection>> connect(const RpcAddress& address, Lane lane,
                                                      const RpcSettings& settings) = 0;

  /// May wait for a name server. Gives zeros if the host is unknown.
  virtual PackedHost pack(const std::string& host) = 0;
  virtual std::string unpack(const PackedHost& host) const = 0;

  /// Closes the port and the unfinished handshakes; the future is ready when that is done.
  virtual Future<void> stop() = 0;
};

/// TCP under TLS 1.3 with a pre-shared key. Its sockets are served by the node's loops, which must be
/// threaded and may serve only one such transport.
std::unique_ptr<Transport> make_tcp_transport(Node& node);

/// The loop that serves `lane`.
Loop& loop_of(Node& node, Lane lane);

}  // namespace iskra
