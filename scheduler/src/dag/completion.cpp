// From a task's end to the end of its stage and job.
#include "dag/job_scheduler.hpp"

#include <iskra/base/log.hpp>

#include <utility>

namespace iskra::scheduling {

void JobScheduler::on(CompletionEvent event) {
  if (event.shuffle && !outputs_.contains(*event.shuffle)) {
    // The task outlived its shuffle, and may have stored output after the removal.
    remove_blocks(BlockGroup::shuffle, *event.shuffle, event.executor);
  }
  const bool succeeded = std::holds_alternative<TaskSuccess>(event.reason);
  const auto* fetch_failure = std::get_if<FetchFailure>(&event.reason);
  Stage* stage = graph_.find_stage(event.stage);
  const bool counts = stage != nullptr && stage->accepts(event.stage_attempt);
  if (counts) commits_.task_ended(event.stage, event.partition, event.task, !succeeded);

  if (fetch_failure != nullptr) {
    if (counts && event.stage_attempt == stage->attempts - 1)
      return fetch_failed(*stage, event, *fetch_failure);
    effects_.events.recovery(RecoveryPath::stale_fetch_failure, event.stage, event.executor,
                             describe(event.reason));
  } else if (succeeded && !counts) {
    effects_.events.recovery(RecoveryPath::stale_success, event.stage, event.executor,
                             concat("the stage attempt of task ", event.task, " no longer counts"));
  } else if (succeeded && stage->shuffle) {
    map_task_succeeded(*stage, event);
  } else if (succeeded) {
    result_task_succeeded(*stage, event);
  }
}

void JobScheduler::map_task_succeeded(Stage& stage, CompletionEvent& event) {
  auto& success = std::get<TaskSuccess>(event.reason);
  merge_accumulators(success);
  const auto holder = holders_.find(event.executor);
  if (holder == holders_.end() || event.epoch <= holder->second->failed_epoch) {
    return effects_.events.recovery(RecoveryPath::stale_success, stage.id, event.executor,
                                    concat("task ", event.task, " dates from before its executor failed"));
  }
  outputs_.register_output(*stage.shuffle, event.partition, *holder->second, event.task,
                           std::get<MapStatus>(std::move(success.result)));
  if (!outputs_.is_complete(*stage.shuffle)) return credit_running_attempt(stage, event);
  outputs_.advance_epoch();
  provenance_.record_complete(*stage.shuffle);
  finish_stage(stage);
}

void JobScheduler::result_task_succeeded(Stage& stage, CompletionEvent& event) {
  Job& job = graph_.oldest_job(stage);
  if (!job.progress.needs(event.partition)) return;
  const auto& success = std::get<TaskSuccess>(event.reason);
  merge_accumulators(success);
  std::exception_ptr error;
  try {
    job.progress.complete(event.partition, [&](int index) {
      job.waiter->task_succeeded(index, std::get<Bytes>(success.result));
    });
  } catch (...) {
    error = std::current_exception();
  }
  if (error) return end_job(job, error);
  if (!job.progress.is_done()) return credit_running_attempt(stage, event);
  finish_stage(stage);
  end_job(job, nullptr);
}

void JobScheduler::merge_accumulators(const TaskSuccess& success) const {
  if (!merge_accumulator_) return;
  for (const AccumulatorUpdate& update : success.accumulators) {
    try {
      merge_accumulator_(update);
    } catch (...) {
      log_error("cannot update accumulator ", update.id, ": ", error_text(std::current_exception()));
    }
  }
}

void JobScheduler::credit_running_attempt(const Stage& stage, const CompletionEvent& event) {
  if (stage.state != Stage::State::running || stage.is_running(event.stage_attempt)) return;
  effects_.events.recovery(RecoveryPath::zombie_success, stage.id, event.executor,
                           concat("attempt ", event.stage_attempt, " finished partition ", event.partition));
  effects_.to_driver_endpoint.emplace_back(PartitionCompleted{stage.id, stage.attempts - 1, event.partition});
}

void JobScheduler::on(const TaskSetFinished& event) {
  Stage* stage = graph_.find_stage(event.stage);
  if (stage == nullptr || !stage->is_running(event.stage_attempt)) return;
  end_attempt(*stage, "some of its output was lost while it ran");
  enqueue(*stage);
}

void JobScheduler::finish_stage(Stage& stage) {
  close_stage(stage, std::nullopt);
  stage.state = Stage::State::idle;
  stage.consecutive_failures = 0;
  stage.failed_inputs.clear();
  // Tasks of a failed attempt can finish a stage that is waiting for its next one.
  failed_.erase(stage.id);
  stage.blockers.clear();
  wake_waiters(stage);
}

void JobScheduler::end_attempt(Stage& stage, const std::optional<std::string>& failure) {
  if (stage.state != Stage::State::running) return;
  stage.state = Stage::State::idle;
  listed_bytes_ -= std::exchange(stage.listed_bytes, 0);
  effects_.events.post([&] {
    event::StageCompleted completed{graph_.info(stage)};
    completed.stage.failure = failure;
    return completed;
  });
}

void JobScheduler::close_stage(Stage& stage, const std::optional<std::string>& failure) {
  if (!stage.is_open()) return;
  // A lone attempt that has succeeded has nothing left running.
  if (failure || !stage.is_running(stage.first_valid_attempt)) {
    effects_.to_driver_endpoint.emplace_back(
        CancelTasks{stage.id, failure.value_or("its stage has finished")});
  }
  end_attempt(stage, failure);
  stage.first_valid_attempt = stage.attempts;
  stage.plans.clear();
  stage.unstable_inputs.clear();
  commits_.stage_ended(stage.id);
}

void JobScheduler::wake_waiters(Stage& stage) {
  for (const StageId id : std::exchange(stage.waiters, {})) {
    Stage* waiter = graph_.find_stage(id);
    if (waiter != nullptr && waiter->blockers.erase(stage.id) > 0 && waiter->blockers.empty())
      enqueue(*waiter);
  }
}

void JobScheduler::end_job(Job& job, std::exception_ptr error) {
  const std::optional<std::string> failure = error ? std::optional(error_text(error)) : std::nullopt;
  // Children first, since describing a stage names its parents.
  for (auto id = job.stages.rbegin(); id != job.stages.rend(); ++id) {
    Stage& stage = graph_.stage(*id);
    if (stage.jobs.size() > 1) {
      stage.jobs.erase(job.id);
      continue;
    }
    if (stage.is_open()) close_stage(stage, failure.value_or("no job needs it any more"));
    failed_.erase(stage.id);
    wake_waiters(stage);
    const bool removes_shuffle = stage.remove_shuffle_afterwards;
    const RemoveShuffle removal{stage.shuffle.value_or(0)};
    graph_.erase(stage);
    if (removes_shuffle) on(removal);
  }
  effects_.events.post([&] { return event::JobEnd{job.id, failure}; });
  effects_.endings.push_back({std::move(job.waiter), std::move(error)});
  graph_.erase(job);
}

bool JobScheduler::answer(const AskPermissionToCommitOutput& request) {
  const Stage* stage = graph_.find_stage(request.stage);
  if (stage == nullptr || !stage->accepts(request.stage_attempt) || !holders_.contains(request.executor)) {
    return false;
  }
  const Job& job = graph_.oldest_job(*stage);
  if (request.partition < 0 || request.partition >= job.plan->rdd(stage->rdd).partitions) return false;
  const bool is_needed = stage->shuffle ? !outputs_.has_output(*stage->shuffle, request.partition)
                                        : job.progress.needs(request.partition);
  return is_needed && commits_.can_commit(request.stage, request.partition, request.task, request.executor);
}

std::vector<std::string> JobScheduler::answer(const GetLeftOverState& request) const {
  std::vector<std::string> lines;
  graph_.list_state(lines);
  for (const StageId stage : failed_) lines.push_back(concat("the resubmission of stage ", stage));
  commits_.list_state(lines);
  if (request.include_blocks) {
    outputs_.list_state(lines);
    caches_.list_state(lines);
  }
  return lines;
}

}  // namespace iskra::scheduling
