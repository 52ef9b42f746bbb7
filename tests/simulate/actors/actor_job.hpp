#pragma once

#include <iskra/sim/simulation.hpp>

#include <cstdint>
#include <string>

// A random actor job: single actors, pools and sharded groups that take messages from the driver, from tasks
// and from each other, under random faults.
namespace simulate {

struct ActorTally {
  ActorTally& operator+=(const ActorTally& more);
  std::string to_text() const;

  std::int64_t jobs = 0;
  std::int64_t acknowledged = 0;
  std::int64_t failed_asks = 0;
  std::int64_t restarted = 0;  ///< This and the next two count actors.
  std::int64_t moved = 0;
  std::int64_t died = 0;
};

constexpr bool draws_actor_job(std::uint64_t seed) { return seed % 10 == 9; }

iskra::SimulationOptions draw_actor_cluster(std::uint64_t seed);

/// Throws if a message came twice or out of order, an acknowledged one is forgotten by an actor that still
/// answers and was not asked to restart afresh, an actor has died without cause, or anything is left behind.
ActorTally run_actor_job(iskra::Simulation& cluster);

}  // namespace simulate
