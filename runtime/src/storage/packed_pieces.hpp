#pragma once

#include <iskra/storage/block.hpp>

#include <cstddef>
#include <cstdint>

namespace iskra::detail {

/// Small pieces that lie one after another in memory, each a single segment, behind an index of 8 bytes for
/// each. It owns nothing.
struct PackedPieces {
  /// Of all pieces before one.
  struct Start {
    std::uint32_t bytes = 0;
    std::uint32_t records = 0;
  };

  /// How many bytes may be read past the end of any piece.
  static constexpr std::size_t padding = 64;

  explicit operator bool() const noexcept { return starts != nullptr; }

  Segment operator[](int piece) const noexcept {
    const Start start = starts[piece];
    const Start end = starts[piece + 1];
    return {{bytes + start.bytes, end.bytes - start.bytes}, end.records - start.records};
  }

  const Start* starts = nullptr;  ///< One more than there are pieces.
  const char* bytes = nullptr;
};

}  // namespace iskra::detail
