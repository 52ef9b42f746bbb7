#include "dag/commit_coordinator.hpp"

#include <iskra/base/text.hpp>

namespace iskra::scheduling {

bool CommitCoordinator::can_commit(StageId id, int partition, TaskId task, const std::string& executor) {
  Stage& stage = stages_[id];
  if (stage.failed.contains(task)) return false;
  return stage.holders.try_emplace(partition, Holder{task, executor}).first->second.task == task;
}

void CommitCoordinator::task_ended(StageId id, int partition, TaskId task, bool failed) {
  if (failed) stages_[id].failed.insert(task);
  const auto stage = stages_.find(id);
  if (stage == stages_.end()) return;
  auto& holders = stage->second.holders;
  const auto holder = holders.find(partition);
  if (holder != holders.end() && holder->second.task == task) holders.erase(holder);
}

void CommitCoordinator::executor_lost(const std::string& executor) {
  for (auto& [id, stage] : stages_) {
    std::erase_if(stage.holders, [&](const auto& holder) { return holder.second.executor == executor; });
  }
}

void CommitCoordinator::list_state(std::vector<std::string>& lines) const {
  for (const auto& [id, stage] : stages_) lines.push_back(concat("commit rights of stage ", id));
}

}  // namespace iskra::scheduling
