#pragma once

#include <iskra/base/bytes.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace iskra {

/// Immutable encoded records, divided into numbered pieces. Map outputs, cached partitions, spills,
/// broadcasts and large results are all blocks. A BlockWriter makes one.
///
/// A block moves from memory to disk whenever the budget needs its room, also while it is being read. Its
/// memory and files go with its last owner. Thread-safe.
class Block {
 public:
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  int pieces() const noexcept { return pieces_; }
  std::uint64_t bytes() const noexcept { return bytes_; }
  std::uint64_t records() const noexcept { return records_; }
  std::uint64_t bytes(int piece) const;
  std::uint64_t records(int piece) const;

  /// Whether no part of it is on disk just now.
  bool is_in_memory() const;

 protected:
  Block(int pieces, std::uint64_t bytes, std::uint64_t records) noexcept
      : pieces_(pieces), bytes_(bytes), records_(records) {}
  ~Block() = default;

 private:
  int pieces_;
  std::uint64_t bytes_;
  std::uint64_t records_;
};

struct PieceRef {
  std::shared_ptr<const Block> block;
  int piece = 0;

  std::uint64_t bytes() const { return block->bytes(piece); }
  std::uint64_t records() const { return block->records(piece); }
};

/// Whole records: at most 64 KiB of them, or what one larger BlockWriter::append held.
struct Segment {
  std::string_view bytes;
  std::uint32_t records = 0;
};

/// Reads pieces one after another, each in the order in which it was written. It lets go of each block as
/// it passes it. For one thread at a time.
class PieceReader {
 public:
  explicit PieceReader(std::vector<PieceRef> pieces);
  explicit PieceReader(PieceRef piece);
  PieceReader(PieceReader&&) noexcept;
  PieceReader& operator=(PieceReader&&) noexcept;
  ~PieceReader();

  /// The segment is never empty, and is valid until the next call; moving the reader does not disturb it.
  /// Nothing is copied for a block in memory. One on disk takes a buffer of one segment from the budget.
  ///
  /// A damaged file throws FetchFailed if the block is a map output, and else ErrorKind::corrupt or io.
  std::optional<Segment> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A whole piece in one buffer, which is outside the budget.
Bytes read_all(const PieceRef& piece);

}  // namespace iskra
