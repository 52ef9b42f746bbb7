#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/map_status.hpp>
#include <iskra/scheduler/task.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Everything that passes between a driver's scheduler and its executors, all on the control lane.
namespace iskra {

inline constexpr const char* driver_endpoint_name = "DriverEndpoint";
inline constexpr const char* dag_scheduler_name = "DAGScheduler";

struct LaunchTask {
  TaskDescription task;
  /// Comes with a set's first task on this executor. Keep it until ReleaseTaskSet.
  std::optional<TaskSetDescription> task_set;
};

/// The task still ends with a StatusUpdate. One that has ended already is ignored.
struct KillTask {
  TaskId task = 0;
  std::string reason;
};

/// No task of the set runs or will be launched.
struct ReleaseTaskSet {
  TaskSetId task_set = 0;
};

enum class BlockGroup : std::uint8_t { shuffle, cache, shared, task_result };

/// Frees a shuffle's map outputs, a CacheId's partitions, a shared block or a task's IndirectResult. It may
/// come more than once, and for blocks that were never there.
struct RemoveBlocks {
  BlockGroup group = BlockGroup::shuffle;
  std::int64_t id = 0;
};

struct StopExecutor {
  std::string reason;  ///< Empty when the application ends.
};

/// What an executor's endpoint must receive.
struct ExecutorProtocol {
  using Messages = iskra::Messages<LaunchTask, KillTask, ReleaseTaskSet, RemoveBlocks, StopExecutor>;
};

struct RegisteredExecutor {
  Bytes welcome;  ///< SchedulerServices::welcome.
};

/// Fails with the reason if the id was ever used before, or the host is excluded.
struct RegisterExecutor {
  using Reply = RegisteredExecutor;
  std::string executor;
  RpcEndpointRef<ExecutorProtocol> endpoint;
  std::string host;
  std::string rack;  ///< Empty if unknown.
  int cores = 0;
  Bytes contact;      ///< Handed to others in BlockManagerId.
  Properties logs{};  ///< For event::ExecutorAdded, as is the next.
  std::uint64_t memory_bytes = 0;
};

/// The executor is ready for tasks.
struct LaunchedExecutor {
  std::string executor;
};

/// A task has ended.
struct StatusUpdate {
  std::string executor;
  TaskId task = 0;
  TaskEndReason reason;
  TaskMetrics metrics;
};

/// A cached partition was stored or is gone. One that a task stored must be sent before its StatusUpdate,
/// so that the next job knows of it.
struct UpdateBlockInfo {
  std::string executor;
  CacheId cache = 0;
  int partition = 0;
  bool present = true;
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
};

struct HeartbeatResponse {
  /// The driver does not know this executor, or has removed it, and will give it no task.
  bool reregister_block_manager = false;
};

/// The records that a running task has read, by which speculation tells slow tasks from large ones.
struct TaskProgress {
  TaskId task = 0;
  std::uint64_t records_read = 0;
};

struct Heartbeat {
  using Reply = HeartbeatResponse;
  std::string executor;
  std::vector<TaskProgress> tasks;
};

/// The endpoint named `driver_endpoint_name`, as executors see it.
struct DriverProtocol {
  using Messages =
      iskra::Messages<RegisterExecutor, LaunchedExecutor, StatusUpdate, UpdateBlockInfo, Heartbeat>;
};

/// The reply is an encoded MapOutputStatuses: the driver encodes it once for all who ask.
struct GetMapOutputStatuses {
  using Reply = Bytes;
  ShuffleId shuffle = 0;
};

/// Who holds a cached partition.
struct GetLocations {
  using Reply = std::vector<BlockManagerId>;
  CacheId cache = 0;
  int partition = 0;
};

struct AskPermissionToCommitOutput {
  using Reply = bool;
  std::string executor;
  StageId stage = 0;
  int stage_attempt = 0;
  int partition = 0;
  TaskId task = 0;
};

/// The endpoint named `dag_scheduler_name`, as executors see it.
struct TrackerProtocol {
  using Messages = iskra::Messages<GetMapOutputStatuses, GetLocations, AskPermissionToCommitOutput>;
};

}  // namespace iskra
