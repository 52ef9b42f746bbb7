#pragma once

#include <iskra/base/time.hpp>

#include <cstdint>
#include <string>
#include <vector>

// What listeners hear of spawned actors. All are plain values.
namespace iskra {

/// The part of an actor or a sharded group that runs in one process.
struct ActorPlace {
  std::string executor;
  int shards = 0;           ///< 0 for a single actor.
  std::int64_t actors = 0;  ///< Of a group, only the members that have had a message and still live.
  std::int64_t queued = 0;  ///< Messages that wait in their mailboxes.
  double messages_per_second = 0;
};

struct ActorRestart {
  Instant time;      ///< When the driver learnt of it.
  std::string name;  ///< The actor's, a member's, or `group#shard` for a whole shard.
  std::string executor;
  std::string cause;
};

/// A spawned actor, or a sharded group as a whole.
struct ActorInfo {
  std::int64_t id = 0;  ///< Tells apart those that have had the same name.
  std::string name;
  std::string parent;  ///< Empty for none.
  int shards = 0;      ///< 0 for a single actor.
  std::string state;   ///< STARTING, RUNNING, RESTARTING, STOPPED or DEAD.
  std::string exit_reason;
  std::vector<ActorPlace> places;
  std::int64_t handled = 0;  ///< Messages, since it was spawned.
  std::int64_t restarts = 0;
  std::int64_t dead_members = 0;
  std::vector<ActorRestart> last_restarts;  ///< At most ten, oldest first.

  bool has_ended() const noexcept { return state == "STOPPED" || state == "DEAD"; }
};

}  // namespace iskra
