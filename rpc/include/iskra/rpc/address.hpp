#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace iskra {

/// Where an environment listens. The host is a name, or an IPv4 or IPv6 address without brackets.
struct RpcAddress {
  std::string host;
  std::uint16_t port = 0;

  /// Reads `host:port` or `[IPv6]:port`. Throws `invalid_argument`.
  static RpcAddress parse(std::string_view text);
  std::string to_string() const;

  bool operator==(const RpcAddress&) const = default;
};

/// Each lane has its own loop, and its own connection to each peer, so that none delays another.
enum class Lane : std::uint8_t {
  control,  ///< Scheduling and heartbeats: short handlers, and senders never wait for credit.
  user,     ///< Users' endpoints.
  bulk,     ///< Blocks and other large data.
};

std::string_view lane_name(Lane lane) noexcept;

/// Names an environment. One that listens is named by its advertised address, so it keeps its id, and
/// references to its endpoints stay valid, when it restarts there. Zero names none.
using PeerId = std::uint64_t;

/// The environment that a message or a network event came from.
struct RpcPeer {
  PeerId id = 0;
  std::string name;                   ///< The name of its node.
  std::optional<RpcAddress> address;  ///< Empty if it listens on no port.
};

/// A host in a fixed number of bytes, as references carry it. Only a transport can read it.
using PackedHost = std::array<std::uint8_t, 16>;

}  // namespace iskra
