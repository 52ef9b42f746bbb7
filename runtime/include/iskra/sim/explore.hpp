#pragma once

#include <iskra/sim/simulation.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace iskra {

/// It fails by throwing, as `Simulation::check`, expectations and invariants do. It runs many times, so it
/// keeps nothing from one run to the next. The simulation outlives its locals: boots and jobs that use one
/// must not do so in a destructor.
using SimulatedTest = std::function<void(Simulation& cluster)>;

struct ExploreOptions {
  std::uint64_t first_seed = 0;
  std::uint64_t seeds = 100;
  SimulationOptions cluster;       ///< For each run, but for the seed.
  FaultMix faults;                 ///< Added before the test starts. The test may add more.
  bool check_determinism = false;  ///< Runs each seed twice, and fails where the runs differ.
  int shrink_runs = 500;           ///< The most runs to spend on shrinking.
  bool print = true;               ///< Writes a failure's report to stderr.
};

struct ExploredFailure {
  std::uint64_t seed = 0;
  std::string error;
  std::size_t faults_at_first = 0;  ///< How many random faults had struck before shrinking.
  std::vector<DrawnFault> faults;   ///< The fewest of them that still cause the failure.
  Trace trace;                      ///< Of the run with those.
  std::string replay;               ///< A shell command that runs this program again with that run alone.

  /// All of the above, with the end of the trace.
  std::string report() const;
};

struct Exploration {
  std::uint64_t passed = 0;
  std::optional<ExploredFailure> failure;

  /// Whether every seed passed.
  explicit operator bool() const noexcept { return !failure; }
};

/// Runs `test` under one seed after another, each with its own faults, until one fails; then shrinks that.
/// With `ISKRA_REPLAY=SEED` or `ISKRA_REPLAY=SEED:FAULT,...` in the environment it makes that one run
/// instead.
Exploration explore(const ExploreOptions& options, const SimulatedTest& test);

/// Runs `test` twice, and names the first difference between the runs, if there is one. That points at time,
/// randomness, addresses or state that do not come from the simulation.
std::optional<std::string> find_nondeterminism(const SimulationOptions& options, const SimulatedTest& test);

}  // namespace iskra
