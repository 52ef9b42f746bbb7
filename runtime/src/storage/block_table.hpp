#pragma once

#include <iskra/scheduler/messages.hpp>
#include <iskra/storage/block.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <shared_mutex>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Blocks that are removed together: a shuffle's, whose members are task ids; a cached RDD's, whose members
/// are partitions; or a shared block or a task result, which is member 0.
struct BlockSet {
  BlockGroup group = BlockGroup::shuffle;
  std::int64_t id = 0;

  auto operator<=>(const BlockSet&) const = default;
};

/// The blocks that a manager keeps by name. Thread-safe. No block is destroyed under its lock.
class BlockTable {
 public:
  using BlockPointer = std::shared_ptr<const Block>;

  /// Replaces a block of that name. Ignored once the table is closed, or the shuffle has been taken: a task
  /// may outlive its job, and nobody would remove its output again.
  void put(BlockSet set, std::int64_t member, BlockPointer block);

  /// Null for each member that is not here.
  std::vector<BlockPointer> find(BlockSet set, std::span<const std::int64_t> members) const;
  BlockPointer find(BlockSet set, std::int64_t member) const;

  /// Null, with nothing changed, unless the name is that block's.
  BlockPointer take(BlockSet set, std::int64_t member, const Block* block);
  std::vector<BlockPointer> take(BlockSet set);

  /// Drops every block.
  void close();

  std::uint64_t count(BlockGroup group) const;

 private:
  /// Ids that mostly come in order, kept as ranges so that a long-lived application holds few.
  class IdSet {
   public:
    void insert(std::int64_t id);
    bool contains(std::int64_t id) const;

   private:
    std::map<std::int64_t, std::int64_t> last_by_first_;
  };

  mutable std::shared_mutex mutex_;
  std::map<BlockSet, std::unordered_map<std::int64_t, BlockPointer>> sets_;
  IdSet removed_shuffles_;
  bool closed_ = false;
};

}  // namespace iskra::detail
