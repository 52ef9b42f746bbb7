// What a TaskSetManager makes of a task's end.
#include "tasks/task_set_manager.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

namespace iskra::scheduling {
namespace {

bool is_charged(const TaskEndReason& reason) {
  if (const auto* lost = std::get_if<ExecutorLostFailure>(&reason)) return lost->charged;
  return std::holds_alternative<ExceptionFailure>(reason) || std::holds_alternative<TaskResultLost>(reason);
}

}  // namespace

bool TaskSetManager::count_result(Task& task, std::uint64_t bytes) {
  if (!std::exchange(task.is_result_counted, true)) result_bytes_ += bytes;
  const std::uint64_t limit = context_.settings.max_result_bytes;
  if (limit == 0 || result_bytes_ <= limit) return true;
  const std::string message =
      concat("the results of stage ", description().stage, " take at least ", result_bytes_,
             " bytes, more than spark.driver.maxResultSize (", limit, " bytes)");
  abort(message);
  // A zombie cannot abort, but its stage's next attempt will.
  cancel(message);
  return false;
}

// Turns a success that must not count into a kill or a failure.
void TaskSetManager::check_success(Attempt& attempt, TaskEndReason& reason) {
  const auto* success = std::get_if<TaskSuccess>(&reason);
  if (success == nullptr) return;
  if (attempt.kill_reason) {
    context_.effects.events.recovery(RecoveryPath::stale_success, description().stage,
                                     attempt.executor->name(),
                                     task_name(attempt.index) + " finished after it was killed");
    reason = TaskKilled{*attempt.kill_reason};
  } else if (std::holds_alternative<MapStatus>(success->result) != set_.shuffle.has_value()) {
    reason = ExceptionFailure{"iskra::Error", "the task gave the wrong kind of result for its stage", false};
  } else if (!set_.shuffle) {
    const auto* indirect = std::get_if<IndirectResult>(&success->result);
    const std::uint64_t bytes =
        indirect != nullptr ? indirect->bytes : std::get<Bytes>(success->result).size();
    // Marked first, so that an abort sends no kill for a task that has ended.
    attempt.kill_reason = "its stage's results are too large";
    if (!count_result(task_at(attempt.index), bytes)) {
      reason = TaskKilled{*attempt.kill_reason};
    } else {
      attempt.kill_reason.reset();
    }
  }
}

bool TaskSetManager::start_fetching(TaskId id, TaskEndReason& reason, const TaskMetrics& metrics) {
  auto* success = std::get_if<TaskSuccess>(&reason);
  if (success == nullptr || !std::holds_alternative<IndirectResult>(success->result)) return false;
  Attempt& attempt = attempts_.at(id);
  check_success(attempt, reason);
  success = std::get_if<TaskSuccess>(&reason);
  if (success == nullptr) {
    context_.effects.to_executors.push_back(
        {attempt.executor->endpoint, RemoveBlocks{BlockGroup::task_result, id}});
    return false;
  }
  attempt.fetching =
      std::make_unique<Attempt::HeldSuccess>(Attempt::HeldSuccess{std::move(*success), metrics});
  context_.effects.result_fetches.push_back({attempt.executor->id, id});
  context_.effects.events.post([&] { return event::TaskGettingResult{info(id, attempt)}; });
  return true;
}

void TaskSetManager::task_ended(TaskId id, TaskEndReason reason, const TaskMetrics& metrics, bool has_rival) {
  Attempt attempt = std::move(attempts_.at(id));
  attempts_.erase(id);
  Task& task = task_at(attempt.index);
  std::ranges::replace(task.live, id, no_task);
  if (copies_due_.size() > 0) copies_due_.remove(attempt.index);

  check_success(attempt, reason);
  if (attempt.kill_reason) {
    // Whatever went wrong after the kill is no news, and its task is provided for.
    if (!std::holds_alternative<ExecutorLostFailure>(reason)) reason = TaskKilled{*attempt.kill_reason};
    return report(id, attempt, std::move(reason), metrics);
  }
  // A death may show first as a lost result, whose retry then goes to the dead executor. It counts once.
  if (std::holds_alternative<TaskResultLost>(reason)) task.result_lost_on = attempt.executor->number;
  auto* lost = std::get_if<ExecutorLostFailure>(&reason);
  if (lost != nullptr && task.result_lost_on == attempt.executor->number) lost->charged = false;
  if (!std::holds_alternative<TaskSuccess>(reason)) {
    report(id, attempt, reason, metrics);
    return task_failed(id, attempt, reason, has_rival);
  }

  if (context_.settings.speculation.enabled)
    stragglers_.task_succeeded(context_.now() - attempt.launch_time, metrics);
  if (set_.shuffle) {
    visited_.at(attempt.executor->number)
        .map_tasks.push_back({id, attempt.index, attempt.number, attempt.locality, attempt.launch_time});
  }
  report(id, attempt, std::move(reason), metrics);
  mark_done(attempt.index);
}

void TaskSetManager::report(TaskId id, const Attempt& attempt, TaskEndReason reason,
                            const TaskMetrics& metrics) {
  context_.effects.events.post([&] {
    const bool succeeded = std::holds_alternative<TaskSuccess>(reason);
    return event::TaskEnd{info(id, attempt), succeeded ? TaskEndReason(TaskSuccess{}) : reason, metrics};
  });
  context_.effects.to_dag_scheduler.emplace_back(
      CompletionEvent{id, description().stage, description().stage_attempt, partition_of(attempt),
                      attempt.number, set_.shuffle, set_.epoch, attempt.executor->name(), std::move(reason)});
}

void TaskSetManager::mark_done(int index) {
  Task& task = task_at(index);
  if (std::exchange(task.is_done, true)) return;
  ++done_;
  task.failures = 0;
  pending_.remove(index);
  if (copies_due_.size() > 0) copies_due_.remove(index);
  denied_.erase(index);
  last_failures_.erase(index);
  for (const TaskId other : std::array(task.live)) {
    if (other != no_task) kill(other, "another attempt has succeeded");
  }
  if (has_succeeded() && !std::exchange(is_zombie_, true)) {
    context_.effects.to_dag_scheduler.emplace_back(
        TaskSetFinished{description().stage, description().stage_attempt});
  }
}

void TaskSetManager::partition_completed(int partition) {
  if (const std::optional<int> index = index_of(partition)) mark_done(*index);
}

void TaskSetManager::task_failed(TaskId id, const Attempt& attempt, const TaskEndReason& reason,
                                 bool has_rival) {
  // Retrying here is pointless until the DAGScheduler has had the missing output computed again.
  if (std::holds_alternative<FetchFailure>(reason)) is_zombie_ = true;
  if (is_zombie_) return;

  Task& task = task_at(attempt.index);
  EventBuffer& events = context_.effects.events;
  const SchedulerSettings& settings = context_.settings;
  const std::string& executor = attempt.executor->name();
  const FailedTask failed{id, partition_of(attempt), attempt.number, executor};
  const std::string cause = describe(reason);
  const auto give_up = [&](const std::string& how) {
    abort(concat(task_name(attempt.index), ' ', how, " on executor ", executor, ": ", cause), failed, cause);
  };

  if (std::holds_alternative<TaskCommitDenied>(reason)) {
    events.recovery(RecoveryPath::commit_denied, description().stage, executor, task_name(attempt.index));
    // A retry would be denied too, for as long as the rival may hold the right.
    if (has_rival) return void(denied_.insert(attempt.index));
  } else if (std::holds_alternative<TaskResultLost>(reason)) {
    events.recovery(RecoveryPath::result_lost, description().stage, executor, task_name(attempt.index));
  }

  if (is_charged(reason)) {
    const auto* exception = std::get_if<ExceptionFailure>(&reason);
    if (++task.failures >= settings.task_max_failures || (exception != nullptr && !exception->retryable)) {
      return give_up(task.failures == 1 ? "failed" : concat("failed ", task.failures, " times, last"));
    }
    if (settings.exclusion.enabled) {
      exclusion_.task_failed(description().stage, attempt.index, attempt.executor->id, events);
      last_failures_[attempt.index] = {failed, cause};
    }
    events.recovery(RecoveryPath::task_retry, description().stage, executor,
                    concat("task ", failed.partition, ": ", cause));
  } else if (++task.uncharged_failures >= settings.task_max_uncharged_failures) {
    return give_up(concat("came to nothing ", task.uncharged_failures,
                          " times, the limit of spark.iskra.task.maxUnchargedFailures; last"));
  }
  requeue(attempt.index);
}

void TaskSetManager::requeue(int index) {
  Task& task = task_at(index);
  if (task.is_done || std::ranges::max(task.live) != no_task) return;
  task.was_copied = false;
  denied_.erase(index);
  pending_.add(index, preferences_of(index));
  context_.effects.revive_offers = true;
}

void TaskSetManager::rival_ended(int partition) {
  if (denied_.empty() || is_zombie_) return;
  if (const std::optional<int> index = index_of(partition); index && denied_.contains(*index))
    requeue(*index);
}

void TaskSetManager::executor_lost(const Executor& executor) {
  const auto entry = visited_.find(executor.number);
  if (entry == visited_.end()) return;
  const Visited visited = std::move(entry->second);
  visited_.erase(entry);
  for (const Finished& finished : visited.map_tasks) {
    if (is_zombie_) return;
    Task& task = task_at(finished.index);
    task.is_done = false;
    --done_;
    const Attempt attempt{finished.index,    finished.number, visited.executor,
                          finished.locality, false,           finished.launch_time};
    context_.effects.events.recovery(RecoveryPath::task_resubmitted, description().stage, executor.name(),
                                     task_name(finished.index));
    context_.effects.events.post([&] {
      return event::TaskEnd{info(finished.id, attempt), Resubmitted{}, {}};
    });
    task_failed(finished.id, attempt, Resubmitted{}, false);
  }
}

}  // namespace iskra::scheduling
