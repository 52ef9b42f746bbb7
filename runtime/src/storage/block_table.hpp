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

class LocalOutputs;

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

  /// Kept with the set, if there is one, so that each reducer need not find its blocks one by one.
  void remember(BlockSet set, std::shared_ptr<const LocalOutputs> outputs);
  /// Null if there are none, or a block has been put since.
  std::shared_ptr<const LocalOutputs> remembered(BlockSet set) const;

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

  struct Members {
    std::unordered_map<std::int64_t, BlockPointer> blocks;
    std::shared_ptr<const LocalOutputs> outputs;
  };

  mutable std::shared_mutex mutex_;
  std::map<BlockSet, Members> sets_;
  IdSet removed_shuffles_;
  bool closed_ = false;
};

}  // namespace iskra::detail
