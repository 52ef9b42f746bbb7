#pragma once

#include "storage/arena.hpp"
#include "storage/packed_pieces.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace iskra::detail {

/// The first appends to a block of many pieces, in the order in which they come. A piece with a record or
/// two would cost far more to open, close and index than to fill. If no more come, they are packed.
class AppendLog {
 public:
  AppendLog(MemoryBudget& budget, int pieces);

  /// Null once the pieces are large enough to have segments of their own.
  char* append(int piece, std::size_t bytes, std::uint32_t records) {
    if (used_ + bytes + (count_ + 1) * sizeof(Entry) > capacity_) [[unlikely]] {
      if (!grow(bytes)) return nullptr;
    }
    // A record has at least one byte, so their number fits where that of the bytes does.
    if (bytes > largest_append) return nullptr;
    entry(count_++) = {piece, static_cast<std::uint16_t>(bytes), static_cast<std::uint16_t>(records)};
    used_ += bytes;
    return memory() + used_ - bytes;
  }

  /// Calls `visit(piece, bytes, records)` for each append.
  template <class Visit>
  void replay(const Visit& visit) const {
    const char* bytes = memory();
    for (std::size_t i = 0; i < count_; ++i) {
      const Entry append = entry(i);
      visit(append.piece, std::string_view(bytes, append.bytes), append.records);
      bytes += append.bytes;
    }
  }

  /// Copies all into `target`. Empty if a piece is too large, most pieces are empty, or the budget refuses.
  PackedPieces pack(Arena& target) const;

 private:
  struct Entry {
    int piece;
    std::uint16_t bytes;
    std::uint16_t records;
  };

  static constexpr std::size_t largest_append = 0xffff;

  char* memory() const noexcept { return reinterpret_cast<char*>(buffer_.get()); }
  /// Bytes fill the buffer from its start, and entries from its end.
  Entry& entry(std::size_t i) const noexcept { return buffer_[capacity_ / sizeof(Entry) - 1 - i]; }
  bool grow(std::size_t bytes);

  MemoryBudget& budget_;
  const std::size_t pieces_;
  MemoryCharge charge_;
  std::unique_ptr<Entry[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
  std::size_t count_ = 0;
};

}  // namespace iskra::detail
