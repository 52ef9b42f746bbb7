#include <iskra/base/text.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_builder.hpp"
#include "storage/block_services.hpp"
#include "storage/block_task.hpp"
#include "storage/remote_parts.hpp"
#include "storage/stored_block.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace iskra {
namespace {

using detail::ShuffleLocations;
using detail::StoredBlock;

[[noreturn]] void fail_fetch(ShuffleId shuffle, int map, int partition, const std::string& executor,
                             std::string_view cause) {
  std::string message = concat("cannot read partition ", partition, " of shuffle ", shuffle);
  if (map >= 0) message += concat(" from map ", map);
  if (!executor.empty()) message += concat(" on executor ", executor);
  detail::throw_fetch_failed({shuffle, map, partition, executor, concat(message, ": ", cause)});
}

/// With this many maps, parts of up to this size are copied together as they are found. Coming back to each
/// block to count and to read them would cost far more, since every reducer takes the same locks.
constexpr std::size_t many_maps = 32;
constexpr std::uint64_t scrap_bytes = 1024;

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
    const auto locations = services_.map_locations.find(services_.cluster.tracker, shuffle_, task_);
    if (!locations->registered) fail(-1, "", "the driver knows no such shuffle");
    if (locations->missing_map) fail(*locations->missing_map, "", "its output has no known location");

    outputs_.resize(locations->map_count);
    for (const ShuffleLocations::Holder& holder : locations->holders) {
      if (holder.id.executor == services_.cluster.executor) find_local(holder);
    }
    fetch_remote(storage, *locations);
    if (outputs_.size() >= many_maps) scraps_.emplace(storage, 0);
    return collect();
  }

 private:
  [[noreturn]] void fail(int map, const std::string& executor, std::string_view cause) {
    services_.map_locations.forget(shuffle_);
    fail_fetch(shuffle_, map, partition_, executor, cause);
  }

  void find_local(const ShuffleLocations::Holder& holder) {
    auto blocks = services_.table.find({BlockGroup::shuffle, shuffle_}, holder.tasks);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (!blocks[i]) fail(holder.maps[i], holder.id.executor, "the block is not there");
      outputs_[static_cast<std::size_t>(holder.maps[i])] = std::move(blocks[i]);
    }
  }

  void fetch_remote(const std::shared_ptr<detail::Storage>& storage, const ShuffleLocations& locations) {
    remote_ = detail::fetch_remote_parts(services_.cluster, storage, locations, shuffle_, partition_, pieces_,
                                         task_);
    if (remote_.failure) fail(remote_.failure->map, remote_.failure->executor, remote_.failure->cause);
    if (!remote_.block) return;
    metrics_.remote_bytes_read += remote_.block->bytes();
    metrics_.shuffle_records_read += remote_.block->records();
  }

  std::vector<std::vector<PieceRef>> collect() {
    std::vector<std::vector<PieceRef>> parts(static_cast<std::size_t>(pieces_));
    auto copy = remote_.copies.begin();
    for (int map = 0; map < std::ssize(outputs_); ++map) {
      if (const auto& local = outputs_[static_cast<std::size_t>(map)]) collect_local(local, parts);
      const auto first = copy;
      for (; copy != remote_.copies.end() && copy->map == map; ++copy) {
        parts[static_cast<std::size_t>(copy->piece)].push_back({remote_.block, copy->downloaded_piece});
      }
      if (copy != first) ++metrics_.remote_blocks_fetched;
    }
    if (scraps_) {
      const std::shared_ptr<const Block> scraps = scraps_->finish();
      for (std::vector<PieceRef>& piece : parts) {
        for (PieceRef& part : piece) {
          if (!part.block) part.block = scraps;
        }
      }
    }
    return parts;
  }

  void collect_local(const std::shared_ptr<const Block>& block, std::vector<std::vector<PieceRef>>& parts) {
    const StoredBlock& stored = StoredBlock::of(*block);
    const int first = partition_ * pieces_;
    stored.check_piece(first);
    stored.check_piece(first + pieces_ - 1);
    const auto layout = stored.layout();
    const std::uint64_t bytes_before = metrics_.local_bytes_read;
    for (int piece = first; piece < first + pieces_; ++piece) {
      const std::uint64_t bytes = layout->bytes(piece);
      if (bytes == 0) continue;
      std::vector<PieceRef>& found = parts[static_cast<std::size_t>(piece - first)];
      if (scraps_ && bytes <= scrap_bytes && layout->files().empty()) {
        copy_scrap(*layout, piece, found);
      } else {
        found.push_back({block, piece});
      }
      metrics_.local_bytes_read += bytes;
      metrics_.shuffle_records_read += layout->records(piece);
    }
    if (metrics_.local_bytes_read != bytes_before) ++metrics_.local_blocks_fetched;
  }

  /// Only neighbours share a piece, so that the maps' order holds. Its reference has no block until the end.
  void copy_scrap(const detail::BlockLayout& layout, int piece, std::vector<PieceRef>& found) {
    if (found.empty() || found.back().block) found.push_back({nullptr, scraps_->add_piece()});
    for (const detail::IndexEntry& entry : layout.entries(piece)) {
      scraps_->append(found.back().piece, {entry.place.memory(), entry.end - layout.start_of(entry)},
                      entry.records);
    }
  }

  detail::BlockServices& services_;
  const ShuffleId shuffle_;
  const int partition_;
  const int pieces_;
  const BlockTask& task_;
  TaskMetrics unused_metrics_;
  TaskMetrics& metrics_;

  std::vector<std::shared_ptr<const Block>> outputs_;  ///< By map; null for those held elsewhere.
  detail::RemoteParts remote_;
  std::optional<detail::BlockBuilder> scraps_;
};

}  // namespace

MapStatus BlockManager::put_map_output(ShuffleId shuffle, const BlockTask& task,
                                       std::shared_ptr<const Block> block, int pieces_per_partition) {
  invariant(pieces_per_partition > 0 && block->pieces() % pieces_per_partition == 0,
            "a map output's pieces do not divide into partitions");
  StoredBlock& stored = StoredBlock::of(*block);
  const auto layout = stored.layout();
  std::vector<std::uint64_t> sizes(static_cast<std::size_t>(block->pieces() / pieces_per_partition));
  for (int piece = 0; piece < block->pieces(); ++piece) {
    sizes[static_cast<std::size_t>(piece / pieces_per_partition)] += layout->bytes(piece);
  }
  if (task.metrics != nullptr) {
    task.metrics->shuffle_bytes_written += block->bytes();
    task.metrics->shuffle_records_written += block->records();
  }

  stored.set_hooks({.on_damage = [shuffle, map = task.partition, pieces_per_partition,
                                  executor = services_->cluster.executor](int piece, const Error& error) {
    fail_fetch(shuffle, map, piece / pieces_per_partition, executor, error.what());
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
