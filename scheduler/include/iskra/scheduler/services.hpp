#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/base/bytes.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/map_status.hpp>
#include <iskra/scheduler/task.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace iskra {

/// Why an executor ended.
struct ExecutorLossReason {
  /// For a crash: the signal and the stack trace. It becomes the cause of a job that fails by it.
  std::string message;
  /// False if the application is surely not at fault, as after a preemption. Then no task is charged.
  bool caused_by_application = true;
  /// The task that crashed it. That task alone is charged an attempt; with none, all that were running are.
  std::optional<TaskId> culprit;
  /// The whole host is gone, with every executor on it.
  bool host_lost = false;
};

/// How many executors the scheduler wants, and where.
struct ExecutorDemand {
  int executors = 0;
  int tasks_with_hosts = 0;                  ///< The tasks of running stages that prefer some host.
  std::map<std::string, int> tasks_by_host;  ///< How many of them prefer each.
  std::vector<std::string> excluded_hosts;   ///< Sorted.
};

/// What the scheduler needs from the layers above it. All are called on its loop and must not block.
struct SchedulerServices {
  /// Makes sure that an executor ends, and starts another in its place. It is called when the scheduler
  /// gives an executor up, also one that has ended already. Empty if the only executor is part of the driver,
  /// which is then never given up.
  std::function<void(const std::string& executor)> replace_executor;

  /// Hears that an executor has registered and is ready. May be left empty.
  std::function<void(const std::string& executor)> executor_registered;

  /// May be left empty, unless allocation is dynamic.
  std::function<void(const ExecutorDemand& demand)> demand_changed;

  /// Under dynamic allocation: an idle executor has been told to stop, and needs no successor.
  std::function<void(const std::string& executor)> executor_released;

  /// Where the launcher has put an executor's logs, if it knows. May be left empty.
  std::function<Properties(const std::string& executor)> logs_of;

  /// Fetches a task's IndirectResult. The future must become ready in bounded time. The scheduler sends
  /// RemoveBlocks afterwards.
  std::function<Future<Bytes>(const BlockManagerId& holder, TaskId task)> fetch_result;

  /// Called for each update of each success that counts, before the job's waiter hears of it. What it throws
  /// is logged.
  std::function<void(const AccumulatorUpdate& update)> merge_accumulator;

  /// The rack of a host that has had no executor, or an empty string. May be left empty.
  std::function<std::string(const std::string& host)> rack_of;

  /// Given to each executor that registers.
  Bytes welcome;
};

}  // namespace iskra
