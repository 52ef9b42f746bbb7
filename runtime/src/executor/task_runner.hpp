#pragma once

#include <iskra/deploy/startup.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "executor/running_task.hpp"

namespace iskra::detail {

/// Runs tasks on a pool of threads, and reports each to the driver. Thread-safe. Destroying it waits for
/// them.
class TaskRunner {
 public:
  /// All that it is given must outlive it. Without `driver`, the driver is in `env` too.
  TaskRunner(std::string id, const Conf& conf, const Platform& platform, RpcEnv& env, BlockManager& blocks,
             const std::optional<RpcAddress>& driver);

  const ExecutorServices& services() const noexcept { return services_; }
  int cores() const noexcept { return cores_; }

  void launch(std::shared_ptr<TaskSetPlan> set, const TaskDescription& description);
  void kill(TaskId task, std::string reason);
  void remove(const RemoveBlocks& blocks);
  std::vector<TaskProgress> progress();

  /// Cancels every task. From now on none starts, and none is reported.
  void cancel_tasks();

  /// Cancels the tasks and waits two seconds at most for them. False if one is still running.
  bool stop();

 private:
  void run(std::shared_ptr<RunningTask> task);
  bool retire(TaskId task);
  void report(StatusUpdate update) const;

  ExecutorServices services_;
  const int cores_;
  void (*const before_task_)();

  std::mutex mutex_;
  std::map<TaskId, std::shared_ptr<RunningTask>> running_;
  bool stopping_ = false;
  Future<void> pool_closed_;
  std::unique_ptr<TaskPool> pool_;
};

}  // namespace iskra::detail
