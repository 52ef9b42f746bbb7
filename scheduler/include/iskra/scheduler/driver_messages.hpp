#pragma once

#include <iskra/scheduler/call_site.hpp>
#include <iskra/scheduler/job.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/scheduler/services.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// What passes within a driver: from callers to the DAGScheduler, and between that and the DriverEndpoint.
// Callers send these through Scheduler; they are public so that simulations can match them.
namespace iskra {

struct JobSubmitted {
  static constexpr bool local_only = true;
  JobId job = 0;  ///< Unique, and rising with time: FIFO order follows it.
  Lineage lineage;
  std::vector<int> partitions;  ///< Of the lineage's last RDD. One may be named more than once.
  Bytes action;
  std::string name;  ///< Of the action, such as "collect".
  CallSite call_site;
  Properties properties;
  /// If the scheduler has stopped, it is destroyed without a call.
  std::unique_ptr<JobWaiter> waiter;
  /// Released on the scheduler's loop once no stage uses this lineage.
  std::shared_ptr<const void> keep_alive;
};

struct JobCancelled {
  JobId job = 0;
  std::string reason;
};

struct StageCancelled {
  StageId stage = 0;
  std::string reason;
};

struct JobGroupCancelled {
  std::string group;
  std::string reason;
  bool future_jobs = false;
};

struct AllJobsCancelled {
  std::string reason;
};

struct RemoveShuffle {
  ShuffleId shuffle = 0;
};

struct RemoveRdd {
  RddId rdd = 0;
};

/// The DAGScheduler's reminder to itself, a moment after a fetch failure.
struct ResubmitFailedStages {};

/// One attempt of a stage.
struct TaskSet {
  TaskSetId id = 0;
  TaskSetDescription description;
  Epoch epoch = 0;
  std::optional<ShuffleId> shuffle;        ///< The one that a map stage writes.
  std::vector<int> partitions;             ///< By task index, rising.
  PreferredLocations preferred_locations;  ///< By task index, or empty.
  std::vector<Bytes> inputs{};             ///< TaskDescription::inputs by task index, or empty.
};

struct SubmitTasks {
  TaskSet tasks;
};

/// The stage's sets launch nothing more, and their running tasks are killed.
struct CancelTasks {
  StageId stage = 0;
  std::string reason;
};

/// An earlier attempt of the stage has finished a partition, so this attempt need not.
struct PartitionCompleted {
  StageId stage = 0;
  int stage_attempt = 0;
  int partition = 0;
};

/// The DriverEndpoint's reminder to itself that free cores and waiting tasks may match.
struct ReviveOffers {};

/// Tells one executor, or with an empty name every one, to free blocks.
struct ForwardRemoval {
  std::string executor;
  RemoveBlocks blocks;
};

/// From the launcher: an executor's process has ended.
struct RemoveExecutor {
  std::string executor;
  ExecutorLossReason reason;
};

/// From the launcher: no further executor will come.
struct LauncherFailed {
  std::string reason;
};

struct CompletionEvent {
  /// So that a fetched result, which spark.driver.maxResultSize bounds, does not count against an inbox.
  static constexpr bool local_only = true;
  TaskId task = 0;
  StageId stage = 0;
  int stage_attempt = 0;
  int partition = 0;
  int attempt = 0;
  std::optional<ShuffleId> shuffle;
  Epoch epoch = 0;
  std::string executor;
  TaskEndReason reason;
};

/// Every task of the set has succeeded, and each has been reported. Output may have been lost since.
struct TaskSetFinished {
  StageId stage = 0;
  int stage_attempt = 0;
};

struct TaskSetFailed {
  StageId stage = 0;
  int stage_attempt = 0;
  std::string message;
  std::optional<FailedTask> task;
  std::string cause;
};

struct ExecutorAdded {
  BlockManagerId executor;
};

struct ExecutorLost {
  std::string executor;
};

/// One of the two endpoints met an error of its own, or the application ends. No job can run any more.
struct SchedulerStopped {
  std::string reason;
};

/// Answered once both endpoints have handled what was sent before it.
struct GetLeftOverState {
  using Reply = std::vector<std::string>;
  bool include_blocks = false;
};

struct GetTotalCores {
  using Reply = int;
};

}  // namespace iskra
