#pragma once

#include "storage/arena.hpp"
#include "storage/packed_pieces.hpp"
#include "storage/scratch.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace iskra::detail {

/// Where some bytes are: in memory, or as one frame of a file.
class Place {
 public:
  Place() = default;
  explicit Place(const char* memory) noexcept : memory_(memory) {}
  Place(std::size_t file, std::uint64_t offset) noexcept : frame_(file << offset_bits | offset) {}

  const char* memory() const noexcept { return memory_; }
  std::size_t file() const noexcept { return frame_ >> offset_bits; }
  std::uint64_t offset() const noexcept { return frame_ & ((std::uint64_t{1} << offset_bits) - 1); }

 private:
  static constexpr int offset_bits = 40;

  union {
    const char* memory_ = nullptr;
    std::uint64_t frame_;
  };
};

/// Adjacent bytes of one piece, while a block is being built or moved.
struct Part {
  Place place;
  std::uint64_t bytes = 0;
  std::uint32_t records = 0;      ///< 0 if the part ends inside a segment, which the next one continues.
  std::uint32_t frame_bytes = 0;  ///< 0 in memory.
  int piece = 0;
};

/// A Part in a finished index, where there may be millions.
struct IndexEntry {
  Place place;
  std::uint64_t end = 0;  ///< The bytes of this entry and all before it.
  std::uint32_t records = 0;
  std::uint32_t frame_bytes = 0;
};

using FileList = std::vector<std::shared_ptr<ScratchFile>>;

/// Orders parts by piece, and keeps their order within each.
void sort_by_piece(std::vector<Part>& parts, int pieces);

/// A block's bytes and their index. It never changes: eviction replaces it, and readers keep the old one
/// alive until they notice.
class BlockLayout {
 public:
  /// `parts` are in the order of their pieces.
  BlockLayout(MemoryBudget& budget, std::span<const Part> parts, int pieces, Arena memory, FileList files);
  /// The pieces lie in `memory`.
  BlockLayout(MemoryBudget& budget, PackedPieces packed, int pieces, Arena memory);

  /// Empty unless it was made so.
  PackedPieces packed() const noexcept { return packed_; }

  /// A packed block stores no entries, so a piece's one is made here, after one that ends at 0.
  using EntryRoom = std::array<IndexEntry, 2>;
  std::span<const IndexEntry> entries(int piece, EntryRoom& room) const noexcept;

  /// The bytes of all entries before this one.
  std::uint64_t start_of(const IndexEntry& entry) const noexcept {
    return &entry == entries_.data() ? 0 : (&entry - 1)->end;
  }

  std::uint64_t bytes(int piece) const noexcept;
  std::uint64_t records(int piece) const noexcept;

  std::vector<Part> parts() const;
  std::size_t memory_bytes() const noexcept { return memory_.held(); }
  bool is_in_memory() const noexcept { return files_.empty(); }
  const FileList& files() const noexcept { return files_; }

 private:
  std::span<const IndexEntry> stored_entries(int piece) const noexcept;

  PackedPieces packed_;
  int pieces_;
  Arena memory_;
  FileList files_;
  std::vector<IndexEntry> entries_;
  /// The pieces that have entries, if those are few. Otherwise every piece has a row.
  bool is_sparse_ = false;
  std::vector<int> row_pieces_;
  std::vector<std::uint32_t> row_starts_;
  MemoryCharge charge_;
};

}  // namespace iskra::detail
