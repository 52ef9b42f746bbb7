#pragma once

// docs/rpc.md describes the wire format.

#include "env/credit_ledger.hpp"

#include <iskra/base/bytes.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/rpc/transport.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

enum class FrameKind : std::uint8_t { hello = 1, messages, reply, failure, credit, claim, goodbye };

struct FrameHeader {
  std::uint32_t body_bytes = 0;
  FrameKind kind{};
};

inline constexpr std::size_t frame_header_bytes = fixed_size<FrameHeader>;
inline constexpr std::size_t max_hello_bytes = std::size_t{256} << 10;

/// What a frame may hold besides its largest message.
inline constexpr std::size_t frame_allowance_bytes = std::size_t{128} << 10;

struct Frame {
  FrameKind kind;
  Bytes body;
};

inline constexpr std::uint32_t wire_version = 1;

/// Follows the version, in the first frame of each side.
struct Hello {
  RpcPeer peer;
  std::uint64_t instance = 0;
  std::uint64_t credit_bytes = 0;
  std::string build_id;
  std::optional<std::vector<MessageDeclaration>> service_messages;
};

/// Starts a `messages` frame, with the two names after it. The receiver zero is the environment itself.
struct RunHeader {
  Flow flow;
  std::uint64_t wire_id = 0;
  std::uint64_t ask = 0;
  bool is_charged = false;

  bool operator==(const RunHeader&) const = default;
};

struct ReplyHeader {
  std::uint64_t ask = 0;
  std::uint64_t fingerprint = 0;
};

/// From here on, this connection carries all that its sender sends to `peer` on `lane`.
struct Claim {
  PeerId peer = 0;
  Lane lane{};
  std::uint64_t generation = 0;
};

/// A `messages` frame whose lengths have been checked. The names are views into the frame.
struct Run {
  RunHeader header;
  std::string_view sender_name;
  std::string_view receiver_name;
  Bytes messages;
  std::uint32_t count = 0;
  std::size_t cost = 0;
};

/// Throws `corrupt`.
Run parse_run(const Bytes& body);

/// A whole frame.
std::string hello_frame(const Hello& hello);

/// Throws `refused`, with the reason, unless the two may talk; or `corrupt`.
Hello check_hello(const Frame& frame, const Hello& ours);

/// Throws `invalid_argument` if the key is too short.
void check_key(std::string_view key);

/// Cuts a connection's bytes into frames. A large one is read straight into its own buffer.
class FrameReader {
 public:
  /// As large as a TLS record.
  using Buffer = std::array<char, std::size_t{16} << 10>;

  /// Readers that take turns may share a buffer, so that an idle connection needs none.
  explicit FrameReader(Buffer& buffer) noexcept : buffer_(buffer) {}

  /// Nothing until a frame is whole. Throws `corrupt` as soon as a header is bad, and what `connection` does.
  std::optional<Frame> next(Connection& connection, std::size_t max_body_bytes);

  /// Frees the buffer for other readers. It is free already when `next` has given nothing.
  void end_turn();

 private:
  /// False if the connection has no more for now.
  bool fill(Connection& connection, char* target, std::size_t size);

  Buffer& buffer_;
  std::string_view buffered_;
  std::array<char, frame_header_bytes> header_bytes_{};
  std::optional<FrameHeader> header_;
  std::shared_ptr<char[]> body_;
  std::size_t filled_ = 0;
  std::vector<char> kept_;  ///< What was buffered when a turn ended.
};

}  // namespace iskra::detail
