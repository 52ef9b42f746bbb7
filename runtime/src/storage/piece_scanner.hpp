#pragma once

#include <iskra/storage/block.hpp>

#include "storage/block_file.hpp"
#include "storage/stored_block.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace iskra::detail {

/// How much of a piece has been read. It means the same before and after an eviction.
struct PiecePosition {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
};

/// Reads a piece as it is stored. A Segment with no records is a fragment, which the next one continues.
class PieceScanner {
 public:
  explicit PieceScanner(std::shared_ptr<Storage> storage)
      : storage_(std::move(storage)), frames_(storage_->budget) {}

  /// The block must live until the next `open` has returned.
  void open(const Block& block, int piece, PiecePosition from = {});

  /// Valid until the next call. Of a segment larger than `segment_bytes` it gives at most `limit` bytes.
  std::optional<Segment> next(std::uint64_t limit = ~std::uint64_t{0});

  bool at_end() const noexcept { return entries_.empty(); }
  PiecePosition position() const noexcept { return position_; }

 private:
  void seek();
  void prefetch_next_entry() const noexcept;
  std::string_view load(const IndexEntry& entry);

  std::shared_ptr<Storage> storage_;
  BlockFileReader frames_;
  StoredBlock* block_ = nullptr;
  int piece_ = 0;
  PiecePosition position_;
  std::shared_ptr<const BlockLayout> layout_;
  BlockLayout::EntryRoom entry_room_;
  std::span<const IndexEntry> entries_;  ///< Those not yet passed.
  PiecePosition within_;                 ///< What has been read of the first of them.
};

/// Joins fragments into the segment that they were cut from.
class SegmentJoiner {
 public:
  explicit SegmentJoiner(MemoryBudget& budget) noexcept : charge_(budget) {}

  /// The segment that `fragment` completes, if it does. It is valid until the next call.
  std::optional<Segment> add(Segment fragment);

 private:
  MemoryCharge charge_;
  std::string joined_;
  bool is_complete_ = false;
};

}  // namespace iskra::detail
