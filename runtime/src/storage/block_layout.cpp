#include "storage/block_layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace iskra::detail {
namespace {

/// A block's own objects, its place in the eviction queue and its entry in a table.
constexpr std::size_t block_overhead = 512;

bool by_piece(const Part& left, const Part& right) { return left.piece < right.piece; }

}  // namespace

void sort_by_piece(std::vector<Part>& parts, int pieces) {
  if (std::is_sorted(parts.begin(), parts.end(), by_piece)) return;
  const auto piece_count = static_cast<std::size_t>(pieces);
  if (parts.size() < piece_count / 16) return std::stable_sort(parts.begin(), parts.end(), by_piece);

  std::vector<std::size_t> next(piece_count + 1);
  for (const Part& part : parts) ++next[static_cast<std::size_t>(part.piece) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Part> sorted(parts.size());
  for (const Part& part : parts) sorted[next[static_cast<std::size_t>(part.piece)]++] = part;
  parts = std::move(sorted);
}

BlockLayout::BlockLayout(MemoryBudget& budget, std::span<const Part> parts, int pieces, Arena memory,
                         FileList files)
    : pieces_(pieces),
      memory_(std::move(memory)),
      files_(std::move(files)),
      is_sparse_(parts.size() < static_cast<std::size_t>(pieces) / 16),
      charge_(budget) {
  entries_.reserve(parts.size());
  row_starts_.reserve((is_sparse_ ? parts.size() : static_cast<std::size_t>(pieces)) + 1);
  std::uint64_t end = 0;
  for (const Part& part : parts) {
    const auto row_start = static_cast<std::uint32_t>(entries_.size());
    if (!is_sparse_) {
      while (row_starts_.size() <= static_cast<std::size_t>(part.piece)) row_starts_.push_back(row_start);
    } else if (row_pieces_.empty() || row_pieces_.back() != part.piece) {
      row_pieces_.push_back(part.piece);
      row_starts_.push_back(row_start);
    }
    end += part.bytes;
    entries_.push_back({part.place, end, part.records, part.frame_bytes});
  }
  const std::size_t rows = is_sparse_ ? row_pieces_.size() : static_cast<std::size_t>(pieces);
  row_starts_.resize(rows + 1, static_cast<std::uint32_t>(entries_.size()));

  charge_.set_quietly(block_overhead + entries_.capacity() * sizeof(IndexEntry) +
                      (row_pieces_.capacity() + row_starts_.capacity()) * sizeof(int) +
                      files_.capacity() * sizeof(FileList::value_type));
}

BlockLayout::BlockLayout(MemoryBudget& budget, PackedPieces packed, int pieces, Arena memory)
    : packed_(packed), pieces_(pieces), memory_(std::move(memory)), charge_(budget) {
  charge_.set_quietly(block_overhead);
}

std::span<const IndexEntry> BlockLayout::entries(int piece, EntryRoom& room) const noexcept {
  if (!packed_) return stored_entries(piece);
  const Segment segment = packed_[piece];
  room = {IndexEntry{}, {Place(segment.bytes.data()), segment.bytes.size(), segment.records}};
  return {&room[1], segment.bytes.empty() ? 0U : 1U};
}

std::span<const IndexEntry> BlockLayout::stored_entries(int piece) const noexcept {
  auto row = static_cast<std::size_t>(piece);
  if (is_sparse_) {
    const auto found = std::lower_bound(row_pieces_.begin(), row_pieces_.end(), piece);
    if (found == row_pieces_.end() || *found != piece) return {};
    row = static_cast<std::size_t>(found - row_pieces_.begin());
  }
  return {entries_.data() + row_starts_[row], row_starts_[row + 1] - row_starts_[row]};
}

std::uint64_t BlockLayout::bytes(int piece) const noexcept {
  if (packed_) return packed_[piece].bytes.size();
  const std::span<const IndexEntry> found = stored_entries(piece);
  return found.empty() ? 0 : found.back().end - start_of(found.front());
}

std::uint64_t BlockLayout::records(int piece) const noexcept {
  if (packed_) return packed_[piece].records;
  std::uint64_t total = 0;
  for (const IndexEntry& entry : stored_entries(piece)) total += entry.records;
  return total;
}

std::vector<Part> BlockLayout::parts() const {
  std::vector<Part> all;
  for (int piece = 0; packed_ && piece < pieces_; ++piece) {
    const auto [bytes, records] = packed_[piece];
    if (!bytes.empty()) all.push_back({Place(bytes.data()), bytes.size(), records, 0, piece});
  }
  all.reserve(entries_.size());
  for (std::size_t row = 0; row + 1 < row_starts_.size(); ++row) {
    const int piece = is_sparse_ ? row_pieces_[row] : static_cast<int>(row);
    for (std::size_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      const IndexEntry& entry = entries_[i];
      all.push_back({entry.place, entry.end - start_of(entry), entry.records, entry.frame_bytes, piece});
    }
  }
  return all;
}

}  // namespace iskra::detail
