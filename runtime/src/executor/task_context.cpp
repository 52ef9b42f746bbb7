#include <iskra/base/text.hpp>
#include <iskra/executor/task_context.hpp>

#include "executor/running_task.hpp"

namespace iskra {
namespace {

using detail::RunningTask;

RunningTask& running(TaskContext* task) { return *static_cast<RunningTask*>(task); }
const RunningTask& running(const TaskContext* task) { return *static_cast<const RunningTask*>(task); }

}  // namespace

TaskContext* TaskContext::find() noexcept { return RunningTask::on_this_thread(); }

TaskContext& TaskContext::current() {
  TaskContext* task = find();
  if (task == nullptr)
    throw Error(ErrorKind::invalid_argument, "TaskContext::current() was called outside a task");
  return *task;
}

Random TaskContext::random_of(int rdd, int partition) const noexcept {
  return {running(this).executor_.seed,
          static_cast<std::uint64_t>(rdd) << 32 | static_cast<std::uint64_t>(partition)};
}

int TaskContext::partition() const noexcept { return running(this).description_.partition; }
int TaskContext::attempt() const noexcept { return running(this).description_.attempt; }
int TaskContext::stage_id() const noexcept { return running(this).set_->description().stage; }
int TaskContext::stage_attempt() const noexcept { return running(this).set_->description().stage_attempt; }
std::int64_t TaskContext::task_id() const noexcept { return running(this).description_.id; }
std::int64_t TaskContext::epoch() const noexcept { return running(this).description_.epoch; }
std::string_view TaskContext::inputs() const noexcept { return running(this).description_.inputs.view(); }
const std::string& TaskContext::executor_id() const noexcept { return running(this).executor_.id; }
const Conf& TaskContext::conf() const noexcept { return running(this).executor_.conf; }
FileSystem& TaskContext::files() const noexcept { return running(this).executor_.files; }
BlockManager& TaskContext::blocks() const noexcept { return running(this).executor_.blocks; }

std::optional<std::string> TaskContext::local_property(std::string_view key) const {
  const Properties& properties = running(this).set_->description().properties;
  const auto property = properties.find(key);
  if (property == properties.end()) return std::nullopt;
  return property->second;
}

void TaskContext::throw_cancelled() const {
  throw Error(ErrorKind::cancelled, concat("task ", task_id(), " was cancelled"));
}

void TaskContext::on_completion(std::function<void()> callback) {
  running(this).callbacks_.push_back(std::move(callback));
}

TaskMetrics& TaskContext::metrics() noexcept {
  // Heartbeats may not read the metrics from their thread, so each use publishes the figure that they need.
  RunningTask& task = running(this);
  task.records_read_.store(task.metrics_.input_records + task.metrics_.shuffle_records_read,
                           std::memory_order_relaxed);
  return task.metrics_;
}

bool TaskContext::can_commit() {
  check_cancelled();
  return running(this)
      .executor_.tracker
      .ask(AskPermissionToCommitOutput{executor_id(), stage_id(), stage_attempt(), partition(), task_id()})
      .get("the right to commit output");
}

void TaskContext::require_commit() {
  if (can_commit()) return;
  running(this).commit_denied_ = true;
  throw Error(ErrorKind::refused, concat("task ", task_id(), " may not commit partition ", partition()));
}

void TaskContext::note_fetch_failure(const FetchFailure& failure) {
  if (!running(this).fetch_failure_) running(this).fetch_failure_ = failure;
}

std::unique_ptr<ChildProcess> TaskContext::start_process(const Command& command,
                                                         ChildProcess::Input input) const {
  return running(this).executor_.processes.start(command, std::move(input), *this);
}

}  // namespace iskra
