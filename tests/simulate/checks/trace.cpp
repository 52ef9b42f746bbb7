// Checks on the messages alone, so that they do not rest on the scheduler's own books.
#include <iskra/scheduler/driver_messages.hpp>

#include <map>
#include <utility>

#include "checks/history.hpp"
#include "checks/require.hpp"

namespace simulate {
namespace {

using iskra::TaskId;
using iskra::TraceEvent;

class CoreAudit {
 public:
  explicit CoreAudit(const iskra::SimulationOptions& options)
      : slots_(options.cores / options.conf.get_int("spark.task.cpus")) {}

  void see(const TraceEvent& event) {
    if (event.is<iskra::StatusUpdate>()) --running_[event.sender.node];
    if (!event.is<iskra::LaunchTask>()) return;
    require(++running_[event.receiver.node] <= slots_, "an executor has more tasks than cores",
            event.receiver.node, " at ", event.time);
  }

 private:
  std::int64_t slots_;
  std::map<std::string, std::int64_t> running_;
};

/// A right to commit lasts until the driver hears that its task has failed or its executor is lost, or
/// until its stage is cancelled.
class CommitAudit {
 public:
  CommitAudit(std::set<TaskId> committers, const std::set<TaskId>& succeeded)
      : committers_(std::move(committers)), succeeded_(succeeded) {
    committers_.insert(succeeded.begin(), succeeded.end());
  }

  void see(const TraceEvent& event) {
    if (event.is<iskra::AskPermissionToCommitOutput>()) {
      const auto ask = event.as<iskra::AskPermissionToCommitOutput>();
      if (!committers_.contains(ask.task)) return;
      const auto [holder, is_free] = holders_.try_emplace({ask.stage, ask.partition}, ask);
      require(is_free, "two tasks hold the right to commit", "tasks ", holder->second.task, " and ", ask.task,
              ", for partition ", ask.partition, " of stage ", ask.stage);
    } else if (holders_.empty()) {
      return;
    } else if (event.is<iskra::StatusUpdate>()) {
      // A trace does not keep the content of a large message, which could be about any task.
      const TaskId task = event.content.empty() ? -1 : event.as<iskra::StatusUpdate>().task;
      std::erase_if(holders_, [&](const auto& holder) {
        const iskra::AskPermissionToCommitOutput& ask = holder.second;
        return (task < 0 || ask.task == task) && !succeeded_.contains(ask.task);
      });
    } else if (event.is<iskra::ExecutorLost>()) {
      const std::string executor = event.as<iskra::ExecutorLost>().executor;
      std::erase_if(holders_, [&](const auto& holder) { return holder.second.executor == executor; });
    } else if (event.is<iskra::CancelTasks>()) {
      const iskra::StageId stage = event.as<iskra::CancelTasks>().stage;
      std::erase_if(holders_, [&](const auto& holder) { return holder.second.stage == stage; });
    }
  }

 private:
  std::set<TaskId> committers_;
  const std::set<TaskId>& succeeded_;
  std::map<std::pair<iskra::StageId, int>, iskra::AskPermissionToCommitOutput> holders_;
};

}  // namespace

void check_trace(const iskra::Simulation& cluster, const History& history, std::set<TaskId> committers) {
  CoreAudit cores(cluster.options());
  CommitAudit commits(std::move(committers), history.succeeded_tasks);
  const iskra::Trace trace = cluster.trace();
  for (std::size_t index = 0; index < trace.size(); ++index) {
    const TraceEvent event = trace[index];
    cores.see(event);
    commits.see(event);
  }
}

}  // namespace simulate
