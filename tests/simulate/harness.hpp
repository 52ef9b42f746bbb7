#pragma once

#include <iskra/scheduler/listener.hpp>
#include <iskra/sim/simulation.hpp>

#include <array>
#include <cstdint>
#include <string>

#include "scenario.hpp"

namespace simulate {

/// Where a run puts a file of FAIR pools, for settings to name.
inline constexpr const char* pool_file = "/pools.xml";

/// What happened in any number of runs.
struct Tally {
  Tally& operator+=(const Tally& more);
  std::string to_text() const;

  std::int64_t succeeded = 0;  ///< This and the next three count actions.
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  std::int64_t bound_to_succeed_under_faults = 0;
  std::int64_t faults = 0;
  std::int64_t tasks = 0;
  std::int64_t spills = 0;
  std::int64_t listed_tasks = 0;  ///< Launched with a list of a sparse shuffle's blocks that is not empty.
  std::int64_t listed_fetch_failures = 0;
  std::array<std::int64_t, iskra::recovery_path_count> recoveries{};
};

/// Runs the scenario's rounds on a cluster that was made from its options, and makes every check. Throws if
/// one fails.
Tally run_scenario(const Scenario& scenario, iskra::Simulation& cluster);

}  // namespace simulate
