#include "storage/append_log.hpp"

#include <iskra/codec/codec.hpp>

#include "storage/storage.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

namespace iskra::detail {
namespace {

constexpr std::size_t logged_bytes_per_piece = 512;
constexpr std::size_t first_log = 4096;
constexpr std::size_t largest_log = std::size_t{4} << 20;

}  // namespace

AppendLog::AppendLog(MemoryBudget& budget, int pieces)
    : budget_(budget), pieces_(static_cast<std::size_t>(pieces)), charge_(budget) {}

bool AppendLog::grow(std::size_t bytes) {
  const std::size_t most = std::min({pieces_ * logged_bytes_per_piece, budget_.floor() / 4, largest_log}) /
                           sizeof(Entry) * sizeof(Entry);
  const std::size_t needed = used_ + bytes + (count_ + 1) * sizeof(Entry);
  if (needed > most) return false;
  const std::size_t capacity = std::min(std::max({first_log, 4 * capacity_, std::bit_ceil(needed)}), most);
  charge_.set(capacity);
  auto buffer = std::make_unique_for_overwrite<Entry[]>(capacity / sizeof(Entry));
  if (count_ != 0) {
    std::memcpy(buffer.get(), memory(), used_);
    std::copy_n(&entry(count_ - 1), count_, &buffer[capacity / sizeof(Entry) - count_]);
  }
  buffer_ = std::move(buffer);
  capacity_ = capacity;
  return true;
}

PackedPieces AppendLog::pack(Arena& target) const {
  using Start = PackedPieces::Start;
  if (count_ < pieces_ / 8) return {};

  // Each piece's start is kept one place up until its records are in.
  std::vector<Start> starts(pieces_ + 1);
  Start* const next = starts.data() + 1;
  replay([next](int piece, std::string_view bytes, std::uint32_t records) {
    next[piece].bytes += static_cast<std::uint32_t>(bytes.size());
    next[piece].records += records;
  });
  Start total;
  for (std::size_t piece = 0; piece < pieces_; ++piece) {
    const Start size = next[piece];
    if (size.bytes > segment_bytes) return {};
    next[piece] = {total.bytes, total.records + size.records};
    total = {total.bytes + size.bytes, total.records + size.records};
  }

  const std::size_t index_bytes = starts.size() * sizeof(Start);
  const std::size_t all_bytes = index_bytes + used_ + PackedPieces::padding;
  char* const index = target.allocate_exactly(all_bytes, budget_.claim_for(all_bytes));
  if (index == nullptr) return {};
  char* const packed = index + index_bytes;
  replay([next, packed](int piece, std::string_view bytes, std::uint32_t /*records*/) {
    const std::uint32_t start = next[piece].bytes;
    next[piece].bytes = start + static_cast<std::uint32_t>(bytes.size());
    copy_bytes(packed + start, bytes.data(), bytes.size());
  });
  std::memcpy(index, starts.data(), index_bytes);
  return {reinterpret_cast<const Start*>(index), packed};
}

}  // namespace iskra::detail
