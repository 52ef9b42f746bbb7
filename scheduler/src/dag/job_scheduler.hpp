#pragma once

#include "dag/block_holders.hpp"
#include "dag/cache_locations.hpp"
#include "dag/commit_coordinator.hpp"
#include "dag/map_output_tracker.hpp"
#include "dag/provenance.hpp"
#include "dag/stage_graph.hpp"
#include "listener/event_buffer.hpp"

#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/scheduler/settings.hpp>

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace iskra::scheduling {

/// What the DAGScheduler endpoint must do after an event, in this order.
struct JobEffects {
  struct Ending {
    std::unique_ptr<JobWaiter> waiter;
    std::exception_ptr error;  ///< Null for success.
  };

  EventBuffer events;
  std::vector<std::variant<SubmitTasks, CancelTasks, PartitionCompleted, ForwardRemoval, SchedulerStopped>>
      to_driver_endpoint;
  bool resubmit_later = false;
  std::vector<Ending> endings;
};

/// The DAGScheduler's decisions: which stage runs when, and what a task's end or a loss means for jobs.
///
/// Whether a stage is done is judged here alone, by the outputs and results at hand. Task sets only say that
/// they have run out of work, so nothing depends on the DriverEndpoint having the same view at the same time.
class JobScheduler {
 public:
  JobScheduler(const SchedulerSettings& settings, std::function<void(const AccumulatorUpdate&)> merge)
      : settings_(settings), merge_accumulator_(std::move(merge)) {}

  template <class Event>
  void handle(Event event) {
    on(std::move(event));
    advance();
  }

  JobEffects& effects() { return effects_; }

  Bytes answer(const GetMapOutputStatuses& request) { return outputs_.encoded_statuses(request.shuffle); }
  std::vector<BlockManagerId> answer(const GetLocations& request) const;
  bool answer(const AskPermissionToCommitOutput& request);
  std::vector<std::string> answer(const GetLeftOverState& request) const;

 private:
  // submission.cpp
  void on(JobSubmitted event);
  void enqueue(Stage& stage);
  void advance();
  /// The shuffles that it reads, but for those behind an RDD that is fully cached.
  std::vector<ShuffleId> uncached_inputs(const Stage& stage, const Plan& plan) const;
  std::vector<Stage*> missing_parents(const Stage& stage);
  void submit_attempt(Stage& stage);
  void add_input_lists(Stage& stage, const Plan& plan, const Plan::Reach& reach, TaskSet& tasks);
  Bytes encode_lineage(const Stage& stage, const Job& job, const Plan::Reach& reach) const;

  // completion.cpp
  void on(CompletionEvent event);
  void on(const TaskSetFinished& event);
  void map_task_succeeded(Stage& stage, CompletionEvent& event);
  void result_task_succeeded(Stage& stage, CompletionEvent& event);
  void merge_accumulators(const TaskSuccess& success) const;
  void credit_running_attempt(const Stage& stage, const CompletionEvent& event);
  void finish_stage(Stage& stage);
  void end_attempt(Stage& stage, const std::optional<std::string>& failure);
  void close_stage(Stage& stage, const std::optional<std::string>& failure);
  void wake_waiters(Stage& stage);
  void end_job(Job& job, std::exception_ptr error);

  // failure.cpp
  void on(const TaskSetFailed& event);
  void on(ResubmitFailedStages event);
  void fetch_failed(Stage& stage, const CompletionEvent& event, const FetchFailure& failure);
  void forget_unreachable(const FetchFailure& failure, Epoch epoch);
  void abort_stage(Stage& stage, const std::string& message, const std::optional<FailedTask>& task = {},
                   const std::string& cause = {});
  void fail_job(Job& job, ErrorKind kind, const std::string& message, JobFailure failure);

  // rollback.cpp
  void roll_back(Stage& stage);
  void roll_back_reader(Stage& reader, const std::string& why, StageId source);
  bool check_basis(Stage& stage, const Plan& plan, const Plan::Reach& reach);
  void record_provenance(Stage& stage, const Plan& plan, const Plan::Reach& reach);

  // cancellation.cpp
  void on(const JobCancelled& event);
  void on(const StageCancelled& event);
  void on(const JobGroupCancelled& event);
  void on(const AllJobsCancelled& event);
  void on(const SchedulerStopped& event);
  void cancel_jobs(const std::function<bool(const Job&)>& is_meant, ErrorKind kind,
                   const std::string& reason);
  void cancel(Job& job, ErrorKind kind, const std::string& reason);
  bool refuse(Job& job);

  // blocks.cpp
  void on(const ExecutorAdded& event);
  void on(const ExecutorLost& event);
  void on(const UpdateBlockInfo& event);
  void on(const RemoveShuffle& event);
  void on(const RemoveRdd& event);
  void forget_blocks_on(const BlockHolder& holder);
  void remove_blocks(BlockGroup group, int id, const std::string& executor = {});

  const SchedulerSettings& settings_;
  std::function<void(const AccumulatorUpdate&)> merge_accumulator_;
  JobEffects effects_;

  StageGraph graph_;
  std::deque<StageId> unblocked_;
  std::set<StageId> failed_;
  bool resubmission_is_due_ = false;
  JobId newest_job_ = -1;
  TaskSetId next_task_set_ = 0;
  std::size_t listed_bytes_ = 0;  // Of all stages.
  std::deque<JobGroupCancelled> cancelled_groups_;
  std::optional<std::string> stop_reason_;

  BlockHolders holders_;
  std::map<std::string, int> executors_by_host_;
  MapOutputTracker outputs_;
  CacheLocations caches_;
  Provenance provenance_;
  CommitCoordinator commits_;
};

}  // namespace iskra::scheduling
