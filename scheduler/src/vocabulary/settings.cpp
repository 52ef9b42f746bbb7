#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/scheduler/settings.hpp>

namespace iskra {
namespace {

template <class... Parts>
void require(bool holds, const Parts&... complaint) {
  if (!holds) throw Error(ErrorKind::invalid_argument, concat(complaint...));
}

template <class T>
void require_positive(T value, const char* key) {
  require(value > T{}, key, " must be above 0, but is ", value);
}

void require_fraction(double value, const char* key) {
  require(value >= 0 && value <= 1, key, " must be from 0 to 1, but is ", value);
}

}  // namespace

void validate(const SchedulerSettings& settings) {
  require_positive(settings.task_max_failures, "spark.task.maxFailures");
  require_positive(settings.task_max_uncharged_failures, "spark.iskra.task.maxUnchargedFailures");
  require_positive(settings.task_cpus, "spark.task.cpus");
  require_positive(settings.stage_max_consecutive_attempts, "spark.stage.maxConsecutiveAttempts");
  require_positive(settings.revive_interval, "spark.scheduler.revive.interval");
  require_positive(settings.starvation_timeout, "spark.starvation.timeout");
  require_positive(settings.listener_queue_capacity, "spark.scheduler.listenerbus.eventqueue.capacity");
  require_positive(settings.heartbeat_check_interval, "spark.network.timeoutInterval");
  require_positive(settings.speculation.interval, "spark.speculation.interval");
  require_fraction(settings.speculation.quantile, "spark.speculation.quantile");
  require_fraction(settings.min_registered_ratio, "spark.scheduler.minRegisteredResourcesRatio");
  require(settings.heartbeat_interval < settings.heartbeat_timeout, "spark.executor.heartbeatInterval (",
          settings.heartbeat_interval, ") must be below spark.network.timeout (", settings.heartbeat_timeout,
          "), or every executor would seem lost");
  require(
      !settings.exclusion.enabled || settings.exclusion.task_attempts_per_node < settings.task_max_failures,
      "spark.excludeOnFailure.task.maxTaskAttemptsPerNode (", settings.exclusion.task_attempts_per_node,
      ") must be below spark.task.maxFailures (", settings.task_max_failures,
      "), or one bad host could fail a job");
  if (const auto& dynamic = settings.dynamic_allocation) {
    require_positive(dynamic->ratio, "spark.dynamicAllocation.executorAllocationRatio");
    require(dynamic->min_executors <= dynamic->max_executors, "spark.dynamicAllocation.minExecutors (",
            dynamic->min_executors, ") is above spark.dynamicAllocation.maxExecutors (",
            dynamic->max_executors, ")");
    require(dynamic->initial_executors <= dynamic->max_executors, "the application would start with ",
            dynamic->initial_executors,
            " executors (spark.dynamicAllocation.initialExecutors, spark.executor.instances), which is above "
            "spark.dynamicAllocation.maxExecutors (",
            dynamic->max_executors, ")");
  }
}

}  // namespace iskra
