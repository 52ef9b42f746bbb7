#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace iskra {

/// What the driver learns of one map output. It knows the task and the executor already.
struct MapStatus {
  /// Sizes only serve to place reducers, which pays only in shuffles with fewer maps and reducers than this.
  static constexpr int sized_partition_limit = 1000;

  /// From the bytes in each reduce partition.
  static MapStatus from_sizes(std::span<const std::uint64_t> sizes);

  /// Within 10%, and 0 only for an empty partition. Needs `log_sizes`.
  std::uint64_t estimated_size(int reduce_partition) const;

  std::uint64_t total_bytes = 0;
  std::vector<std::uint8_t> log_sizes;  ///< By reduce partition; empty from the limit on.
  /// The reduce partitions that are not empty, rising, if they are at most an eighth of all and at most
  /// 1,024.
  std::optional<std::vector<int>> filled{};
};

/// An executor as a holder of blocks.
struct BlockManagerId {
  std::string executor;
  std::string host;
  Bytes contact;  ///< How to reach its block server, as the executor gave it when it registered.

  bool operator==(const BlockManagerId&) const = default;
};

struct MapOutputLocation {
  int server = -1;   ///< An index into MapOutputStatuses::servers, or -1 if the output is missing.
  TaskId task = -1;  ///< The attempt that wrote it. Only that attempt's output may be read.
};

/// Where the outputs of one shuffle are.
struct MapOutputStatuses {
  /// The answer is good for tasks stamped with this epoch or a lower one, unless an output is missing.
  Epoch epoch = 0;
  bool registered = false;  ///< False for a shuffle that was removed or never ran.
  std::vector<BlockManagerId> servers;
  std::vector<MapOutputLocation> outputs;  ///< By map partition.
};

/// All of one reduce partition that may not be empty. A task gets it with its launch if most of the shuffle's
/// blocks are empty, and then asks only their holders. It is followed by its InputBlocks, in map order.
struct InputList {
  ShuffleId shuffle = 0;
  int partition = 0;
  int map_count = 0;
  std::uint32_t bytes = 0;  ///< Of the InputBlocks.
};

struct InputBlock {
  int map = 0;
  TaskId task = 0;
  std::string executor;
  Bytes contact;
};

}  // namespace iskra
