#pragma once

#include <iskra/actors/this_thread.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/shared/accumulator.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shared/shared_objects.hpp"

namespace iskra::detail {

class StagePlan;

/// What the tasks of one executor share.
struct ExecutorServices {
  std::string id;
  const Conf& conf;
  RpcEnv& env;
  FileSystem& files;
  BlockManager& blocks;
  ProcessStarter& processes;
  RpcEndpointRef<DriverProtocol> driver;
  RpcEndpointRef<TrackerProtocol> tracker;
  std::uint64_t seed = 0;
  std::uint64_t max_direct_result_bytes = 0;
  std::uint64_t max_result_bytes = 0;  ///< 0 for no limit.
  SharedObjects shared_objects;
};

/// One attempt of a stage, as an executor keeps it for its tasks. Thread-safe.
class TaskSetPlan {
 public:
  explicit TaskSetPlan(TaskSetDescription description) : description_(std::move(description)) {}

  const TaskSetDescription& description() const noexcept { return description_; }

  /// The first task decodes the lineage.
  const StagePlan& plan();
  /// Valid after `plan`.
  RddId last_rdd() const noexcept { return last_rdd_; }

 private:
  const TaskSetDescription description_;
  std::mutex mutex_;
  std::shared_ptr<const StagePlan> plan_;
  RddId last_rdd_ = 0;
};

/// One attempt of one task. Other threads may call `kill` and `progress` only.
class RunningTask final : public TaskContext {
 public:
  RunningTask(ExecutorServices& executor, std::shared_ptr<TaskSetPlan> set,
              const TaskDescription& description)
      : executor_(executor), set_(std::move(set)), description_(description) {}

  static RunningTask* on_this_thread() noexcept { return static_cast<RunningTask*>(thread_slots().task); }

  /// Runs the task and its completion callbacks, and lets go of all that it held.
  StatusUpdate run(RpcSender& sender);

  /// For one thread at a time. The first reason counts.
  void kill(std::string reason);
  TaskProgress progress() const noexcept {
    return {description_.id, records_read_.load(std::memory_order_relaxed)};
  }

  ExecutorServices& executor() const noexcept { return executor_; }

  /// This task's part of an accumulator.
  Total& total(std::int64_t id, MakeTotal* make) {
    for (const auto& [known, total] : totals_) {
      if (known == id) return *total;
    }
    return *totals_.emplace_back(id, make()).second;
  }

 private:
  friend class iskra::TaskContext;

  template <class Step>
  void attempt_step(Step step);
  void compute(TaskSuccess& success);
  void package(TaskSuccess& success);
  std::optional<TaskEndReason> failure() const;

  ExecutorServices& executor_;
  std::shared_ptr<TaskSetPlan> set_;
  const TaskDescription description_;
  std::string kill_reason_;  ///< Written before the task is marked as cancelled.
  TaskMetrics metrics_;
  std::atomic<std::uint64_t> records_read_ = 0;
  std::vector<std::function<void()>> callbacks_;
  std::vector<std::pair<std::int64_t, std::unique_ptr<Total>>> totals_;
  std::optional<FetchFailure> fetch_failure_;
  std::optional<ExceptionFailure> exception_;
  bool commit_denied_ = false;
};

}  // namespace iskra::detail
