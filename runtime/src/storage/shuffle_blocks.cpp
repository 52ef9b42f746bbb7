#include <iskra/base/text.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_services.hpp"
#include "storage/block_task.hpp"
#include "storage/local_outputs.hpp"
#include "storage/part_collector.hpp"
#include "storage/remote_parts.hpp"
#include "storage/stored_block.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace iskra {
namespace {

using detail::LocalOutputs;
using detail::ShuffleLocations;
using detail::StoredBlock;

[[noreturn]] void fail_fetch(ShuffleId shuffle, int map, int partition, const std::string& executor,
                             std::string_view cause) {
  std::string message = concat("cannot read partition ", partition, " of shuffle ", shuffle);
  if (map >= 0) message += concat(" from map ", map);
  if (!executor.empty()) message += concat(" on executor ", executor);
  detail::throw_fetch_failed({shuffle, map, partition, executor, concat(message, ": ", cause)});
}

constexpr std::size_t prefetched_outputs = 64;

/// Gathers one reduce partition's parts from all holders.
class ShuffleFetch {
 public:
  ShuffleFetch(detail::BlockServices& services, ShuffleId shuffle, int partition, int pieces,
               const BlockTask& task)
      : services_(services),
        shuffle_(shuffle),
        partition_(partition),
        pieces_(pieces),
        task_(task),
        metrics_(task.metrics != nullptr ? *task.metrics : unused_metrics_) {}

  std::vector<std::vector<PieceRef>> run(const std::shared_ptr<detail::Storage>& storage) {
    const auto locations =
        services_.map_locations.find(services_.cluster.tracker, shuffle_, partition_, task_);
    if (!locations->registered) fail(-1, "", "the driver knows no such shuffle");
    if (locations->missing_map) fail(*locations->missing_map, "", "its output has no known location");

    find_local(locations);
    fetch_remote(storage, *locations);
    return collect(storage);
  }

 private:
  [[noreturn]] void fail(int map, const std::string& executor, std::string_view cause) {
    services_.map_locations.forget(shuffle_);
    fail_fetch(shuffle_, map, partition_, executor, cause);
  }

  void find_local(const std::shared_ptr<const ShuffleLocations>& locations) {
    const detail::BlockSet set{BlockGroup::shuffle, shuffle_};
    local_ = services_.table.remembered(set);
    if (local_ && local_->follows(*locations)) return;

    std::vector<LocalOutputs::Output> found;
    for (const ShuffleLocations::Holder& holder : locations->holders) {
      if (holder.id.executor != services_.cluster.executor) continue;
      auto blocks = services_.table.find(set, holder.tasks);
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (!blocks[i]) fail(holder.maps[i], holder.id.executor, "the block is not there");
        found.push_back({holder.maps[i], std::move(blocks[i])});
      }
    }
    local_ = std::make_shared<const LocalOutputs>(locations, std::move(found));
    if (locations->is_whole) services_.table.remember(set, local_);
  }

  void fetch_remote(const std::shared_ptr<detail::Storage>& storage, const ShuffleLocations& locations) {
    remote_ = detail::fetch_remote_parts(services_.cluster, storage, locations, shuffle_, partition_, pieces_,
                                         task_);
    if (remote_.failure) fail(remote_.failure->map, remote_.failure->executor, remote_.failure->cause);
    for (std::size_t i = 0; i < remote_.copies.size(); ++i) {
      if (i == 0 || remote_.copies[i].map != remote_.copies[i - 1].map) ++metrics_.remote_blocks_fetched;
    }
    if (pieces_ > 1) std::ranges::stable_sort(remote_.copies, {}, &detail::RemoteParts::Copy::piece);
  }

  std::vector<std::vector<PieceRef>> collect(const std::shared_ptr<detail::Storage>& storage) {
    const LocalOutputs& outputs = *local_;
    const int first = partition_ * pieces_;
    std::vector<unsigned> has_records(outputs.size());
    detail::PartCollector parts(storage);
    auto copy = remote_.copies.begin();
    for (int piece = 0; piece < pieces_; ++piece) {
      const auto add_copies_before = [&](int map) {
        for (; copy != remote_.copies.end() && copy->piece == piece && copy->map < map; ++copy)
          parts.add(remote_.block, copy->downloaded_piece);
      };
      for (auto rest = outputs.holders_of(first + piece); !rest.empty();) {
        const auto places = rest.first(std::min(prefetched_outputs, rest.size()));
        rest = rest.subspan(places.size());
        for (const std::size_t place : places)
          StoredBlock::of(*outputs[place].block).prefetch_held(first + piece);
        for (const std::size_t place : places) {
          add_copies_before(outputs[place].map);
          has_records[place] |= parts.add(outputs[place].block, first + piece) ? 1U : 0U;
        }
      }
      add_copies_before(std::numeric_limits<int>::max());
      parts.end_piece();
    }
    const std::uint64_t remote_bytes = remote_.block ? remote_.block->bytes() : 0;
    metrics_.remote_bytes_read += remote_bytes;
    metrics_.local_bytes_read += parts.bytes() - remote_bytes;
    metrics_.shuffle_records_read += parts.records();
    metrics_.local_blocks_fetched += static_cast<std::uint64_t>(std::ranges::count(has_records, 1U));
    return std::move(parts).finish();
  }

  detail::BlockServices& services_;
  const ShuffleId shuffle_;
  const int partition_;
  const int pieces_;
  const BlockTask& task_;
  TaskMetrics unused_metrics_;
  TaskMetrics& metrics_;

  std::shared_ptr<const LocalOutputs> local_;
  detail::RemoteParts remote_;
};

}  // namespace

MapStatus BlockManager::put_map_output(ShuffleId shuffle, const BlockTask& task,
                                       std::shared_ptr<const Block> block, int pieces_per_partition) {
  invariant(pieces_per_partition > 0 && block->pieces() % pieces_per_partition == 0,
            "a map output's pieces do not divide into partitions");
  StoredBlock& stored = StoredBlock::of(*block);
  const auto layout = stored.layout();
  std::vector<std::uint64_t> sizes(static_cast<std::size_t>(block->pieces() / pieces_per_partition));
  int piece = 0;
  for (std::uint64_t& size : sizes) {
    for (const int end = piece + pieces_per_partition; piece < end; ++piece) size += layout->bytes(piece);
  }
  if (task.metrics != nullptr) {
    task.metrics->shuffle_bytes_written += block->bytes();
    task.metrics->shuffle_records_written += block->records();
  }

  stored.set_hooks({.on_damage = [shuffle, map = task.partition, pieces_per_partition,
                                  executor = services_->cluster.executor](int damaged, const Error& error) {
    fail_fetch(shuffle, map, damaged / pieces_per_partition, executor, error.what());
  }});
  services_->table.put({BlockGroup::shuffle, shuffle}, task.id, std::move(block));
  return MapStatus::from_sizes(sizes);
}

std::vector<std::vector<PieceRef>> BlockManager::fetch_shuffle(ShuffleId shuffle, int partition,
                                                               int pieces_per_partition,
                                                               const BlockTask& task) {
  invariant(partition >= 0 && pieces_per_partition > 0, "a reduce partition is out of range");
  return ShuffleFetch(*services_, shuffle, partition, pieces_per_partition, task).run(storage_);
}

}  // namespace iskra
