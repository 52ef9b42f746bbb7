#pragma once

#include "tasks/exclusion.hpp"
#include "tasks/executor_table.hpp"
#include "tasks/locality.hpp"
#include "tasks/speculation.hpp"
#include "tasks/task_effects.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iskra::scheduling {

struct Pool;

/// A kill that must have been obeyed by a certain time.
struct KillOrder {
  Instant deadline;
  std::string executor;
  TaskId task = 0;
};

/// What the TaskScheduler shares with its task sets.
struct TaskSetContext {
  Instant now() const { return effects.events.now; }

  const SchedulerSettings& settings;
  ExecutorTable executors;
  TaskEffects effects;
  std::deque<KillOrder> kill_orders;  ///< By deadline.
};

/// Sees one stage attempt's tasks through: which runs where, which runs again, and when to give up.
class TaskSetManager {
 public:
  /// A task that is running, or whose result is being fetched.
  struct Attempt {
    struct HeldSuccess {
      TaskSuccess success;
      TaskMetrics metrics;
    };

    int index = 0;
    int number = 0;
    Executor* executor = nullptr;
    TaskLocality locality = TaskLocality::any;
    bool is_speculative = false;
    Instant launch_time;
    std::uint64_t records_read = 0;
    std::optional<std::string> kill_reason;
    std::unique_ptr<HeldSuccess> fetching;  ///< Set once it has given up its cores.
  };

  TaskSetManager(TaskSet tasks, TaskSetContext& context);

  const TaskSetDescription& description() const { return set_.description; }
  TaskSetId id() const { return set_.id; }
  std::size_t running_tasks() const { return attempts_.size(); }
  bool has_pending_tasks() const { return !is_zombie_ && pending_.size() > 0; }
  bool wants_offers() const { return waiting_tasks() > 0; }
  std::size_t waiting_tasks() const { return is_zombie_ ? 0 : pending_.size() + copies_due_.size(); }
  const PreferredLocations& preferred_locations() const { return set_.preferred_locations; }
  std::optional<ShuffleId> shuffle() const { return set_.shuffle; }
  bool has_preferences() const { return !set_.preferred_locations.empty(); }
  bool has_succeeded() const { return done_ == tasks_.size(); }
  bool is_finished() const { return is_zombie_ && attempts_.empty(); }
  const TaskSetExclusion& exclusion() const { return exclusion_; }
  Attempt& attempt(TaskId id) { return attempts_.at(id); }
  int partition_of(const Attempt& attempt) const {
    return set_.partitions[static_cast<std::size_t>(attempt.index)];
  }
  /// Whether an attempt for it, other than `except`, runs and has not been killed.
  bool is_working_on(int partition, TaskId except) const;
  std::string state_text() const;

  // task_set_manager.cpp: offers, and what comes from outside the set.

  LocalityWait& locality_wait() { return wait_; }
  TaskLocality allowed_level() { return wait_.allowed(pending_, context_.now()); }
  /// Whether a task waits that may now go out at this level.
  bool offers_at(TaskLocality level);
  /// Null if any place might do.
  const std::set<std::string>* places_at(TaskLocality level) const;
  bool launch(Executor& executor, TaskLocality level, TaskId id);
  void executor_added(const Executor& executor);
  void check_speculation();
  void partition_completed(int partition);
  void make_zombie() { is_zombie_ = true; }
  void cancel(const std::string& reason);
  void abort(const std::string& message, std::optional<FailedTask> task = {}, const std::string& cause = {});
  /// Tells the executors to forget the set.
  void release();

  /// Whether the next pending task may run on `executor`, as far as this set's failures go.
  bool may_run_next_on(const Executor& executor);
  void abort_as_unschedulable();

  // task_endings.cpp

  /// Returns false, having changed `reason` as need be, unless an indirect result must be fetched first.
  bool start_fetching(TaskId id, TaskEndReason& reason, const TaskMetrics& metrics);
  /// `has_rival` says whether the stage has another live attempt for the partition.
  void task_ended(TaskId id, TaskEndReason reason, const TaskMetrics& metrics, bool has_rival);
  /// An attempt for the partition has ended in some set of the stage, so it holds no right to commit.
  void rival_ended(int partition);
  void executor_lost(const Executor& executor);

  Pool* pool = nullptr;
  std::optional<Instant> unschedulable_since;

 private:
  static constexpr TaskId no_task = -1;

  struct Task {
    std::array<TaskId, 2> live{no_task, no_task};  // Attempts that run and have not been killed.
    int attempts = 0;
    int failures = 0;
    int uncharged_failures = 0;
    int result_lost_on = -1;  ///< The number of an executor.
    bool is_done = false;
    bool was_copied = false;
    bool is_result_counted = false;
  };

  struct Finished {
    TaskId id;
    int index;
    int number;
    TaskLocality locality;
    Instant launch_time;
  };

  /// An executor that has the set's description.
  struct Visited {
    Executor* executor = nullptr;
    std::vector<Finished> map_tasks;
  };

  struct LastFailure {
    FailedTask task;
    std::string cause;
  };

  Task& task_at(int index) { return tasks_[static_cast<std::size_t>(index)]; }
  std::optional<int> index_of(int partition) const;
  std::span<const TaskLocation> preferences_of(int index) const;
  TaskInfo info(TaskId id, const Attempt& attempt) const;
  std::string task_name(int index) const;
  bool may_run_on(int index, const Executor& executor) const;
  void kill(TaskId id, const std::string& reason);
  void requeue(int index);
  void mark_done(int index);

  bool count_result(Task& task, std::uint64_t bytes);
  void check_success(Attempt& attempt, TaskEndReason& reason);
  void report(TaskId id, const Attempt& attempt, TaskEndReason reason, const TaskMetrics& metrics);
  void task_failed(TaskId id, const Attempt& attempt, const TaskEndReason& reason, bool has_rival);

  TaskSet set_;
  TaskSetContext& context_;
  std::vector<Task> tasks_;
  std::size_t done_ = 0;
  bool is_zombie_ = false;
  std::uint64_t result_bytes_ = 0;
  boost::unordered_flat_map<TaskId, Attempt> attempts_;
  boost::unordered_flat_map<int, Visited> visited_;  // By executor number.
  std::set<int> denied_;  // Tasks that wait for the holder of the right to commit to end.
  std::map<int, LastFailure> last_failures_;
  PendingTasks pending_;
  PendingTasks copies_due_;
  LocalityWait wait_;
  TaskSetExclusion exclusion_;
  StragglerTest stragglers_;
};

}  // namespace iskra::scheduling
