// Executors as holders of map outputs and cached partitions, and the removal of those.
#include "dag/job_scheduler.hpp"

#include <utility>

namespace iskra::scheduling {

void JobScheduler::on(const ExecutorAdded& event) {
  ++executors_by_host_[event.executor.host];
  holders_.emplace(event.executor.executor, std::make_unique<BlockHolder>(BlockHolder{event.executor}));
}

void JobScheduler::on(const ExecutorLost& event) {
  const auto entry = holders_.find(event.executor);
  if (entry == holders_.end()) return;
  const BlockHolder& holder = *entry->second;
  forget_blocks_on(holder);
  commits_.executor_lost(event.executor);
  if (--executors_by_host_[holder.id.host] == 0) executors_by_host_.erase(holder.id.host);
  holders_.erase(entry);
}

void JobScheduler::forget_blocks_on(const BlockHolder& holder) {
  outputs_.forget_outputs_on(holder);
  caches_.forget_blocks_on(holder);
}

void JobScheduler::on(const UpdateBlockInfo& event) {
  const auto holder = holders_.find(event.executor);
  if (holder == holders_.end()) return;
  if (caches_.update(event.cache, event.partition, *holder->second, event.present)) {
    effects_.events.post([&] {
      return event::BlockUpdated{caches_.rdd_of(event.cache), event.partition, event.executor, event.present,
                                 event.memory_bytes,          event.disk_bytes};
    });
  } else if (event.present) {
    // A task stored it after the removal.
    remove_blocks(BlockGroup::cache, event.cache, event.executor);
  }
}

std::vector<BlockManagerId> JobScheduler::answer(const GetLocations& request) const {
  std::vector<BlockManagerId> locations;
  for (const BlockHolder* holder : caches_.holders(request.cache, request.partition)) {
    locations.push_back(holder->id);
  }
  return locations;
}

void JobScheduler::on(const RemoveShuffle& event) {
  if (Stage* writer = graph_.find_writer(event.shuffle)) {
    writer->remove_shuffle_afterwards = true;
  } else if (outputs_.contains(event.shuffle)) {
    outputs_.unregister_shuffle(event.shuffle);
    provenance_.forget_shuffle(event.shuffle);
    remove_blocks(BlockGroup::shuffle, event.shuffle);
  }
}

void JobScheduler::on(const RemoveRdd& event) {
  if (const auto cache = caches_.unregister_rdd(event.rdd)) {
    provenance_.forget_cache(event.rdd);
    effects_.events.post([&] { return event::RddUnpersisted{event.rdd}; });
    remove_blocks(BlockGroup::cache, *cache);
  }
}

void JobScheduler::remove_blocks(BlockGroup group, int id, const std::string& executor) {
  effects_.to_driver_endpoint.emplace_back(ForwardRemoval{executor, {group, id}});
}

}  // namespace iskra::scheduling
