#pragma once

#include <iskra/scheduler/listener.hpp>
#include <iskra/sim/simulation.hpp>

#include <exception>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "harness.hpp"

// Checks of how a run went, whatever its jobs computed. Each throws ErrorKind::check_failed.
namespace simulate {

/// What tasks that fail on purpose throw, and the reason that jobs are cancelled with.
inline constexpr const char* planned_failure = "this attempt fails on purpose";
inline constexpr const char* planned_cancellation = "the scenario says so";

/// What the driver's listeners heard.
struct History final : iskra::Listener {
  void on_event(const iskra::ListenerEvent& event) override;

  Tally tally;
  std::vector<iskra::event::TaskEnd> failed_tasks;
  std::vector<iskra::event::ExecutorRemoved> lost_executors;
  std::set<iskra::TaskId> running_tasks;
  std::set<iskra::TaskId> succeeded_tasks;
  std::set<iskra::JobId> running_jobs;
  std::map<iskra::StageId, std::int64_t> stage_failures;
  std::map<std::tuple<iskra::StageId, int, int>, std::int64_t>
      task_failures;  ///< By stage, attempt and partition.
  std::vector<std::string> complaints;
};

/// How an action ended, and what its scenario had in store for it.
struct Ending {
  std::string name;
  std::exception_ptr error;  ///< Null if it succeeded.
  std::size_t faults = 0;    ///< How many random faults had struck by then.
  std::size_t lost_executors = 0;
  bool any_task_failed = false;
  int planned_failures = 0;
  bool may_be_cancelled = false;
  bool may_be_stopped = false;
  bool is_indeterminate = false;
  bool reads_damaged_file = false;
};

/// The retry rule of docs/testing.md: an action fails only past a limit, and with an error that says which.
/// Counts the ending in the history's tally.
void check_ending(const Ending& ending, History& history, const iskra::Simulation& cluster);

/// Adds to the history's tally what only the messages tell.
void count_listed_tasks(const iskra::Simulation& cluster, History& history);

/// Each job and task ended once, and no task or stage failed and no executor went without a cause.
void check_history(const History& history, const iskra::Simulation& cluster, const Scenario& scenario);

/// No executor ran more tasks than its cores allow, and no two tasks held the right to commit one partition.
/// `committers` are tasks known to have been given that right.
void check_trace(const iskra::Simulation& cluster, const History& history,
                 std::set<iskra::TaskId> committers);

bool has_disk_fault(const iskra::Simulation& cluster, const std::string& node);

}  // namespace simulate
