#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/scheduler/event_bus.hpp>
#include <iskra/scheduler/listener.hpp>
#include <iskra/scheduler/services.hpp>
#include <iskra/scheduler/settings.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace iskra {

/// A driver's scheduler: the endpoints DAGScheduler and DriverEndpoint, and the listener bus. Any thread may
/// call it. Each method only sends a message, so none blocks, and after `stop` they do nothing. It must be
/// destroyed before `node` and `env`.
class Scheduler {
 public:
  /// Throws as `validate` does.
  Scheduler(Node& node, RpcEnv& env, SchedulerSettings settings, SchedulerServices services);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Throws ErrorKind::invalid_argument for a partition out of range.
  void submit(JobSubmitted job);
  void cancel_job(JobId job, std::string reason);
  void cancel_stage(StageId stage, std::string reason);
  void cancel_job_group(std::string group, std::string reason, bool future_jobs);
  void cancel_all_jobs(std::string reason);

  /// These free blocks on every executor.
  void remove_shuffle(ShuffleId shuffle) noexcept;
  void remove_cached(RddId rdd) noexcept;
  void remove_shared(std::int64_t id) noexcept;

  /// The launcher calls this for every executor that ends, for whatever reason, and the sooner the better.
  void executor_exited(std::string executor, ExecutorLossReason reason);
  /// The launcher has given up. Whenever no executor is left, jobs fail with `reason` rather than wait.
  void launcher_failed(std::string reason);

  /// The cores of all executors, once enough of them have registered or the wait for them is over.
  Future<int> total_cores();

  detail::EventBus& events() noexcept;
  void add_listener(std::shared_ptr<Listener> listener);
  /// Ready once listeners have heard of everything that happened before the call.
  Future<void> flush_listeners();

  /// One line for each piece of job, stage, task or commit state; with `include_blocks` also for each
  /// shuffle and cached RDD. None is left once all jobs have ended and their killed tasks have reported.
  Future<std::vector<std::string>> left_over_state(bool include_blocks = false);

  /// Fails live and later jobs with ErrorKind::stopped and `reason`, and sends StopExecutor to all. Ready
  /// when that is done and listeners have heard of it.
  Future<void> stop(std::string reason = "the context was stopped");

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace iskra
