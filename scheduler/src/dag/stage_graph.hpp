#pragma once

#include "dag/plan.hpp"

#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/scheduler/listener.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iskra::scheduling {

/// Which of a job's results have been delivered.
class JobProgress {
 public:
  explicit JobProgress(const std::vector<int>& partitions);

  bool is_done() const { return delivered_ == is_delivered_.size(); }
  bool has_delivered_any() const { return delivered_ > 0; }
  bool needs(int partition) const;
  /// Each once, rising.
  std::vector<int> missing_partitions() const;

  /// Calls `deliver(index)` for each place of `partition` in the job's list, unless that has been done.
  template <class Deliver>
  void complete(int partition, const Deliver& deliver) {
    for (std::size_t slot = first_slot(partition); is_open(slot, partition); ++slot) {
      is_delivered_[slot] = true;
      ++delivered_;
      deliver(at(slot).index);
    }
  }

 private:
  struct Slot {
    int partition;
    int index;
  };

  Slot at(std::size_t slot) const;
  std::size_t first_slot(int partition) const;
  bool is_open(std::size_t slot, int partition) const;

  std::vector<Slot> slots_;  // By partition. Empty if the job's list is 0, 1, 2 and so on, as most are.
  std::vector<bool> is_delivered_;  // By slot.
  std::size_t delivered_ = 0;
};

struct Job {
  explicit Job(JobSubmitted submitted);

  /// As in "collect at main.cpp:12".
  std::string name() const;

  JobId id;
  std::shared_ptr<const Plan> plan;
  JobProgress progress;
  Bytes action;
  std::string action_name;
  CallSite call_site;
  Properties properties;
  std::unique_ptr<JobWaiter> waiter;
  std::vector<StageId>
      stages;  ///< One for each shuffle in its lineage, needed or not, then its result stage.
};

struct Stage {
  enum class State : std::uint8_t {
    idle,     ///< Done, or not needed so far.
    waiting,  ///< For its `blockers`; with none, it is queued to be looked at.
    running,
    failed,  ///< Until ResubmitFailedStages.
  };

  /// Whether tasks of that attempt may still contribute.
  bool accepts(int attempt) const { return attempt >= first_valid_attempt && attempt < attempts; }
  bool is_open() const { return first_valid_attempt < attempts; }
  bool is_running(int attempt) const { return state == State::running && attempt == attempts - 1; }
  TaskKind kind() const { return shuffle ? TaskKind::shuffle_map : TaskKind::result; }

  StageId id = 0;
  RddId rdd = 0;
  std::optional<ShuffleId> shuffle;
  std::set<JobId> jobs;
  State state = State::idle;
  std::set<StageId> blockers;
  std::set<StageId> waiters;

  int attempts = 0;
  int first_valid_attempt = 0;  ///< Moves up to `attempts` when the stage ends or is rolled back.
  int consecutive_failures = 0;
  int latest_tasks = 0;
  Instant latest_submission;
  std::size_t listed_bytes = 0;                    ///< Of its running attempt's input lists.
  std::vector<std::shared_ptr<const Plan>> plans;  ///< Those that its open attempts run.
  std::set<ShuffleId> unstable_inputs;             ///< Of its open attempts.
  std::set<ShuffleId> failed_inputs;  ///< Needed after all, whatever seems to be cached in front of them.
  bool remove_shuffle_afterwards = false;
};

/// The live jobs and their stages. Jobs share the stage of a shuffle. Edges are not stored, since they depend
/// on what is cached and checkpointed at the time: they come from the plan of a stage's oldest job.
class StageGraph {
 public:
  /// A job over no partitions gets no stage.
  Job& add(JobSubmitted submitted);
  /// The job must have left its stages.
  void erase(const Job& job) { jobs_.erase(jobs_.find(job.id)); }
  void erase(const Stage& stage);

  Job* find_job(JobId id);
  Stage* find_stage(StageId id);
  Stage* find_writer(ShuffleId shuffle);
  Stage& stage(StageId id) { return stages_.at(id); }
  Job& oldest_job(const Stage& stage) { return jobs_.at(*stage.jobs.begin()); }

  const std::map<JobId, Job>& jobs() const { return jobs_; }
  std::map<StageId, Stage>& stages() { return stages_; }

  StageInfo info(const Stage& stage) const;
  void list_state(std::vector<std::string>& lines) const;

 private:
  Stage& add_stage(RddId rdd, std::optional<ShuffleId> shuffle);

  std::map<JobId, Job> jobs_;
  std::map<StageId, Stage> stages_;
  std::map<ShuffleId, StageId> writers_;
  StageId next_stage_ = 0;
};

}  // namespace iskra::scheduling
