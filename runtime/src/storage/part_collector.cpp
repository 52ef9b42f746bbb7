#include "storage/part_collector.hpp"

#include <iskra/codec/codec.hpp>

#include <utility>

namespace iskra::detail {

PartCollector::PartCollector(std::shared_ptr<Storage> storage)
    : storage_(std::move(storage)),
      gathered_(std::make_unique_for_overwrite<char[]>(most_gathered + scrap_bytes)),
      layouts_(storage_->layouts) {}

bool PartCollector::add_slowly(const std::shared_ptr<const Block>& block, int piece) {
  const BlockLayout& layout = layout_of(*block, piece);
  const std::uint64_t bytes = layout.bytes(piece);
  if (bytes == 0) return false;
  if (bytes > scrap_bytes || !layout.is_in_memory()) {
    bytes_ += bytes;
    records_ += layout.records(piece);
    store_gathered();
    parts_.push_back({block, piece});
    return true;
  }
  BlockLayout::EntryRoom room;
  for (const IndexEntry& entry : layout.entries(piece, room)) {
    const std::string_view scrap(entry.place.memory(), entry.end - layout.start_of(entry));
    copy_bytes(&gathered_[gathered_bytes_], scrap.data(), scrap.size());
    note_gathered({scrap, entry.records});
  }
  if (gathered_bytes_ >= most_gathered) store_gathered();
  return true;
}

void PartCollector::store_gathered() {
  if (gathered_bytes_ == 0) return;
  layouts_.unlock();
  bytes_ += gathered_bytes_;
  records_ += gathered_records_;
  if (!scraps_) scraps_.emplace(storage_, 0);
  if (parts_.empty() || parts_.back().block) parts_.push_back({nullptr, scraps_->add_piece()});
  scraps_->append(parts_.back().piece, {gathered_.get(), std::exchange(gathered_bytes_, 0)},
                  std::exchange(gathered_records_, 0));
  layouts_.lock();
}

void PartCollector::end_piece() {
  store_gathered();
  pieces_.push_back(std::exchange(parts_, {}));
}

std::vector<std::vector<PieceRef>> PartCollector::finish() && {
  layouts_.unlock();
  if (!scraps_) return std::move(pieces_);
  const std::shared_ptr<const Block> scraps = scraps_->finish();
  for (std::vector<PieceRef>& parts : pieces_) {
    for (PieceRef& part : parts) {
      if (!part.block) part.block = scraps;
    }
  }
  return std::move(pieces_);
}

}  // namespace iskra::detail
