#include "storage/block_task.hpp"

#include <iskra/executor/task_context.hpp>

#include "storage/storage.hpp"

#include <utility>

namespace iskra {

BlockTask::BlockTask(TaskContext& task)
    : id(task.task_id()),
      partition(task.partition()),
      epoch(task.epoch()),
      metrics(&task.metrics()),
      check_cancelled([&task] { task.check_cancelled(); }),
      inputs(task.inputs()) {}

BlockTask BlockTask::current() {
  TaskContext* task = TaskContext::find();
  return task != nullptr ? BlockTask(*task) : BlockTask();
}

TaskMetrics* detail::current_metrics() noexcept {
  TaskContext* task = TaskContext::find();
  return task != nullptr ? &task->metrics() : nullptr;
}

void detail::throw_fetch_failed(FetchFailure failure) {
  if (TaskContext* task = TaskContext::find()) task->note_fetch_failure(failure);
  throw FetchFailed(std::move(failure));
}

}  // namespace iskra
