#include "storage/piece_scanner.hpp"

#include <iskra/base/error.hpp>

#include <algorithm>
#include <utility>

namespace iskra::detail {

void PieceScanner::open(const Block& block, int piece, PiecePosition from) {
  StoredBlock& stored = StoredBlock::of(block);
  stored.check_piece(piece);
  if (block_ != &stored || !stored.is_current(*layout_)) {
    layout_ = stored.layout();
    block_ = &stored;
    stored.touch();
  }
  piece_ = piece;
  position_ = from;
  seek();
}

void PieceScanner::seek() {
  entries_ = layout_->entries(piece_, entry_room_);
  within_ = {};
  if (position_.bytes == 0 || entries_.empty()) return;

  const std::uint64_t target =
      layout_->start_of(entries_.front()) + std::min(position_.bytes, layout_->bytes(piece_));
  const auto found = std::ranges::upper_bound(entries_, target, {}, &IndexEntry::end);
  const auto passed = static_cast<std::size_t>(found - entries_.begin());
  if (found != entries_.end() && target > layout_->start_of(*found)) {
    // An eviction joins segments, so a reader may find itself inside one.
    within_ = {target - layout_->start_of(*found), position_.records};
    for (const IndexEntry& entry : entries_.first(passed)) within_.records -= entry.records;
  }
  entries_ = entries_.subspan(passed);
}

std::optional<Segment> PieceScanner::next(std::uint64_t limit) {
  if (entries_.empty()) return std::nullopt;
  if (!block_->is_current(*layout_)) {
    layout_ = block_->layout();
    seek();
  }

  const IndexEntry& entry = entries_.front();
  const std::string_view whole = load(entry);
  Segment segment{whole.substr(within_.bytes), static_cast<std::uint32_t>(entry.records - within_.records)};
  if (whole.size() > segment_bytes && segment.bytes.size() > limit) {
    segment = {segment.bytes.substr(0, limit), 0};
    within_.bytes += limit;
  } else {
    entries_ = entries_.subspan(1);
    within_ = {};
    prefetch_next_entry();
  }
  position_.bytes += segment.bytes.size();
  position_.records += segment.records;
  return segment;
}

// The segments of a piece lie apart, and the processor would learn of each too late.
void PieceScanner::prefetch_next_entry() const noexcept {
  if (entries_.empty() || entries_.front().frame_bytes != 0) return;
  const IndexEntry& entry = entries_.front();
  const std::size_t bytes = std::min<std::size_t>(entry.end - layout_->start_of(entry), 1024);
  for (std::size_t at = 0; at < bytes; at += 64) __builtin_prefetch(entry.place.memory() + at);
}

std::string_view PieceScanner::load(const IndexEntry& entry) {
  const std::size_t bytes = entry.end - layout_->start_of(entry);
  if (entry.frame_bytes == 0) return {entry.place.memory(), bytes};
  // Making room may fail on another block's account, which says nothing of this one.
  frames_.reserve(bytes);
  try {
    return frames_.read(*layout_, entry);
  } catch (const Error& error) {
    block_->report_damage(piece_, error);
    throw;
  }
}

std::optional<Segment> SegmentJoiner::add(Segment fragment) {
  if (is_complete_) {
    is_complete_ = false;
    std::string().swap(joined_);
    charge_.set(0);
  }
  if (joined_.empty() && fragment.records > 0) return fragment;

  joined_ += fragment.bytes;
  charge_.set(joined_.size());
  if (fragment.records == 0) return std::nullopt;
  is_complete_ = true;
  return Segment{joined_, fragment.records};
}

}  // namespace iskra::detail
