#include "dag/map_output_tracker.hpp"

#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace iskra::scheduling {
namespace {

/// Bounds what the driver keeps for a shuffle beyond a few words for each map.
constexpr std::size_t most_listed_blocks = std::size_t{4} << 20;

bool is_list_of_partitions(const std::vector<int>& list, int partitions) {
  return list.empty() || (list.front() >= 0 && list.back() < partitions &&
                          std::ranges::adjacent_find(list, std::greater_equal{}) == list.end());
}

}  // namespace

void MapOutputTracker::register_shuffle(ShuffleId id, int map_partitions, int reduce_partitions) {
  const auto [entry, is_new] = shuffles_.try_emplace(id);
  if (!is_new) return;
  Shuffle& shuffle = entry->second;
  shuffle.missing = static_cast<std::size_t>(map_partitions);
  shuffle.outputs.resize(shuffle.missing);
  shuffle.reduce_partitions = reduce_partitions;
  if (std::max(map_partitions, reduce_partitions) < MapStatus::sized_partition_limit) {
    shuffle.sized_partitions = static_cast<std::size_t>(reduce_partitions);
  }
}

bool MapOutputTracker::has_output(ShuffleId shuffle, int map_partition) const {
  return shuffles_.at(shuffle).outputs.at(static_cast<std::size_t>(map_partition)).holder != nullptr;
}

std::vector<int> MapOutputTracker::missing_partitions(ShuffleId id) const {
  const Shuffle& shuffle = shuffles_.at(id);
  std::vector<int> missing;
  missing.reserve(shuffle.missing);
  for (std::size_t partition = 0; partition < shuffle.outputs.size(); ++partition) {
    if (shuffle.outputs[partition].holder == nullptr) missing.push_back(static_cast<int>(partition));
  }
  return missing;
}

void MapOutputTracker::register_output(ShuffleId id, int map_partition, const BlockHolder& holder,
                                       TaskId task, MapStatus status) {
  Shuffle& shuffle = shuffles_.at(id);
  Output& output = shuffle.outputs.at(static_cast<std::size_t>(map_partition));
  if (output.holder != nullptr) return;
  if (status.log_sizes.size() != shuffle.sized_partitions) status.log_sizes = std::vector<std::uint8_t>();
  if (status.filled && shuffle.listed_blocks + status.filled->size() <= most_listed_blocks &&
      is_list_of_partitions(*status.filled, shuffle.reduce_partitions)) {
    shuffle.listed_blocks += status.filled->size();
  } else {
    status.filled.reset();
  }
  output = {&holder, task, std::move(status)};
  --shuffle.missing;
  shuffle.encoded = {};
}

void MapOutputTracker::forget(Shuffle& shuffle, Output& output) {
  if (output.status.filled) shuffle.listed_blocks -= output.status.filled->size();
  shuffle.is_surveyed = false;
  shuffle.sparse.reset();
  output = {};
  ++shuffle.missing;
  advance_epoch();
}

void MapOutputTracker::forget_output(ShuffleId id, int map_partition, const BlockHolder& holder) {
  const auto entry = shuffles_.find(id);
  if (entry == shuffles_.end()) return;
  Shuffle& shuffle = entry->second;
  if (map_partition < 0 || map_partition >= std::ssize(shuffle.outputs)) return;
  Output& output = shuffle.outputs[static_cast<std::size_t>(map_partition)];
  if (output.holder == &holder) forget(shuffle, output);
}

void MapOutputTracker::forget_outputs_on(const BlockHolder& holder) {
  for (auto& [id, shuffle] : shuffles_) {
    for (Output& output : shuffle.outputs) {
      if (output.holder == &holder) forget(shuffle, output);
    }
  }
  advance_epoch();
}

void MapOutputTracker::forget_outputs_of(ShuffleId id) {
  Shuffle& shuffle = shuffles_.at(id);
  for (Output& output : shuffle.outputs) {
    if (output.holder != nullptr) forget(shuffle, output);
  }
}

void MapOutputTracker::add_input_sizes(ShuffleId shuffle, InputSizes& sizes) const {
  for (const Output& output : shuffles_.at(shuffle).outputs) {
    const std::size_t partitions = output.status.log_sizes.size();
    if (partitions == 0) continue;
    std::vector<std::uint64_t>& on_host = sizes[output.holder->id.host];
    on_host.resize(std::max(on_host.size(), partitions));
    for (std::size_t partition = 0; partition < partitions; ++partition) {
      on_host[partition] += output.status.estimated_size(static_cast<int>(partition));
    }
  }
}

Bytes MapOutputTracker::encoded_statuses(ShuffleId id) {
  MapOutputStatuses statuses{.epoch = epoch_};
  const auto entry = shuffles_.find(id);
  if (entry == shuffles_.end()) return encode(statuses);
  Shuffle& shuffle = entry->second;
  if (!shuffle.encoded.empty() && shuffle.encoded_epoch == epoch_) return shuffle.encoded;

  statuses.registered = true;
  statuses.outputs.reserve(shuffle.outputs.size());
  std::unordered_map<const BlockHolder*, int> servers;
  for (const Output& output : shuffle.outputs) {
    MapOutputLocation& location = statuses.outputs.emplace_back();
    if (output.holder == nullptr) continue;
    const auto [server, is_new] = servers.try_emplace(output.holder, static_cast<int>(servers.size()));
    if (is_new) statuses.servers.push_back(output.holder->id);
    location = {server->second, output.task};
  }
  shuffle.encoded_epoch = epoch_;
  shuffle.encoded = encode(statuses);
  return shuffle.encoded;
}

const SparseShuffle* MapOutputTracker::sparse(ShuffleId id) {
  Shuffle& shuffle = shuffles_.at(id);
  if (shuffle.missing == 0 && !std::exchange(shuffle.is_surveyed, true)) survey(id, shuffle);
  return shuffle.sparse ? &*shuffle.sparse : nullptr;
}

void MapOutputTracker::survey(ShuffleId id, Shuffle& shuffle) {
  const auto reducers = static_cast<std::size_t>(shuffle.reduce_partitions);
  std::size_t blocks = shuffle.listed_blocks;
  for (const Output& output : shuffle.outputs) blocks += output.status.filled ? 0 : reducers;
  // Lists pay if they spare the average reducer at least half of the holders.
  const auto pays = [&](std::size_t holders) { return blocks * 2 <= reducers * holders; };
  if (blocks > most_listed_blocks || !pays(shuffle.outputs.size())) return;

  std::unordered_set<const BlockHolder*> holders;
  std::vector<SparseShuffle::Map> maps;
  maps.reserve(shuffle.outputs.size());
  for (const Output& output : shuffle.outputs) {
    holders.insert(output.holder);
    const BlockManagerId& holder = output.holder->id;
    maps.push_back({{static_cast<int>(maps.size()), output.task, holder.executor, holder.contact},
                    output.status.filled ? &*output.status.filled : nullptr});
  }
  if (pays(holders.size())) shuffle.sparse.emplace(id, shuffle.reduce_partitions, maps);
}

void MapOutputTracker::list_state(std::vector<std::string>& lines) const {
  for (const auto& [id, shuffle] : shuffles_) lines.push_back(concat("shuffle ", id));
}

}  // namespace iskra::scheduling
