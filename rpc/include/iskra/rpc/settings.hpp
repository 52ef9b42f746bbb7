#pragma once

#include <iskra/base/time.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

class FileSystem;
class MessageTap;

/// How long an ask may take, and the setting to name when it takes longer.
struct RpcTimeout {
  Duration duration{};
  std::string_view key;  ///< Must outlive the ask: use a literal.
};

struct ListenSettings {
  /// The local interface; "0.0.0.0" is every IPv4 one, and "::" is every one.
  std::string bind_host = "127.0.0.1";
  /// What peers dial. Empty means `bind_host`, or this machine's name if that is a wildcard.
  std::string advertised_host;
  /// Zero takes any free port.
  std::uint16_t port = 0;
  /// How many of the following ports to try when `port` is taken (`spark.port.maxRetries`).
  int port_retries = 16;
  /// What peers dial where a port is forwarded. Zero means the bound port.
  std::uint16_t advertised_port = 0;
};

/// A message type that services agree on. `declare_messages` makes these.
struct MessageDeclaration {
  std::string name;
  std::uint64_t fingerprint = 0;
  std::uint64_t reply_fingerprint = 0;
};

struct RpcSettings {
  /// Without it the environment opens no port. It can still dial, and answer those it has dialled.
  std::optional<ListenSettings> listen;

  /// The pre-shared key: at least 16 bytes, and not a password that could be guessed. See `generate_key`.
  /// Only an environment that neither listens nor dials may leave it empty.
  std::string key;

  /// Within an application, peers must have the same one. Empty means `this_build_id()`.
  std::string build_id;

  /// If set, this is a service: peers may be other programs, and must agree on these types instead.
  std::optional<std::vector<MessageDeclaration>> service_messages;

  RpcTimeout ask_timeout{std::chrono::seconds(120), "spark.rpc.askTimeout"};

  /// The bound on dialling and shaking hands (`spark.iskra.rpc.handshakeTimeout`).
  Duration handshake_timeout = std::chrono::seconds(30);

  /// Peers that have connected but not yet shown the key. Further ones wait to be accepted, and
  /// replace the oldest once that has had a second.
  std::size_t max_handshakes = 256;

  /// The largest encoded message or reply (`spark.rpc.message.maxSize`). At most 2047 MiB.
  std::size_t max_message_bytes = std::size_t{128} << 20;

  /// What one sender may have on its way to one receiver before it waits. A message counts as its size plus
  /// `message_overhead_bytes`.
  std::size_t credit_bytes = std::size_t{1} << 20;

  /// The most that one inbox or outbox holds, whatever the credits.
  std::size_t max_queued_bytes = std::size_t{1} << 30;

  /// How long a sender is out of credit before a warning says what it waits for.
  Duration stall_warning = std::chrono::seconds(10);

  /// Logs each message and reply on one line, as it is delivered (`spark.iskra.rpc.logMessages`).
  bool log_messages = false;

  /// Sees each message and reply. It must outlive the environment.
  MessageTap* tap = nullptr;

  /// What `RpcEndpoint::files` gives. This layer does not use it.
  std::shared_ptr<FileSystem> files;
};

inline constexpr std::size_t message_overhead_bytes = 64;

/// 256 bits from the operating system, as hexadecimal text.
std::string generate_key();

/// The build id that the linker wrote into the running executable, as hexadecimal text.
const std::string& this_build_id();

}  // namespace iskra
