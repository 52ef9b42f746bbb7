#pragma once

#include <iskra/storage/block_cluster.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/map_locations.hpp"
#include "storage/storage.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

/// What other executors hold of one reduce partition, copied into a local block.
struct RemoteParts {
  /// A downloaded piece, and what it is a copy of.
  struct Copy {
    int map;
    int piece;  ///< Within the partition.
    int downloaded_piece;
  };

  struct Failure {
    int map;
    std::string executor;
    std::string cause;
  };

  std::shared_ptr<const Block> block;  ///< Null if nobody had to be asked.
  std::vector<Copy> copies;            ///< In map order.
  std::optional<Failure> failure;
};

/// Waits.
RemoteParts fetch_remote_parts(const BlockCluster& cluster, const std::shared_ptr<Storage>& storage,
                               const ShuffleLocations& locations, ShuffleId shuffle, int partition,
                               int pieces, const BlockTask& task);

}  // namespace iskra::detail
