#pragma once

#include <iskra/base/error.hpp>
#include <iskra/storage/block.hpp>

#include "storage/block_layout.hpp"
#include "storage/storage.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace iskra::detail {

/// What a block's keeper wants to hear. Both are called with no lock held.
struct BlockHooks {
  /// Comes before an eviction. If that leaves the block with no owner, it is not written.
  std::function<void()> on_evict;
  /// Comes when a read fails, and may throw another error in place of the one that it is given.
  std::function<void(int piece, const Error& error)> on_damage;
};

/// The only kind of Block.
class StoredBlock final : public Block, public Evictable {
 public:
  /// Also offers its memory to the budget.
  static std::shared_ptr<StoredBlock> make(std::shared_ptr<Storage> storage, std::vector<Part> parts,
                                           int pieces, Arena memory, FileList files);
  static std::shared_ptr<StoredBlock> make(std::shared_ptr<Storage> storage, PackedPieces packed, int pieces,
                                           Arena memory);

  /// A const Block promises its records, not where they lie.
  static StoredBlock& of(const Block& block) noexcept {
    return static_cast<StoredBlock&>(const_cast<Block&>(block));
  }

  StoredBlock(std::shared_ptr<Storage> storage, std::shared_ptr<const BlockLayout> layout, int pieces,
              std::uint64_t bytes, std::uint64_t records);
  ~StoredBlock();

  const std::shared_ptr<Storage>& storage() const noexcept { return storage_; }
  std::shared_ptr<const BlockLayout> layout() const;
  /// For a caller that holds Storage::layouts, and visits too many blocks to lock each.
  const BlockLayout& held_layout() const noexcept { return *current_.load(std::memory_order_relaxed); }
  /// For such a caller: starts to load a packed piece. A loop of these has many misses of the cache in
  /// flight.
  void prefetch_held(int piece) const noexcept {
    const PackedPieces packed = held_layout().packed();
    if (!packed || piece < 0 || piece >= pieces()) return;
    const std::string_view bytes = packed[piece].bytes;
    __builtin_prefetch(bytes.data());
    __builtin_prefetch(bytes.data() + PackedPieces::padding - 1);
    __builtin_prefetch(bytes.data() + std::min(bytes.size(), 3 * PackedPieces::padding - 1));
  }
  bool is_current(const BlockLayout& layout) const noexcept {
    return current_.load(std::memory_order_relaxed) == &layout;
  }

  /// Throws ErrorKind::invalid_argument if there is no such piece.
  void check_piece(int piece) const {
    if (piece < 0 || piece >= pieces()) throw_no_piece(piece);
  }

  void set_hooks(BlockHooks hooks);
  void report_damage(int piece, const Error& error) const;

  void touch() noexcept { storage_->budget.touch(*this); }
  void evict(const std::shared_ptr<Evictable>& self) override;

  /// Leaves nothing in memory, unless another thread is seeing to that already.
  static void move_to_disk(const std::shared_ptr<const Block>& block);

 private:
  static std::shared_ptr<StoredBlock> offered(std::shared_ptr<StoredBlock> block);
  [[noreturn]] void throw_no_piece(int piece) const;
  void write_out();

  const std::shared_ptr<Storage> storage_;
  mutable std::mutex mutex_;
  std::shared_ptr<const BlockLayout> layout_;
  std::atomic<const BlockLayout*> current_;
  std::shared_ptr<const BlockHooks> hooks_;
};

}  // namespace iskra::detail
