#include "config/cluster_settings.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <limits>

#include "config/master.hpp"
#include "config/values.hpp"

namespace iskra::detail {
namespace {

constexpr int unbounded_executors = std::numeric_limits<int>::max();
constexpr int most_requested_executors = 100'000;

int count_or(const Conf& conf, std::string_view key, int fallback) {
  return conf.find(key) ? static_cast<int>(conf.get_int(key)) : fallback;
}

Master master_of(const Conf& conf) { return parse_master(conf.get("spark.master")); }

bool is_dynamic(const Conf& conf) {
  return conf.get_bool("spark.dynamicAllocation.enabled") && has_executor_processes(conf);
}

/// What the master or spark.cores.max allows.
int executor_ceiling(const Conf& conf) {
  const Master master = master_of(conf);
  if (const auto* local = std::get_if<LocalClusterMaster>(&master)) return local->executors;
  if (!conf.contains("spark.cores.max")) return unbounded_executors;
  return count_or(conf, "spark.cores.max", 0) / count_or(conf, "spark.executor.cores", 1);
}

}  // namespace

bool has_executor_processes(const Conf& conf) {
  return !std::holds_alternative<LocalMaster>(master_of(conf));
}

bool spans_machines(const Conf& conf) { return std::holds_alternative<ClusterMaster>(master_of(conf)); }

bool is_cluster_mode(const Conf& conf) {
  return lower_case(conf.get("spark.submit.deployMode")) == "cluster";
}

int initial_executors(const Conf& conf) {
  if (!has_executor_processes(conf)) return 0;
  if (is_dynamic(conf)) {
    return std::max({count_or(conf, "spark.dynamicAllocation.minExecutors", 0),
                     count_or(conf, "spark.dynamicAllocation.initialExecutors", 0),
                     count_or(conf, "spark.executor.instances", 0)});
  }
  const int ceiling = executor_ceiling(conf);
  if (!spans_machines(conf)) return ceiling;
  const int usual = cluster_kind(conf) == ClusterKind::manual ? 1 : 2;
  return std::min(
      ceiling, count_or(conf, "spark.executor.instances", ceiling == unbounded_executors ? usual : ceiling));
}

int most_executors(const Conf& conf) {
  if (!is_dynamic(conf)) return initial_executors(conf);
  return std::min(executor_ceiling(conf),
                  count_or(conf, "spark.dynamicAllocation.maxExecutors", unbounded_executors));
}

int nominal_executors(const Conf& conf) {
  const int most = most_executors(conf);
  return most <= most_requested_executors ? most : initial_executors(conf);
}

std::optional<DynamicAllocationSettings> dynamic_allocation_settings(const Conf& conf) {
  if (!is_dynamic(conf)) return std::nullopt;
  const auto time = [&conf](const char* name) {
    return conf.get_duration(concat("spark.dynamicAllocation.", name));
  };
  const auto time_if_set = [&](const char* name) {
    return conf.contains(concat("spark.dynamicAllocation.", name)) ? std::optional(time(name)) : std::nullopt;
  };
  return DynamicAllocationSettings{
      .min_executors = count_or(conf, "spark.dynamicAllocation.minExecutors", 0),
      .initial_executors = initial_executors(conf),
      .max_executors = std::min(most_executors(conf), most_requested_executors),
      .executor_cores = count_or(conf, "spark.executor.cores", 1),
      .ratio = conf.get_double("spark.dynamicAllocation.executorAllocationRatio"),
      .backlog_timeout = time("schedulerBacklogTimeout"),
      .sustained_backlog_timeout = time("sustainedSchedulerBacklogTimeout"),
      .idle_timeout = time("executorIdleTimeout"),
      .cached_idle_timeout = time_if_set("cachedExecutorIdleTimeout"),
      .shuffle_timeout = time_if_set("shuffleTracking.timeout")};
}

void add_cluster_defaults(Conf& conf) {
  const ClusterKind kind = *cluster_kind(conf);
  conf.fill_from({{"spark.executor.cores", "1"},
                  {"spark.executor.memory", "1g"},
                  {"spark.driver.memory", "1g"},
                  {"spark.scheduler.minRegisteredResourcesRatio", "0.8"},
                  {"spark.iskra.executor.lossReasonTimeout", "15s"},
                  {"spark.iskra.executor.allocationTimeout", kind == ClusterKind::slurm ? "0" : "10min"},
                  {"spark.executor.maxNumFailures",
                   std::to_string(std::max(is_dynamic(conf) ? 20 : 3, 2 * nominal_executors(conf)))}});
  if (kind == ClusterKind::manual) conf.fill_from({{"spark.iskra.joinFile", "iskra.join"}});
}

void check_deployment(const Conf& conf) {
  const auto require = [](bool holds, const auto&... complaint) {
    if (!holds) throw Error(ErrorKind::invalid_argument, concat(complaint...));
  };
  const bool is_manual = cluster_kind(conf) == ClusterKind::manual;
  require(!is_cluster_mode(conf) || (spans_machines(conf) && !is_manual),
          "the deploy mode \"cluster\" does not work with the master ", conf.get("spark.master"));
  for (const char* key : {"spark.kerberos.principal", "spark.kerberos.keytab"}) {
    require(!conf.contains(key), key, " is set, but Iskra cannot log in with Kerberos");
  }
  if (!has_executor_processes(conf)) return;
  require(executor_ceiling(conf) > 0, "spark.cores.max is less than the cores of one executor");
  require(most_executors(conf) > 0, "spark.executor.instances must be at least 1 without dynamic allocation");
  require(initial_executors(conf) <= most_requested_executors, "an application can have at most ",
          most_requested_executors, " executors, not ", initial_executors(conf));
  if (!is_dynamic(conf)) return;
  require(!is_manual,
          "the master manual starts no executors, so spark.dynamicAllocation.enabled cannot work");
  require(
      conf.get_bool("spark.dynamicAllocation.shuffleTracking.enabled"),
      "dynamic allocation needs spark.dynamicAllocation.shuffleTracking.enabled, since Iskra has no external "
      "shuffle service");
}

}  // namespace iskra::detail
