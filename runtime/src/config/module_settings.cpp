#include "config/module_settings.hpp"

#include <fmt/format.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "config/master.hpp"
#include "config/values.hpp"
#include "deploy/environment.hpp"
#include "deploy/machine.hpp"

namespace iskra::detail {
namespace {

constexpr std::uint64_t least_memory_bytes = 64 << 10;
/// A cluster may give several runs the same id, so scratch directories carry this instead.
constexpr const char* run_id_key = "spark.iskra.internal.runId";
constexpr const char* usual_directories_key = "spark.iskra.internal.usualLocalDirs";

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

int get_count(const Conf& conf, std::string_view key) { return static_cast<int>(conf.get_int(key)); }

void set_default(Conf& conf, const std::string& key, std::string value) {
  if (!conf.contains(key)) conf.set(key, std::move(value));
}

std::string usual_local_directories() {
  return find_variable("SPARK_LOCAL_DIRS").value_or(find_variable("TMPDIR").value_or("/tmp"));
}

void resolve_local_directories(Conf& conf, FileSystem& files) {
  std::vector<std::string> directories = local_directories(conf);
  for (std::string& directory : directories) {
    directory = files.absolute(directory);
    try {
      files.create_directories(directory);
    } catch (const Error& error) {
      refuse(fmt::format("spark.local.dir cannot be used: {}", error.what()));
    }
  }
  conf.set("spark.local.dir", fmt::format("{}", fmt::join(directories, ",")));
}

void resolve_for(const LocalMaster& master, Conf& conf) {
  const int threads = master.threads ? *master.threads : usable_cores();
  conf.set("spark.executor.cores", std::to_string(threads));
  if (master.max_failures) conf.set("spark.task.maxFailures", std::to_string(*master.max_failures));
  set_default(conf, "spark.task.maxFailures", "1");
  if (!conf.contains("spark.driver.memory")) {
    conf.set("spark.driver.memory", concat(usable_memory_bytes() / 2 >> 20, "m"));
  }
}

void resolve_for(const LocalClusterMaster& master, Conf& conf) {
  set_default(conf, "spark.executor.cores", std::to_string(master.cores));
  set_default(conf, "spark.executor.memory", concat(master.memory_bytes >> 20, "m"));
  set_default(conf, "spark.driver.memory", "1g");
  set_default(conf, "spark.executor.maxNumFailures", std::to_string(std::max(20, 2 * master.executors)));
  const auto refuse_excess = [&conf](std::string_view key) {
    refuse(fmt::format("{} is {}, which is more than the master {} gives an executor", key, conf.get(key),
                       conf.get("spark.master")));
  };
  if (conf.get_int("spark.executor.cores") > master.cores) refuse_excess("spark.executor.cores");
  if (conf.get_bytes("spark.executor.memory") > master.memory_bytes) refuse_excess("spark.executor.memory");
}

void resolve_for(const ClusterMaster& /*master*/, Conf& conf) {
  add_cluster_defaults(conf);
  if (!conf.contains("spark.local.dir")) conf.set(usual_directories_key, "true");
}

void check_consistency(const Conf& conf) {
  if (conf.get_int("spark.task.cpus") > conf.get_int("spark.executor.cores")) {
    refuse(fmt::format("spark.task.cpus is {}, but an executor has only {} cores, so no task could run",
                       conf.get("spark.task.cpus"), conf.get("spark.executor.cores")));
  }
  for (const char* key : {"spark.driver.memory", "spark.executor.memory"}) {
    if (conf.contains(key) && conf.get_bytes(key) < least_memory_bytes) {
      refuse(fmt::format("{} must be at least 64k, not {}", key, conf.get(key)));
    }
  }
  for (const char* key : {"spark.driver.port", "spark.blockManager.port"}) port_setting(conf, key);
}

SpeculationSettings speculation_settings(const Conf& conf) {
  SpeculationSettings settings{
      .enabled = conf.get_bool("spark.speculation"),
      .interval = conf.get_duration("spark.speculation.interval"),
      .multiplier = conf.get_double("spark.speculation.multiplier"),
      .quantile = conf.get_double("spark.speculation.quantile"),
      .min_task_runtime = conf.get_duration("spark.speculation.minTaskRuntime"),
      .efficiency_enabled = conf.get_bool("spark.speculation.efficiency.enabled"),
      .process_rate_multiplier = conf.get_double("spark.speculation.efficiency.processRateMultiplier"),
      .long_run_task_factor = conf.get_double("spark.speculation.efficiency.longRunTaskFactor")};
  if (conf.contains("spark.speculation.task.duration.threshold")) {
    settings.task_duration_threshold = conf.get_duration("spark.speculation.task.duration.threshold");
  }
  return settings;
}

ExclusionSettings exclusion_settings(const Conf& conf) {
  const auto count = [&conf](const char* key) {
    return get_count(conf, concat("spark.excludeOnFailure.", key));
  };
  return {.enabled = conf.get_bool("spark.excludeOnFailure.enabled"),
          .timeout = conf.get_duration("spark.excludeOnFailure.timeout"),
          .kill_excluded_executors = conf.get_bool("spark.excludeOnFailure.killExcludedExecutors"),
          .task_attempts_per_executor = count("task.maxTaskAttemptsPerExecutor"),
          .task_attempts_per_node = count("task.maxTaskAttemptsPerNode"),
          .stage_failed_tasks_per_executor = count("stage.maxFailedTasksPerExecutor"),
          .stage_failed_executors_per_node = count("stage.maxFailedExecutorsPerNode"),
          .application_failed_tasks_per_executor = count("application.maxFailedTasksPerExecutor"),
          .application_failed_executors_per_node = count("application.maxFailedExecutorsPerNode"),
          .on_fetch_failure = conf.get_bool("spark.excludeOnFailure.application.fetchFailure.enabled"),
          .unschedulable_timeout =
              conf.get_duration("spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout")};
}

std::vector<PoolSettings> pool_settings(const Conf& conf, FileSystem& files) {
  const auto path = conf.find("spark.scheduler.allocation.file");
  if (!path) return {};
  try {
    return parse_pool_file(files.read_file(files.absolute(*path)), *path);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("spark.scheduler.allocation.file: {}", error.what()));
  }
}

SchedulerSettings scheduler_settings_without_pools(const Conf& conf) {
  SchedulerSettings settings;
  settings.task_max_failures = get_count(conf, "spark.task.maxFailures");
  settings.task_max_uncharged_failures = get_count(conf, "spark.iskra.task.maxUnchargedFailures");
  settings.task_cpus = get_count(conf, "spark.task.cpus");
  settings.task_kill_timeout = conf.get_duration("spark.task.reaper.killTimeout");
  settings.stage_max_consecutive_attempts = get_count(conf, "spark.stage.maxConsecutiveAttempts");
  settings.stage_max_attempts = get_count(conf, "spark.stage.maxAttempts");
  settings.max_result_bytes = conf.get_bytes("spark.driver.maxResultSize");
  settings.max_message_bytes = conf.get_bytes("spark.rpc.message.maxSize");
  settings.unregister_host_on_fetch_failure =
      conf.get_bool("spark.files.fetchFailure.unRegisterOutputOnHost");
  settings.mode =
      lower_case(conf.get("spark.scheduler.mode")) == "fair" ? SchedulingMode::fair : SchedulingMode::fifo;
  settings.revive_interval = conf.get_duration("spark.scheduler.revive.interval");
  settings.starvation_timeout = conf.get_duration("spark.starvation.timeout");
  settings.cancelled_groups_to_track = get_count(conf, "spark.scheduler.numCancelledJobGroupsToTrack");
  settings.listener_queue_capacity = get_count(conf, "spark.scheduler.listenerbus.eventqueue.capacity");
  settings.expected_executors = has_executor_processes(conf) ? initial_executors(conf) : 1;
  settings.dynamic_allocation = dynamic_allocation_settings(conf);
  settings.min_registered_ratio = conf.get_double("spark.scheduler.minRegisteredResourcesRatio");
  settings.max_registration_wait = conf.get_duration("spark.scheduler.maxRegisteredResourcesWaitingTime");
  settings.heartbeat_interval = conf.get_duration("spark.executor.heartbeatInterval");
  settings.heartbeat_timeout = conf.get_duration("spark.network.timeout");
  settings.heartbeat_check_interval = conf.contains("spark.network.timeoutInterval")
                                          ? conf.get_duration("spark.network.timeoutInterval")
                                          : settings.heartbeat_timeout / 2;
  settings.loss_reason_timeout = conf.get_duration("spark.iskra.executor.lossReasonTimeout");
  settings.locality = {.process_wait = conf.get_duration("spark.locality.wait.process"),
                       .node_wait = conf.get_duration("spark.locality.wait.node"),
                       .rack_wait = conf.get_duration("spark.locality.wait.rack")};
  settings.speculation = speculation_settings(conf);
  settings.exclusion = exclusion_settings(conf);
  return settings;
}

}  // namespace

std::vector<std::string> local_directories(const Conf& conf) {
  std::vector<std::string> directories;
  for (std::string& directory :
       comma_list(conf.find("spark.local.dir").value_or(usual_local_directories()))) {
    if (std::ranges::count(directories, directory) == 0) directories.push_back(std::move(directory));
  }
  if (directories.empty()) refuse("spark.local.dir names no directory");
  return directories;
}

Conf resolve_settings(Conf conf, Node& node, FileSystem& files) {
  check_deployment(conf);
  std::visit([&conf](const auto& master) { resolve_for(master, conf); },
             parse_master(conf.get("spark.master")));
  check_consistency(conf);
  resolve_local_directories(conf, files);
#ifdef NDEBUG
  set_default(conf, "spark.iskra.poisonBatches", this_thread::is_simulated() ? "true" : "false");
#else
  set_default(conf, "spark.iskra.poisonBatches", "true");
#endif
  conf.set(spans_machines(conf) ? run_id_key : "spark.app.id",
           fmt::format("app-{:016x}", node.random_seed()));
  if (spans_machines(conf)) set_default(conf, "spark.app.id", conf.get(run_id_key));
  set_default(conf, "spark.iskra.seed", std::to_string(node.random_seed() >> 1));
  return conf;
}

Conf resolve_for_submission(Conf conf, FileSystem& files) {
  conf.set("spark.local.dir", usual_local_directories());
  conf = resolve_settings(std::move(conf), *make_threaded_node("submit"), files);
  // Its file of pools may be on the cluster.
  validate(scheduler_settings_without_pools(conf));
  return conf;
}

void apply_log_level(const Conf& conf) {
  if (!conf.contains("spark.log.level")) return;
  const std::string name = lower_case(conf.get("spark.log.level"));
  for (const auto& [known, level] : {std::pair{"all", LogLevel::debug},
                                     {"trace", LogLevel::debug},
                                     {"debug", LogLevel::debug},
                                     {"info", LogLevel::info},
                                     {"warn", LogLevel::warning},
                                     {"error", LogLevel::error},
                                     {"fatal", LogLevel::error},
                                     {"off", LogLevel::off}}) {
    if (name == known) set_log_level(level);
  }
}

void resolve_node_directories(Conf& conf, const std::optional<std::string>& given, FileSystem& files) {
  if (given || conf.contains(usual_directories_key)) {
    conf.set("spark.local.dir", given.value_or(usual_local_directories()));
  }
  resolve_local_directories(conf, files);
}

std::string shared_files_directory(const Conf& conf) { return scratch_directories(conf, "files").front(); }

std::uint16_t port_setting(const Conf& conf, std::string_view key) {
  if (conf.get_int(key) > std::numeric_limits<std::uint16_t>::max()) {
    refuse(concat(key, " must be at most 65535, not ", conf.get(key)));
  }
  return static_cast<std::uint16_t>(conf.get_int(key));
}

std::vector<std::string> scratch_directories(const Conf& conf, const std::string& id) {
  std::vector<std::string> directories = local_directories(conf);
  for (std::string& directory : directories) {
    directory = join_path(
        directory, concat("iskra-", conf.get(spans_machines(conf) ? run_id_key : "spark.app.id"), "-", id));
  }
  return directories;
}

SchedulerSettings scheduler_settings(const Conf& conf, FileSystem& files) {
  SchedulerSettings settings = scheduler_settings_without_pools(conf);
  settings.pools = pool_settings(conf, files);
  return settings;
}

StorageSettings storage_settings(const Conf& conf, const std::string& executor) {
  StorageSettings settings;
  settings.memory_setting = executor == "driver" ? "spark.driver.memory" : "spark.executor.memory";
  settings.memory_bytes = conf.get_bytes(settings.memory_setting);
  settings.task_threads = get_count(conf, "spark.executor.cores") / get_count(conf, "spark.task.cpus");
  settings.scratch_directories = scratch_directories(conf, executor);
  settings.compress = conf.get_bool("spark.shuffle.spill.compress");
  settings.max_bytes_in_flight = conf.get_bytes("spark.reducer.maxSizeInFlight");
  settings.max_fetch_retries = get_count(conf, "spark.shuffle.io.maxRetries");
  settings.fetch_timeout = conf.get_duration("spark.network.timeout");
  return settings;
}

RpcSettings rpc_settings(const Conf& conf, const Platform& platform, std::optional<ListenSettings> listen) {
  RpcSettings settings;
  settings.listen = std::move(listen);
  settings.key = platform.key;
  settings.ask_timeout.duration = conf.get_duration("spark.rpc.askTimeout");
  settings.handshake_timeout = conf.get_duration("spark.iskra.rpc.handshakeTimeout");
  settings.max_message_bytes = conf.get_bytes("spark.rpc.message.maxSize");
  settings.log_messages = conf.get_bool("spark.iskra.rpc.logMessages");
  settings.tap = platform.tap;
  settings.files = platform.files;
  return settings;
}

ListenSettings driver_listen_settings(const Conf& conf) {
  // Spark takes an IPv6 address with or without its brackets.
  const auto host = [&conf](const char* key, const std::string& fallback) {
    const std::string text(trim(conf.find(key).value_or(fallback)));
    return text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
  };
  const std::string advertised = host("spark.driver.host", "");
  return {.bind_host = host("spark.driver.bindAddress", advertised.empty() ? "127.0.0.1" : advertised),
          .advertised_host = advertised,
          .port = port_setting(conf, "spark.driver.port"),
          .port_retries = get_count(conf, "spark.port.maxRetries")};
}

}  // namespace iskra::detail
