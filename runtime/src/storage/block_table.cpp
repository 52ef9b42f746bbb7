#include "storage/block_table.hpp"

#include <iterator>
#include <mutex>

namespace iskra::detail {

void BlockTable::IdSet::insert(std::int64_t id) {
  if (contains(id)) return;
  const auto following = last_by_first_.extract(id + 1);
  const std::int64_t last = following ? following.mapped() : id;
  if (contains(id - 1)) {
    std::prev(last_by_first_.upper_bound(id))->second = last;
  } else {
    last_by_first_[id] = last;
  }
}

bool BlockTable::IdSet::contains(std::int64_t id) const {
  const auto after = last_by_first_.upper_bound(id);
  return after != last_by_first_.begin() && std::prev(after)->second >= id;
}

void BlockTable::put(BlockSet set, std::int64_t member, BlockPointer block) {
  std::shared_ptr<const LocalOutputs> outdated;
  const std::unique_lock lock(mutex_);
  if (closed_ || (set.group == BlockGroup::shuffle && removed_shuffles_.contains(set.id))) return;
  Members& members = sets_[set];
  members.blocks[member].swap(block);
  members.outputs.swap(outdated);
}

void BlockTable::remember(BlockSet set, std::shared_ptr<const LocalOutputs> outputs) {
  const std::unique_lock lock(mutex_);
  if (const auto found = sets_.find(set); found != sets_.end()) found->second.outputs.swap(outputs);
}

std::shared_ptr<const LocalOutputs> BlockTable::remembered(BlockSet set) const {
  const std::shared_lock lock(mutex_);
  const auto found = sets_.find(set);
  return found == sets_.end() ? nullptr : found->second.outputs;
}

std::vector<BlockTable::BlockPointer> BlockTable::find(BlockSet set,
                                                       std::span<const std::int64_t> members) const {
  std::vector<BlockPointer> blocks(members.size());
  const std::shared_lock lock(mutex_);
  const auto found = sets_.find(set);
  if (found == sets_.end()) return blocks;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const auto entry = found->second.blocks.find(members[i]); entry != found->second.blocks.end())
      blocks[i] = entry->second;
  }
  return blocks;
}

BlockTable::BlockPointer BlockTable::find(BlockSet set, std::int64_t member) const {
  return std::move(find(set, {&member, 1}).front());
}

BlockTable::BlockPointer BlockTable::take(BlockSet set, std::int64_t member, const Block* block) {
  const std::unique_lock lock(mutex_);
  const auto found = sets_.find(set);
  if (found == sets_.end()) return nullptr;
  const auto entry = found->second.blocks.find(member);
  if (entry == found->second.blocks.end() || entry->second.get() != block) return nullptr;
  BlockPointer taken = std::move(entry->second);
  found->second.blocks.erase(entry);
  if (found->second.blocks.empty()) sets_.erase(found);
  return taken;
}

std::vector<BlockTable::BlockPointer> BlockTable::take(BlockSet set) {
  std::vector<BlockPointer> taken;
  decltype(sets_)::node_type node;
  const std::unique_lock lock(mutex_);
  if (set.group == BlockGroup::shuffle) removed_shuffles_.insert(set.id);
  node = sets_.extract(set);
  if (node) {
    for (auto& entry : node.mapped().blocks) taken.push_back(std::move(entry.second));
  }
  return taken;
}

void BlockTable::close() {
  decltype(sets_) dropped;
  const std::unique_lock lock(mutex_);
  closed_ = true;
  dropped.swap(sets_);
}

std::uint64_t BlockTable::count(BlockGroup group) const {
  std::uint64_t total = 0;
  const std::shared_lock lock(mutex_);
  for (const auto& [set, members] : sets_) {
    if (set.group == group) total += members.blocks.size();
  }
  return total;
}

}  // namespace iskra::detail
