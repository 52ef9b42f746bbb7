#pragma once

#include <iskra/storage/block.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace iskra {

class BlockManager;

namespace detail {

/// The room left in a piece's open segment.
struct PieceCursor {
  char* advance(std::size_t bytes, std::uint32_t more_records) noexcept {
    char* const room = at;
    at = room + bytes;
    records += more_records;
    return room;
  }

  char* at = nullptr;
  char* end = nullptr;
  char* start = nullptr;
  std::uint32_t records = 0;
  std::uint32_t earlier_bytes = 0;  ///< Saturates. It sets the size of the next segment.
};

class BlockBuilder;

}  // namespace detail

/// Builds a Block, to whose pieces records may come in any order. It takes memory from the budget, and
/// writes to disk by itself when it gets no more. For one thread at a time.
///
/// A disk that is full or broken throws ErrorKind::io, naming the directory.
class BlockWriter {
 public:
  BlockWriter(BlockManager& blocks, int pieces);
  BlockWriter(BlockWriter&&) noexcept;
  BlockWriter& operator=(BlockWriter&&) noexcept;
  ~BlockWriter();

  /// Room for `records` whole records of `bytes` bytes in all, at least one of each. The caller fills it
  /// before its next call to this writer. The piece number is not checked.
  char* append(int piece, std::size_t bytes, std::uint32_t records = 1) {
    detail::PieceCursor& cursor = cursors_[piece];
    if (bytes > static_cast<std::size_t>(cursor.end - cursor.at)) [[unlikely]] {
      return append_elsewhere(piece, bytes, records);
    }
    return cursor.advance(bytes, records);
  }

  /// Appends one large value in parts that each count as a record, for `read_all` to join.
  void append_bytes(int piece, std::string_view bytes);

  /// No other call may follow.
  std::shared_ptr<Block> finish();

 private:
  char* append_elsewhere(int piece, std::size_t bytes, std::uint32_t records);

  std::unique_ptr<detail::BlockBuilder> builder_;
  detail::PieceCursor* cursors_;
};

}  // namespace iskra
