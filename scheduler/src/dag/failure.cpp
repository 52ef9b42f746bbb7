// Fetch failures, stage retry, and giving up.
#include "dag/job_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <utility>

namespace iskra::scheduling {

void JobScheduler::fetch_failed(Stage& stage, const CompletionEvent& event, const FetchFailure& failure) {
  forget_unreachable(failure, event.epoch);
  stage.failed_inputs.insert(failure.shuffle);
  if (stage.state != Stage::State::running) return;

  const std::string cause = describe(event.reason);
  effects_.events.recovery(RecoveryPath::fetch_failure, stage.id, event.executor, cause);
  if (++stage.consecutive_failures >= settings_.stage_max_consecutive_attempts) {
    return abort_stage(stage,
                       concat("stage ", stage.id, " failed ", stage.consecutive_failures,
                              " times in a row, the limit of spark.stage.maxConsecutiveAttempts; last, task ",
                              event.partition, " on executor ", event.executor, ": ", cause),
                       FailedTask{event.task, event.partition, event.attempt, event.executor}, cause);
  }
  end_attempt(stage, cause);
  stage.state = Stage::State::failed;
  failed_.insert(stage.id);
  // The delay lets the other reducers report, so that one rerun covers all that is lost.
  if (!std::exchange(resubmission_is_due_, true)) effects_.resubmit_later = true;
}

void JobScheduler::forget_unreachable(const FetchFailure& failure, Epoch epoch) {
  const auto entry = holders_.find(failure.executor);
  if (entry == holders_.end()) return;
  const BlockHolder& blamed = *entry->second;
  outputs_.forget_output(failure.shuffle, failure.map_partition, blamed);

  const auto sweep = [&](BlockHolder& holder) {
    if (epoch <= holder.failed_epoch) return;
    holder.failed_epoch = epoch;
    forget_blocks_on(holder);
  };
  sweep(*entry->second);
  if (!settings_.unregister_host_on_fetch_failure) return;
  for (auto& [executor, holder] : holders_) {
    if (holder->id.host == blamed.id.host) sweep(*holder);
  }
}

void JobScheduler::on(ResubmitFailedStages /*event*/) {
  resubmission_is_due_ = false;
  for (const StageId stage : std::exchange(failed_, {})) enqueue(graph_.stage(stage));
}

void JobScheduler::on(const TaskSetFailed& event) {
  Stage* stage = graph_.find_stage(event.stage);
  if (stage != nullptr && stage->is_running(event.stage_attempt)) {
    abort_stage(*stage, event.message, event.task, event.cause);
  }
}

void JobScheduler::abort_stage(Stage& stage, const std::string& message,
                               const std::optional<FailedTask>& task, const std::string& cause) {
  const StageId id = stage.id;
  effects_.events.recovery(RecoveryPath::stage_aborted, id, {}, message);
  // A copy, since the stage goes with its last job.
  for (const JobId job : std::set(stage.jobs)) {
    fail_job(*graph_.find_job(job), ErrorKind::job_failed, "failed: " + message,
             {job, id, task, cause.empty() ? message : cause});
  }
}

void JobScheduler::fail_job(Job& job, ErrorKind kind, const std::string& message, JobFailure failure) {
  end_job(job, std::make_exception_ptr(JobError(kind, concat("job ", job.id, " (", job.name(), ") ", message),
                                                std::move(failure))));
}

}  // namespace iskra::scheduling
