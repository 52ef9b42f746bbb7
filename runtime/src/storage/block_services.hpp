#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/storage/block_cluster.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_table.hpp"
#include "storage/map_locations.hpp"

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace iskra::detail {

/// What a BlockManager knows beyond the bytes of its blocks. The hooks of blocks refer to it weakly.
struct BlockServices {
  /// Set before the first task, and only read from then on.
  BlockCluster cluster;
  bool is_serving = false;

  BlockTable table;
  MapLocations map_locations;

  /// Keeps the reports on a cached partition in the order of the changes that they tell of.
  std::mutex cache_mutex;

  std::atomic<SharedId> next_shared_id = 0;
  std::mutex shared_mutex;
  /// The pieces of shared blocks that some task is fetching.
  std::map<std::pair<SharedId, int>, SharedFuture<void>> shared_fetches;
};

}  // namespace iskra::detail
