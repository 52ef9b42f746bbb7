#pragma once

#include "actor_jobs/names.hpp"

#include <iskra/scheduler/actor_info.hpp>
#include <iskra/scheduler/executor_watch.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Between the driver's ActorDirectory and each process's ActorHost, on the control lane.
namespace iskra::actor_jobs {

using detail::ActorKind;
using detail::ActorSpec;

struct StartUnit {
  ActorSpec spec;
  int shard = -1;
  std::int64_t start = 0;
  std::string state_directory;
  bool has_run_before = false;
  std::map<std::string, ActorExit> dead_members;
  bool is_measured = false;
};

struct StartUnitOnDriver {
  static constexpr bool local_only = true;
  StartUnit order;
  std::shared_ptr<const ActorKind> kind;
};

struct StopUnit {
  ActorUnitId unit;
};

/// Nobody routes to the ended unit any more.
struct ReleaseUnit {
  ActorUnitId unit;
};

struct UnitLocated {
  ActorUnitId unit;
  std::optional<EndpointId> process;
  ActorExit exit;  ///< Why there is none.
};

struct ForgetRoute {
  ActorUnitId unit;
  PeerId lost_peer = 0;
};

struct ActorEnded {
  std::string name;
  ActorExit exit;
};

/// Its reply shows that all that took the same way before it has arrived.
struct Barrier {
  using Reply = void;
};

/// How a unit stands, and what it has done since its last sample.
struct UnitSample {
  ActorUnitId unit;
  std::int64_t start = 0;
  std::int64_t actors = 0;
  bool is_restarting = false;  ///< Of a single actor that waits for its next object.
  std::int64_t queued = 0;
  double messages_per_second = 0;
  std::int64_t handled = 0;
  std::int64_t restarts = 0;
  std::vector<ActorRestart> last_restarts;
};

/// The reply leaves out the units that have not changed.
struct SampleUnits {
  using Reply = std::vector<UnitSample>;
};

struct HostProtocol {
  using Messages = iskra::Messages<StartUnit, StartUnitOnDriver, StopUnit, ReleaseUnit, UnitLocated,
                                   ForgetRoute, ActorEnded, Barrier, SampleUnits>;
};

/// A process, as it names itself to the directory.
struct Requester {
  std::string executor;
  RpcEndpointRef<HostProtocol> host;
};

struct SpawnActor {
  using Reply = void;
  ActorSpec spec;
};

struct SpawnActorOnDriver {
  static constexpr bool local_only = true;
  using Reply = void;
  ActorSpec spec;
  std::shared_ptr<const ActorKind> kind;
};

/// The reply is the number of shards.
struct LookUpActor {
  using Reply = int;
  std::string name;
  std::vector<std::uint64_t> messages;
  bool sharded = false;
};

struct StopActor {
  using Reply = void;
  std::string name;
};

struct StopAllActors {
  using Reply = void;
};

struct LocateUnit {
  ActorUnitId unit;
  Requester from;
};

struct RouteForgotten {
  ActorUnitId unit;
  std::string executor;
};

struct WatchActor {
  std::string name;
  ActorUnitId unit;
  Requester from;
};

struct UnitStarted {
  ActorUnitId unit;
  std::int64_t start = 0;
};

struct UnitEnded {
  ActorUnitId unit;
  std::int64_t start = 0;
  ActorExit exit;
  std::optional<UnitSample> last_sample;
};

/// An actor's object is gone while its unit lives on, so its children must go.
struct IncarnationEnded {
  detail::ActorParent actor;
  std::optional<ActorExit> death;  ///< Set if it will not come back.
};

/// The directory's note to itself, which queues behind the news of the first executors.
struct ClusterReady {};

struct ListenerAdded {};

struct DirectoryProtocol {
  using Messages =
      iskra::Messages<LocateUnit, RouteForgotten, SpawnActor, SpawnActorOnDriver, LookUpActor, StopActor,
                      StopAllActors, WatchActor, UnitStarted, UnitEnded, IncarnationEnded, ExecutorJoined,
                      ExecutorLeft, ClusterReady, ListenerAdded, Barrier>;
};

}  // namespace iskra::actor_jobs
