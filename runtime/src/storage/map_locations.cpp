#include "storage/map_locations.hpp"

#include <iskra/codec/codec.hpp>

#include "storage/block_task.hpp"

#include <algorithm>
#include <utility>

namespace iskra::detail {
namespace {

using Answer = std::shared_ptr<const ShuffleLocations>;

Answer arrange(const Bytes& reply) {
  auto statuses = decode<MapOutputStatuses>(reply);
  ShuffleLocations locations{.epoch = statuses.epoch, .registered = statuses.registered};
  for (BlockManagerId& server : statuses.servers) locations.holders.push_back({std::move(server)});
  int map = 0;
  for (const MapOutputLocation& output : statuses.outputs) {
    if (const auto server = static_cast<std::size_t>(output.server); server < locations.holders.size()) {
      locations.holders[server].maps.push_back(map);
      locations.holders[server].tasks.push_back(output.task);
    } else if (!locations.missing_map) {
      locations.missing_map = map;
    }
    ++map;
  }
  std::erase_if(locations.holders,
                [](const ShuffleLocations::Holder& holder) { return holder.maps.empty(); });
  return std::make_shared<const ShuffleLocations>(std::move(locations));
}

Answer find_listed(ShuffleId shuffle, int partition, const BlockTask& task) {
  for (Reader reader(task.inputs); !reader.empty();) {
    const auto list = decode<InputList>(reader);
    Reader listed(std::string_view(reader.take(list.bytes), list.bytes));
    if (list.shuffle != shuffle || list.partition != partition) continue;
    std::vector<InputBlock> blocks;
    while (!listed.empty()) blocks.push_back(decode<InputBlock>(listed));

    ShuffleLocations locations{.epoch = task.epoch, .registered = true, .is_whole = false};
    std::ranges::stable_sort(blocks, {}, &InputBlock::executor);
    for (const InputBlock& block : blocks) {
      if (block.map < 0 || block.map >= list.map_count) throw_undecodable("an input list names no such map");
      if (locations.holders.empty() || locations.holders.back().id.executor != block.executor) {
        locations.holders.push_back({{.executor = block.executor, .contact = block.contact}});
      }
      locations.holders.back().maps.push_back(block.map);
      locations.holders.back().tasks.push_back(block.task);
    }
    return std::make_shared<const ShuffleLocations>(std::move(locations));
  }
  return nullptr;
}

bool is_complete(const SharedFuture<Answer>& answer) {
  try {
    return answer.get()->registered && !answer.get()->missing_map;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Answer MapLocations::find(const RpcEndpointRef<TrackerProtocol>& tracker, ShuffleId shuffle, int partition,
                          const BlockTask& task) {
  if (Answer listed = find_listed(shuffle, partition, task)) return listed;
  std::unique_lock lock(mutex_);
  const std::uint64_t first_fresh = asks_ + 1;
  lock.unlock();

  for (std::uint64_t oldest = 0;; oldest = first_fresh) {
    const Entry entry = entry_for(tracker, shuffle, oldest);
    try {
      wait_for_task(task, entry.answer, "the locations of map outputs");
    } catch (...) {
      // A killed task may have asked after the shuffle's removal, and then nobody else would clear the entry.
      forget(shuffle, entry.number);
      throw;
    }
    const bool complete = is_complete(entry.answer);
    if (!complete) forget(shuffle, entry.number);
    if (entry.number >= first_fresh || (complete && entry.answer.get()->epoch >= task.epoch)) {
      return entry.answer.get();
    }
  }
}

MapLocations::Entry MapLocations::entry_for(const RpcEndpointRef<TrackerProtocol>& tracker, ShuffleId shuffle,
                                            std::uint64_t oldest) {
  std::unique_lock lock(mutex_);
  if (const auto found = entries_.find(shuffle); found != entries_.end() && found->second.number >= oldest) {
    return found->second;
  }
  Promise<Answer> promise;
  Entry entry = entries_[shuffle] = {++asks_, promise.future().share()};
  lock.unlock();

  tracker.ask(GetMapOutputStatuses{shuffle})
      .on_ready([promise = std::move(promise)](Future<Bytes> reply) mutable {
        promise.set_from([&] { return arrange(reply.get()); });
      });
  return entry;
}

void MapLocations::forget(ShuffleId shuffle, std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(shuffle);
  if (found != entries_.end() && found->second.number == number) entries_.erase(found);
}

void MapLocations::forget(ShuffleId shuffle) {
  const std::lock_guard lock(mutex_);
  entries_.erase(shuffle);
}

void MapLocations::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

std::size_t MapLocations::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

}  // namespace iskra::detail
