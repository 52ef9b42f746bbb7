#pragma once

#include <iskra/sim/simulation.hpp>

#include <cstdint>
#include <vector>

#include "draw/dice.hpp"

// What a seed draws whatever kind of job it runs.
namespace simulate {

/// Whether the seed aims at overlapping attempts of a stage, which an even mix hardly reaches: its tasks
/// outlast a resubmission, its limits are generous, and its fetches fail while the executors live on.
bool is_stormy(std::uint64_t seed);

/// Whether the seed aims at sparse shuffles, whose reducers come with lists of their blocks: it has few
/// records, many partitions and several executors.
bool is_sparse(std::uint64_t seed);

iskra::SimulationOptions draw_cluster(std::uint64_t seed);

/// About how long that many tasks take there without faults.
iskra::Duration time_for(int tasks, const iskra::SimulationOptions& cluster);

/// Bounds on faults that strike while about that many tasks run, or while their losses are repaired.
std::vector<iskra::FaultMix> draw_faults(Dice& dice, int tasks, const iskra::SimulationOptions& cluster);

}  // namespace simulate
