#pragma once

#include <iskra/base/time.hpp>
#include <iskra/scheduler/actor_info.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/task.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace iskra {

struct RddInfo {
  RddId id = 0;
  std::string name;
  std::vector<RddId> parents;
  StorageLevel storage = StorageLevel::none;
  int partitions = 0;
};

struct StageInfo {
  StageId id = 0;
  int attempt = 0;
  std::string name;
  TaskKind kind = TaskKind::result;
  int tasks = 0;  ///< Of this attempt; before the first, the stage's partitions.
  std::vector<StageId> parents;
  std::vector<RddInfo> rdds;
  std::optional<Instant> submission_time;
  std::optional<std::string> failure;
};

struct TaskInfo {
  TaskId id = 0;
  StageId stage = 0;
  int stage_attempt = 0;
  TaskKind kind = TaskKind::result;
  int index = 0;  ///< In its task set.
  int partition = 0;
  int attempt = 0;
  std::string executor;
  std::string host;
  TaskLocality locality = TaskLocality::any;
  bool speculative = false;
  Instant launch_time;
};

/// The ways in which the scheduler deals with trouble.
enum class RecoveryPath : std::uint8_t {
  task_retry,
  task_resubmitted,  ///< A finished map task runs again in its set.
  fetch_failure,
  stale_fetch_failure,  ///< From an earlier stage attempt, and ignored.
  stage_resubmission,
  stage_aborted,
  rollback,           ///< A stage's output is dropped, since an indeterminate stage runs again.
  rollback_refused,   ///< A job fails, since it has delivered results of such a stage.
  cache_invalidated,  ///< Cached partitions that came from such a stage are dropped.
  executor_lost,
  executor_crash,  ///< A task took its executor down.
  heartbeat_timeout,
  stuck_task,  ///< A killed task did not stop, so its executor is replaced.
  speculation,
  exclusion,
  commit_denied,
  stale_success,   ///< From a lost executor or from before a rollback, and ignored.
  zombie_success,  ///< An earlier stage attempt finished a partition for the current one.
  result_lost,
};

inline constexpr int recovery_path_count = static_cast<int>(RecoveryPath::result_lost) + 1;

std::string_view name_of(RecoveryPath path);

namespace event {

struct ApplicationStart {
  std::string id;
  std::string name;
  std::string user;
  std::string attempt;   ///< Empty unless a cluster manager numbers the driver's attempts.
  std::string version;   ///< Of Iskra.
  Duration unix_time{};  ///< The calendar time of this event, by which those of the others can be told.
  std::string driver_host;
  std::uint64_t driver_memory_bytes = 0;
  Properties driver_logs;  ///< As in ExecutorAdded.
};

/// Secrets are redacted in both.
struct EnvironmentUpdate {
  Properties settings;
  Properties system;  ///< The operating system, the compiler and the like.
};

struct ApplicationEnd {
  std::optional<int> exit_code;
};

struct JobStart {
  JobId job = 0;
  std::string name;
  std::vector<StageInfo> stages;  ///< Also those that will be skipped. The result stage is last.
  Properties properties;
};

struct JobEnd {
  JobId job = 0;
  std::optional<std::string> failure;
};

struct StageSubmitted {
  StageInfo stage;
  Properties properties;
};

struct StageCompleted {
  StageInfo stage;
};

struct TaskStart {
  TaskInfo task;
};

/// The task has given up its cores; its TaskEnd follows when the driver has fetched its result.
struct TaskGettingResult {
  TaskInfo task;
};

/// One for each TaskStart, and one more, with Resubmitted, if the task's output is lost in its stage.
struct TaskEnd {
  TaskInfo task;
  TaskEndReason reason;  ///< A success comes without its result.
  TaskMetrics metrics;
};

struct ExecutorAdded {
  std::string executor;
  std::string host;
  int cores = 0;
  Properties logs{};  ///< A URL, a path or a command for each of its logs, under names such as "stderr".
  std::uint64_t memory_bytes = 0;  ///< 0 if it is what spark.executor.memory says.
};

struct ExecutorRemoved {
  std::string executor;
  std::string reason;
};

/// A cached partition was stored on an executor, or is gone from it. None is sent for a removed executor's.
struct BlockUpdated {
  RddId rdd = 0;
  int partition = 0;
  std::string executor;
  bool present = true;
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
};

/// All cached partitions of the RDD are gone.
struct RddUnpersisted {
  RddId rdd = 0;
};

/// The actors that have changed since the last such event, each of them whole.
struct ActorsUpdated {
  std::vector<ActorInfo> actors;
};

struct Recovery {
  RecoveryPath path = RecoveryPath::task_retry;
  std::optional<StageId> stage;
  std::string executor;  ///< Empty if none is concerned.
  std::string detail;
};

/// Listeners fell behind, and this many events before this one are lost.
struct EventsDropped {
  std::uint64_t count = 0;
};

}  // namespace event

struct ListenerEvent {
  using What = std::variant<event::JobStart, event::JobEnd, event::StageSubmitted, event::StageCompleted,
                            event::TaskStart, event::TaskGettingResult, event::TaskEnd, event::ExecutorAdded,
                            event::ExecutorRemoved, event::Recovery, event::EventsDropped,
                            event::ApplicationStart, event::EnvironmentUpdate, event::ApplicationEnd,
                            event::BlockUpdated, event::RddUnpersisted, event::ActorsUpdated>;

  Instant time;
  What what;
};

/// Hears events in order, one at a time, on a loop of the listeners' own: a slow listener delays other
/// listeners, but never scheduling, the event log or the UI. What it throws is logged.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_event(const ListenerEvent& event) = 0;
};

}  // namespace iskra
