#include "storage/stored_block.hpp"

#include <iskra/base/text.hpp>

#include "storage/block_file.hpp"

#include <utility>

namespace iskra {

std::uint64_t Block::bytes(int piece) const {
  const detail::StoredBlock& stored = detail::StoredBlock::of(*this);
  stored.check_piece(piece);
  return pieces_ == 1 ? bytes_ : stored.layout()->bytes(piece);
}

std::uint64_t Block::records(int piece) const {
  const detail::StoredBlock& stored = detail::StoredBlock::of(*this);
  stored.check_piece(piece);
  return pieces_ == 1 ? records_ : stored.layout()->records(piece);
}

bool Block::is_in_memory() const { return detail::StoredBlock::of(*this).layout()->is_in_memory(); }

namespace detail {

std::shared_ptr<StoredBlock> StoredBlock::make(std::shared_ptr<Storage> storage, std::vector<Part> parts,
                                               int pieces, Arena memory, FileList files) {
  sort_by_piece(parts, pieces);
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  for (const Part& part : parts) {
    bytes += part.bytes;
    records += part.records;
  }
  auto layout = std::make_shared<const BlockLayout>(storage->budget, parts, pieces, std::move(memory),
                                                    std::move(files));
  return offered(
      std::make_shared<StoredBlock>(std::move(storage), std::move(layout), pieces, bytes, records));
}

std::shared_ptr<StoredBlock> StoredBlock::make(std::shared_ptr<Storage> storage, PackedPieces packed,
                                               int pieces, Arena memory) {
  const auto [bytes, records] = packed.starts[pieces];
  auto layout = std::make_shared<const BlockLayout>(storage->budget, packed, pieces, std::move(memory));
  return offered(
      std::make_shared<StoredBlock>(std::move(storage), std::move(layout), pieces, bytes, records));
}

std::shared_ptr<StoredBlock> StoredBlock::offered(std::shared_ptr<StoredBlock> block) {
  if (const std::size_t held = block->layout_->memory_bytes(); held > 0)
    block->storage_->budget.offer(block, held);
  return block;
}

StoredBlock::StoredBlock(std::shared_ptr<Storage> storage, std::shared_ptr<const BlockLayout> layout,
                         int pieces, std::uint64_t bytes, std::uint64_t records)
    : Block(pieces, bytes, records),
      storage_(std::move(storage)),
      layout_(std::move(layout)),
      current_(layout_.get()) {}

StoredBlock::~StoredBlock() { storage_->budget.withdraw(*this); }

std::shared_ptr<const BlockLayout> StoredBlock::layout() const {
  const std::lock_guard lock(mutex_);
  return layout_;
}

void StoredBlock::throw_no_piece(int piece) const {
  throw Error(ErrorKind::invalid_argument, concat("a block of ", pieces(), " pieces has no piece ", piece));
}

void StoredBlock::set_hooks(BlockHooks hooks) {
  auto shared = std::make_shared<const BlockHooks>(std::move(hooks));
  const std::lock_guard lock(mutex_);
  hooks_.swap(shared);
}

void StoredBlock::report_damage(int piece, const Error& error) const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const BlockHooks> hooks = hooks_;
  lock.unlock();
  if (hooks && hooks->on_damage) hooks->on_damage(piece, error);
}

void StoredBlock::evict(const std::shared_ptr<Evictable>& self) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const BlockHooks> hooks = hooks_;
  lock.unlock();
  if (hooks && hooks->on_evict) hooks->on_evict();
  if (self.use_count() > 1) write_out();
}

void StoredBlock::move_to_disk(const std::shared_ptr<const Block>& block) {
  StoredBlock& stored = of(*block);
  MemoryBudget& budget = stored.storage_->budget;
  if (!budget.withdraw(stored)) return;
  try {
    stored.write_out();
  } catch (...) {
    budget.offer({block, &stored}, stored.layout()->memory_bytes());
    throw;
  }
}

void StoredBlock::write_out() {
  const std::shared_ptr<const BlockLayout> old = layout();
  std::vector<Part> on_disk;
  std::vector<Part> in_memory;
  for (const Part& part : old->parts()) (part.frame_bytes != 0 ? on_disk : in_memory).push_back(part);

  // Within a piece, what was spilled while writing comes before what stayed in memory.
  FileList files = old->files();
  write_frames(*storage_, in_memory, on_disk, files);
  sort_by_piece(on_disk, pieces());
  MemoryBudget& budget = storage_->budget;
  auto replacement =
      std::make_shared<const BlockLayout>(budget, on_disk, pieces(), Arena(budget), std::move(files));

  const std::lock_guard unheld(storage_->layouts);
  const std::lock_guard lock(mutex_);
  layout_ = std::move(replacement);
  current_.store(layout_.get(), std::memory_order_relaxed);
}

}  // namespace detail
}  // namespace iskra
