#pragma once

#include "tasks/dynamic_allocation.hpp"
#include "tasks/exclusion.hpp"
#include "tasks/pools.hpp"
#include "tasks/task_set_manager.hpp"

#include <iskra/base/random.hpp>
#include <iskra/scheduler/services.hpp>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace iskra::scheduling {

/// The control connection to a peer has ended.
struct PeerDisconnected {
  PeerId peer = 0;
};

struct ResultFetched {
  std::string executor;
  TaskId task = 0;
  std::variant<Bytes, TaskResultLost> outcome;
};

/// The time of `next_deadline` has come.
struct DeadlineReached {};

/// The DriverEndpoint's decisions: which executors exist, and which task runs on which.
class TaskScheduler {
 public:
  TaskScheduler(const SchedulerSettings& settings, const SchedulerServices& services, Instant now,
                std::uint64_t seed);

  TaskEffects& effects() { return context_.effects; }

  // task_scheduler.cpp
  void on(SubmitTasks event);
  void on(const CancelTasks& event);
  void on(const PartitionCompleted& event);
  void on(StatusUpdate event);
  void on(ResultFetched event);
  void on(const ForwardRemoval& event);
  void on(const SchedulerStopped& event);
  void list_state(std::vector<std::string>& lines);

  // offers.cpp
  void on(ReviveOffers event);

  // membership.cpp
  /// Throws ErrorKind::refused.
  void on(RegisterExecutor event);
  void on(const LaunchedExecutor& event);
  void on(const RemoveExecutor& event);
  void on(const PeerDisconnected& event);
  void on(const LauncherFailed& event);
  void on(const WatchExecutors& event);
  void on(const ReserveCores& event);
  /// No value while the first executors are awaited.
  std::optional<int> total_cores() const;

  // demand.cpp
  void on(const UpdateBlockInfo& event);
  void on(const HostsActors& event);
  void on(const ActorsWait& event);
  const ExecutorDemand& demand() const { return demand_; }

  // deadlines.cpp
  HeartbeatResponse on(const Heartbeat& event);
  void on(DeadlineReached event);
  std::optional<Instant> next_deadline() const;

 private:
  struct AwaitedReason {
    Instant deadline;
    std::string executor;
  };

  Instant now() const { return context_.now(); }
  const SchedulerSettings& settings() const { return context_.settings; }
  ExecutorTable& executors() { return context_.executors; }
  /// Null also for one that has disconnected.
  Executor* find_connected(const std::string& name);

  template <class Visit>
  void for_each_set(const Visit& visit) {
    for (auto& [stage, sets] : sets_) {
      for (const auto& set : sets) visit(*set);
    }
  }

  // task_scheduler.cpp
  void end_task(Executor& executor, TaskId task, TaskEndReason reason, const TaskMetrics& metrics);
  void remove_finished_sets(StageId stage);
  void remove_finished_sets();

  // offers.cpp
  /// Offers the free slots of `only`, or with null of all executors.
  void make_offers(Executor* only);
  void offer_to(TaskSetManager& set, Executor* only);
  bool offer_at(TaskSetManager& set, TaskLocality level, Executor* only);
  bool launch(TaskSetManager& set, TaskLocality level, Executor& executor);
  void check_schedulable();

  // membership.cpp
  void set_state(Executor& executor, Executor::State state);
  /// They are applied before the next offer, when it is safe to remove executors.
  void exclusions_changed() { exclusions_changed_ = effects().revive_offers = true; }
  void apply_exclusions();
  void disconnect(Executor& executor);
  void remove(Executor& executor, const ExecutorLossReason& reason);
  void give_up(Executor& executor, const ExecutorLossReason& reason);

  // demand.cpp
  void count_preferences(const TaskSetManager& set, int change);
  void work_arrived();
  static void forget_blocks(Executor& executor, const RemoveBlocks& blocks);
  ExecutorTarget::Load current_load(const DynamicAllocationSettings& dynamic);
  void review_executors(const DynamicAllocationSettings& dynamic, ExecutorTarget& target);

  // deadlines.cpp
  void check_heartbeats();
  void check_kill_orders();
  void check_starvation();

  TaskSetContext context_;
  bool can_replace_executors_;
  Random random_;
  Pools pools_;
  HealthTracker health_;
  bool exclusions_changed_ = false;
  std::map<StageId, std::vector<std::unique_ptr<TaskSetManager>>> sets_;
  std::vector<RpcEndpointRef<ExecutorWatcher>> watchers_;
  TaskId next_task_ = 0;
  std::optional<std::string> launcher_failure_;
  bool is_stopped_ = false;

  std::optional<Instant> registration_deadline_;  // Set while the first executors are awaited.
  std::optional<Instant> starving_since_;
  Instant next_revive_;
  Instant next_speculation_;
  Instant next_heartbeat_check_;
  std::deque<AwaitedReason> awaited_reasons_;

  bool reports_demand_;
  ExecutorDemand demand_;
  std::optional<ExecutorTarget> target_;  // Set under dynamic allocation.
  bool actors_wait_ = false;
  Instant next_review_;
  Instant last_work_;
};

}  // namespace iskra::scheduling
