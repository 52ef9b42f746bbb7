#pragma once

#include <iskra/storage/block.hpp>

#include "storage/block_builder.hpp"
#include "storage/stored_block.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <vector>

namespace iskra::detail {

/// Lists the parts of a reduce partition's pieces, one piece after another. Small neighbours in memory are
/// copied together as they are found, since coming back to each block to count and to read them costs far
/// more. It holds Storage::layouts, so its caller may neither wait nor take memory from the budget.
class PartCollector {
 public:
  explicit PartCollector(std::shared_ptr<Storage> storage);

  /// Adds a piece of a block to the current piece. False if it is empty.
  bool add(const std::shared_ptr<const Block>& block, int piece) {
    const PackedPieces packed = layout_of(*block, piece).packed();
    if (!packed || packed[piece].bytes.size() > scrap_bytes) return add_slowly(block, piece);
    // No branch on whether it is empty, which cannot be predicted.
    const Segment segment = packed[piece];
    std::size_t done = 0;
    do {
      std::memcpy(&gathered_[gathered_bytes_ + done], segment.bytes.data() + done, PackedPieces::padding);
      done += PackedPieces::padding;
    } while (done < segment.bytes.size());
    note_gathered(segment);
    if (gathered_bytes_ >= most_gathered) store_gathered();
    return !segment.bytes.empty();
  }

  void end_piece();

  /// Of the pieces that have ended.
  std::uint64_t bytes() const noexcept { return bytes_; }
  std::uint64_t records() const noexcept { return records_; }

  std::vector<std::vector<PieceRef>> finish() &&;

 private:
  static constexpr std::size_t scrap_bytes = 1024;
  static constexpr std::size_t most_gathered = std::size_t{16} << 10;

  static const BlockLayout& layout_of(const Block& block, int piece) {
    const StoredBlock& stored = StoredBlock::of(block);
    stored.check_piece(piece);
    return stored.held_layout();
  }

  void note_gathered(Segment segment) noexcept {
    gathered_bytes_ += segment.bytes.size();
    gathered_records_ += segment.records;
  }

  bool add_slowly(const std::shared_ptr<const Block>& block, int piece);
  void store_gathered();

  const std::shared_ptr<Storage> storage_;
  std::vector<std::vector<PieceRef>> pieces_;
  std::vector<PieceRef> parts_;  ///< Of the current piece. Those of `scraps_` have no block until the end.
  std::uint64_t bytes_ = 0;
  std::uint64_t records_ = 0;

  std::optional<BlockBuilder> scraps_;
  std::unique_ptr<char[]> gathered_;
  std::size_t gathered_bytes_ = 0;
  std::uint32_t gathered_records_ = 0;
  std::shared_lock<std::shared_mutex> layouts_;
};

}  // namespace iskra::detail
