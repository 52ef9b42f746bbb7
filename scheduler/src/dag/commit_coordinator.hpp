#pragma once

#include <iskra/scheduler/ids.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace iskra::scheduling {

/// Lets one running attempt at a time commit a partition's output. It is asked only about partitions that no
/// accepted success has finished.
class CommitCoordinator {
 public:
  bool can_commit(StageId stage, int partition, TaskId task, const std::string& executor);

  /// Frees the task's right. One that failed is refused from now on, since its request may still be on its
  /// way.
  void task_ended(StageId stage, int partition, TaskId task, bool failed);
  void executor_lost(const std::string& executor);
  void stage_ended(StageId stage) { stages_.erase(stage); }

  void list_state(std::vector<std::string>& lines) const;

 private:
  struct Holder {
    TaskId task;
    std::string executor;
  };

  struct Stage {
    std::map<int, Holder> holders;
    std::set<TaskId> failed;
  };

  std::map<StageId, Stage> stages_;
};

}  // namespace iskra::scheduling
