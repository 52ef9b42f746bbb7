#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <optional>

// What the runtime keeps in the fields that the scheduler passes along unread.
namespace iskra::detail {

/// RddDescription::computation.
struct RddRecipe {
  Bytes computation;   ///< A shipped Computation.
  Bytes cache_format;  ///< A shipped CacheFormat, if the RDD is persisted.
  bool poisons_batches = false;
};

/// ShuffleEdge::writer, and a job's action.
struct WorkRecipe {
  std::optional<ShuffleId> shuffle;
  Bytes body;  ///< A shipped MapWriter if there is a shuffle, else an Action.
};

inline constexpr int max_partitions = 10'000'000;

/// Throws ErrorKind::invalid_argument below `least`, and ErrorKind::limit above max_partitions.
void check_partition_count(std::int64_t partitions, int least = 1);

}  // namespace iskra::detail
