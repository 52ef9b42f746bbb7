#pragma once

#include "dag/cache_locations.hpp"
#include "dag/map_output_tracker.hpp"

#include <iskra/scheduler/lineage.hpp>

#include <span>
#include <vector>

namespace iskra::scheduling {

/// Where each of `partitions` of the last of a stage's `rdds` would best be computed; empty if it is all the
/// same. Map output sizes count only if `outputs` is given.
PreferredLocations place_tasks(std::span<const RddDescription* const> rdds, std::span<const int> partitions,
                               const CacheLocations& caches, const MapOutputTracker* outputs);

}  // namespace iskra::scheduling
