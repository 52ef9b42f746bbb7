#pragma once

#include <iskra/base/time.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

enum class SchedulingMode : std::uint8_t { fifo, fair };

struct PoolSettings {
  std::string name;
  SchedulingMode mode = SchedulingMode::fifo;
  int min_share = 0;
  int weight = 1;
  std::vector<PoolSettings> pools;  ///< Nested ones.
};

/// Reads the XML of a spark.scheduler.allocation.file. A blank or bad field takes its default, with a
/// warning. Throws an Error that names `path` if the text is not such a file.
std::vector<PoolSettings> parse_pool_file(std::string_view text, const std::string& path);

/// spark.locality.wait.*
struct LocalitySettings {
  Duration process_wait = std::chrono::seconds(3);
  Duration node_wait = std::chrono::seconds(3);
  Duration rack_wait = std::chrono::seconds(3);
};

/// spark.speculation and spark.speculation.*
struct SpeculationSettings {
  bool enabled = false;
  Duration interval = std::chrono::milliseconds(100);
  double multiplier = 3;
  double quantile = 0.9;
  Duration min_task_runtime = std::chrono::milliseconds(100);
  std::optional<Duration> task_duration_threshold;
  bool efficiency_enabled = true;
  double process_rate_multiplier = 0.75;
  double long_run_task_factor = 2;
};

/// spark.excludeOnFailure.*
struct ExclusionSettings {
  bool enabled = false;
  Duration timeout = std::chrono::hours(1);
  bool kill_excluded_executors = false;
  int task_attempts_per_executor = 1;
  int task_attempts_per_node = 2;
  int stage_failed_tasks_per_executor = 2;
  int stage_failed_executors_per_node = 2;
  int application_failed_tasks_per_executor = 2;
  int application_failed_executors_per_node = 2;
  bool on_fetch_failure = false;
  /// spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout
  Duration unschedulable_timeout = std::chrono::seconds(120);
};

/// spark.dynamicAllocation.*
struct DynamicAllocationSettings {
  int min_executors = 0;
  int initial_executors = 0;
  int max_executors = std::numeric_limits<int>::max();
  int executor_cores = 1;
  double ratio = 1;  ///< executorAllocationRatio
  Duration backlog_timeout = std::chrono::seconds(1);
  Duration sustained_backlog_timeout = std::chrono::seconds(1);
  Duration idle_timeout = std::chrono::seconds(60);
  std::optional<Duration> cached_idle_timeout;  ///< None keeps an executor for as long as it holds any.
  std::optional<Duration> shuffle_timeout;      ///< The same.
};

struct SchedulerSettings {
  int task_max_failures = 4;  ///< spark.task.maxFailures
  /// spark.iskra.task.maxUnchargedFailures: the bound on a task's retries that are not its own fault.
  int task_max_uncharged_failures = 100;
  int task_cpus = 1;                                           ///< spark.task.cpus
  Duration task_kill_timeout = std::chrono::seconds(60);       ///< spark.task.reaper.killTimeout; 0 for none
  int stage_max_consecutive_attempts = 4;                      ///< spark.stage.maxConsecutiveAttempts
  int stage_max_attempts = std::numeric_limits<int>::max();    ///< spark.stage.maxAttempts
  std::uint64_t max_result_bytes = std::uint64_t{1} << 30;     ///< spark.driver.maxResultSize; 0 for none
  std::uint64_t max_message_bytes = std::uint64_t{128} << 20;  ///< spark.rpc.message.maxSize
  bool unregister_host_on_fetch_failure = false;  ///< spark.files.fetchFailure.unRegisterOutputOnHost

  SchedulingMode mode = SchedulingMode::fifo;              ///< spark.scheduler.mode
  std::vector<PoolSettings> pools;                         ///< From spark.scheduler.allocation.file
  Duration revive_interval = std::chrono::seconds(1);      ///< spark.scheduler.revive.interval
  Duration starvation_timeout = std::chrono::seconds(15);  ///< spark.starvation.timeout
  int cancelled_groups_to_track = 1000;                    ///< spark.scheduler.numCancelledJobGroupsToTrack
  int listener_queue_capacity = 10000;  ///< spark.scheduler.listenerbus.eventqueue.capacity

  int expected_executors = 0;       ///< How many the launcher is starting.
  double min_registered_ratio = 1;  ///< spark.scheduler.minRegisteredResourcesRatio
  /// spark.scheduler.maxRegisteredResourcesWaitingTime
  Duration max_registration_wait = std::chrono::seconds(30);

  Duration heartbeat_interval = std::chrono::seconds(10);        ///< spark.executor.heartbeatInterval
  Duration heartbeat_timeout = std::chrono::seconds(120);        ///< spark.network.timeout
  Duration heartbeat_check_interval = std::chrono::seconds(60);  ///< spark.network.timeoutInterval
  /// spark.iskra.executor.lossReasonTimeout: how long the tasks of a disconnected executor wait for the
  /// launcher to say why it ended.
  Duration loss_reason_timeout = std::chrono::seconds(5);

  LocalitySettings locality;
  SpeculationSettings speculation;
  ExclusionSettings exclusion;
  std::optional<DynamicAllocationSettings> dynamic_allocation;
};

/// Throws an Error that names the keys if the settings contradict each other.
void validate(const SchedulerSettings& settings);

}  // namespace iskra
