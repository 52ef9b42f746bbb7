#pragma once

#include <iskra/scheduler/listener.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

// What the store knows of an application. Plain values; texts from users are as they gave them.
namespace iskra::detail::status {

/// A calendar time, as the span since 1970 began in UTC.
using UnixTime = Duration;

struct ApplicationState {
  event::ApplicationStart info;  ///< Its `unix_time` is the start.
  std::optional<UnixTime> end;
  std::optional<int> exit_code;
  UnixTime now{};  ///< The clock of a live application; in a replay, the time of the last event.
  event::EnvironmentUpdate environment;
  std::uint64_t dropped_events = 0;
};

/// Counts attempts, whether or not they are still retained.
struct TaskCounts {
  std::int64_t started = 0;
  std::int64_t active = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;  ///< With those that succeeded first and then lost their output.
  std::int64_t killed = 0;
};

enum class TaskStatus : std::uint8_t { running, getting_result, succeeded, failed, killed };

/// Why tasks of one stage attempt failed or were killed.
struct Cause {
  std::string kind;  ///< The exception's class, or else Spark's word, such as "ExecutorLostFailure".
  std::string text;
  bool is_kill = false;
  std::int64_t tasks = 0;
  TaskId first_task = 0;
};

struct TaskState {
  TaskId id = 0;
  int index = 0;
  int partition = 0;
  int attempt = 0;
  int executor = 0;  ///< An index into StageState::executors.
  int cause = -1;    ///< An index into StageState::causes, or -1.
  TaskStatus status = TaskStatus::running;
  TaskLocality locality = TaskLocality::any;
  bool speculative = false;
  UnixTime launch{};
  UnixTime getting_result{};  ///< Zero unless the driver fetched its result.
  UnixTime finish{};          ///< Zero until it has ended.
  TaskMetrics metrics;

  bool has_ended() const { return status >= TaskStatus::succeeded; }
  Duration duration(UnixTime now) const { return (has_ended() ? finish : now) - launch; }
};

/// One executor's share of a stage attempt.
struct ExecutorShare {
  std::string executor;
  std::string host;
  TaskCounts counts;
  Duration task_time{};
  TaskMetrics totals;
};

enum class StageStatus : std::uint8_t { pending, active, complete, failed, skipped };

/// One attempt of a stage.
struct StageState {
  StageInfo info;  ///< With its failure. Use `submitted` for the time.
  StageStatus status = StageStatus::pending;
  std::vector<JobId> jobs;
  std::string description;
  std::string pool;
  std::optional<UnixTime> submitted;
  std::optional<UnixTime> first_launch;
  std::optional<UnixTime> completed;
  TaskCounts counts;
  int completed_indices = 0;  ///< How many of `info.tasks` have succeeded at least once.
  std::vector<bool> is_index_complete;
  TaskMetrics totals;  ///< Sums over all its tasks.
  Duration task_time{};
  Duration longest_task{};
  std::vector<ExecutorShare> executors;
  std::map<std::string, int, std::less<>> executor_indices;
  std::vector<Cause>
      causes;  ///< In order of appearance. Past a hundred, one of each kind stands for the rest.
  /// By rising id. Past spark.ui.retainedTasks the running, the failed and the slowest stay, and the newest.
  std::deque<TaskState> tasks;
  std::int64_t forgotten_tasks = 0;
};

enum class JobStatus : std::uint8_t { running, succeeded, failed, unknown };

/// How far a job is with one of its stages.
struct StageShare {
  std::int64_t tasks = 0;  ///< When the job started.
  std::int64_t done = 0;   ///< Those whose output is there, whichever attempt or earlier job made it.
};

struct JobState {
  JobId id = 0;
  std::string name;
  std::optional<std::string> description;
  std::optional<std::string> group;
  JobStatus status = JobStatus::running;
  std::optional<std::string> failure;
  UnixTime submitted{};
  std::optional<UnixTime> completed;
  std::vector<StageId> stages;  ///< The result stage is last.
  std::set<StageId> completed_stages;
  std::set<StageId> skipped_stages;  ///< Known when the job ends.
  int active_stages = 0;
  int failed_stages = 0;
  std::int64_t tasks = 0;  ///< Of all its stages, the skipped ones too.
  std::int64_t skipped_tasks = 0;
  std::map<StageId, StageShare> shares;
  std::int64_t completed_indices = 0;  ///< The sum of the shares' `done`.
  TaskCounts counts;
};

/// The driver is one too, under the id "driver".
struct ExecutorState {
  event::ExecutorAdded info;  ///< With its memory filled in.
  UnixTime added{};
  std::optional<UnixTime> removed;
  std::string removal_reason;
  TaskCounts counts;
  Duration task_time{};
  TaskMetrics totals;
  std::int64_t cached_blocks = 0;
  std::uint64_t cached_memory_bytes = 0;
  std::uint64_t cached_disk_bytes = 0;
};

struct BlockSize {
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
};

/// An RDD that is marked for caching. It may have no block yet.
struct CachedRdd {
  RddInfo info;
  std::map<std::pair<int, std::string>, BlockSize> blocks;  ///< By partition and executor.
  int cached_partitions = 0;
  BlockSize size;
};

struct RecoveryState {
  UnixTime time{};
  event::Recovery what;
};

struct ActorPoint {
  UnixTime time{};
  double rate = 0;  ///< Messages a second.
  std::uint64_t queued = 0;
};

struct ActorState {
  ActorInfo info;  ///< The times of its restarts count from 1970.
  UnixTime first_seen{};
  UnixTime updated{};
  std::deque<ActorPoint> history;  ///< The last 60.
};

/// What has happened in all, however little of it is retained.
struct Totals {
  std::int64_t jobs = 0;
  std::int64_t succeeded_jobs = 0;
  std::int64_t failed_jobs = 0;
  std::int64_t complete_stages = 0;
  std::int64_t failed_stages = 0;
  std::int64_t skipped_stages = 0;
  std::int64_t skipped_tasks = 0;
  TaskCounts tasks;
  std::map<RecoveryPath, std::int64_t> recoveries;
};

struct State {
  std::uint64_t version = 0;  ///< Grows with each event.
  ApplicationState application;
  std::map<JobId, JobState> jobs;
  std::map<std::pair<StageId, int>, StageState> stages;  ///< By id and attempt.
  std::map<std::string, ExecutorState, std::less<>> executors;
  std::map<RddId, CachedRdd> rdds;
  std::deque<CachedRdd>
      released_rdds;  ///< The last 100 that were unpersisted, as they were then but for `blocks`.
  std::deque<RecoveryState> recoveries;  ///< The last 1,000.
  std::map<decltype(ActorInfo::id), ActorState> actors;
  Totals totals;
};

}  // namespace iskra::detail::status
