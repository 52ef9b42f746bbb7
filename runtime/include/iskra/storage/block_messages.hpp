#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/rpc/messages.hpp>
#include <iskra/scheduler/messages.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// How one process reads another's blocks, on the bulk lane. Public so that simulations can match them.
namespace iskra {

inline constexpr const char* block_server_name = "BlockServer";

/// A point in the data that a FetchBlocks names. Its slots are the pieces of the first member, then those of
/// the second, and so on.
struct FetchPosition {
  std::uint32_t slot = 0;
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
};

/// The next `bytes` of a reply's payload.
struct BlockFragment {
  std::uint32_t slot = 0;
  std::uint32_t bytes = 0;
  std::uint32_t records = 0;  ///< 0 if it ends inside a segment, which the next fragment continues.
};

/// A member is missing or cannot be read.
struct BlockFault {
  std::uint32_t member = 0;  ///< An index into FetchBlocks::members.
  std::string message;
};

struct BlockData {
  std::vector<BlockFragment> fragments;
  Bytes payload;
  FetchPosition next;  ///< Its slot is the number of slots once all has been sent.
  std::optional<BlockFault> fault;
  std::uint64_t checksum = 0;  ///< Of all the rest.

  std::string to_text() const;
};

/// Asks for the same pieces of many blocks, as far as one reply holds them. The server remembers nothing, so
/// a request may be repeated or given up at any time.
struct FetchBlocks {
  using Reply = BlockData;

  static constexpr std::uint32_t max_members = 4096;
  static constexpr std::uint32_t max_reply_bytes = std::uint32_t{1} << 20;

  BlockGroup group = BlockGroup::shuffle;
  std::int64_t id = 0;
  std::vector<std::int64_t> members;  ///< Map tasks, a cached partition, or else 0.
  int first_piece = 0;
  int pieces = 1;
  FetchPosition from;
  std::uint32_t reply_bytes = max_reply_bytes;  ///< A reply ends with the segment that reaches this.
};

struct BlockServerProtocol {
  using Messages = iskra::Messages<FetchBlocks>;
};

}  // namespace iskra
