#include "dag/map_output_tracker.hpp"

#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace iskra::scheduling {

void MapOutputTracker::register_shuffle(ShuffleId id, int map_partitions, int reduce_partitions) {
  const auto [entry, is_new] = shuffles_.try_emplace(id);
  if (!is_new) return;
  Shuffle& shuffle = entry->second;
  shuffle.missing = static_cast<std::size_t>(map_partitions);
  shuffle.outputs.resize(shuffle.missing);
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
  output = {&holder, task, std::move(status)};
  --shuffle.missing;
  shuffle.encoded = {};
}

void MapOutputTracker::forget(Shuffle& shuffle, Output& output) {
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

void MapOutputTracker::list_state(std::vector<std::string>& lines) const {
  for (const auto& [id, shuffle] : shuffles_) lines.push_back(concat("shuffle ", id));
}

}  // namespace iskra::scheduling
