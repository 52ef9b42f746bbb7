// The application, its jobs, its executors and its cached RDDs.
#include <fmt/core.h>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "config/values.hpp"
#include "status/rest.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

std::string level_description(bool uses_disk, bool uses_memory) {
  return concat(uses_disk ? "Disk " : "", uses_memory ? "Memory " : "", "Serialized 1x Replicated");
}

std::string host_and_port(const ExecutorState& executor) {
  return concat(host_before_port(executor.info.host), ':', placeholder_port);
}

void write_pairs(JsonWriter& json, std::string_view name, const Properties& properties) {
  json.key(name).array(properties, [&json](const auto& entry) {
    json.value(std::array<std::string_view, 2>{entry.first, entry.second});
  });
}

}  // namespace

std::string rest_date(UnixTime time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).count();
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}GMT", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     whole_ms(time) - seconds * 1000);
}

std::optional<std::string> rest_date(const std::optional<UnixTime>& time) {
  return time ? std::optional(rest_date(*time)) : std::nullopt;
}

std::string_view rest_name(JobStatus status) {
  static constexpr std::array names{"RUNNING", "SUCCEEDED", "FAILED", "UNKNOWN"};
  return names.at(static_cast<std::size_t>(status));
}

Duration uptime_of(const ApplicationState& application) {
  return std::chrono::milliseconds(whole_ms(application.end.value_or(application.now)) -
                                   whole_ms(application.info.unix_time));
}

void write_attempt(JsonWriter& json, const ApplicationState& application) {
  const UnixTime end = application.end.value_or(std::chrono::milliseconds(-1));
  if (!application.info.attempt.empty()) json.field("attemptId", application.info.attempt);
  json.field("startTime", rest_date(application.info.unix_time))
      .field("endTime", rest_date(end))
      .field("lastUpdated", rest_date(application.now))
      .field("duration", whole_ms(uptime_of(application)))
      .field("sparkUser", application.info.user)
      .field("completed", application.end.has_value())
      .field("appSparkVersion", spark_version)
      .field("startTimeEpoch", whole_ms(application.info.unix_time))
      .field("endTimeEpoch", whole_ms(end))
      .field("lastUpdatedEpoch", whole_ms(application.now));
}

void write_application(JsonWriter& json, const ApplicationState& application) {
  json.field("id", application.info.id).field("name", application.info.name);
  json.objects("attempts", std::array{&application},
               [&json](const auto* only) { write_attempt(json, *only); });
}

void write_environment(JsonWriter& json, const ApplicationState& application) {
  json.raw(R"("runtime":{})");
  write_pairs(json, "sparkProperties", application.environment.settings);
  write_pairs(json, "systemProperties", application.environment.system);
  json.raw(R"("hadoopProperties":[],"metricsProperties":[],"classpathEntries":[],"resourceProfiles":[])");
}

void write_job(JsonWriter& json, const State& state, const JobState& job) {
  std::map<std::string, std::int64_t> kills;
  for (const StageId id : job.stages) {
    for (auto next = state.stages.lower_bound({id, 0}); next != state.stages.end() && next->first.first == id;
         ++next) {
      add_kills(next->second, kills);
    }
  }
  json.field("jobId", job.id)
      .field("name", job.name)
      .field("description", job.description)
      .field("submissionTime", rest_date(job.submitted))
      .field("completionTime", rest_date(job.completed))
      .field("stageIds", job.stages)
      .field("jobGroup", job.group)
      .raw(R"("jobTags":[])")
      .field("status", rest_name(job.status))
      .field("numTasks", job.tasks)
      .field("numActiveTasks", job.counts.active)
      .field("numCompletedTasks", job.counts.succeeded)
      .field("numSkippedTasks", job.skipped_tasks)
      .field("numFailedTasks", job.counts.failed)
      .field("numKilledTasks", job.counts.killed)
      .field("numCompletedIndices", job.completed_indices)
      .field("numActiveStages", job.active_stages)
      .field("numCompletedStages", job.completed_stages.size())
      .field("numSkippedStages", job.skipped_stages.size())
      .field("numFailedStages", job.failed_stages)
      .field("killedTasksSummary", kills);
}

void write_executor(JsonWriter& json, const State& state, const ExecutorState& executor) {
  const event::ExecutorAdded& info = executor.info;
  json.field("id", info.executor)
      .field("hostPort", host_and_port(executor))
      .field("isActive", !executor.removed)
      .field("rddBlocks", executor.cached_blocks)
      .field("memoryUsed", executor.cached_memory_bytes)
      .field("diskUsed", executor.cached_disk_bytes)
      .field("totalCores", info.cores)
      .field("maxTasks", task_slots_of(state, executor))
      .field("activeTasks", executor.counts.active)
      .field("failedTasks", executor.counts.failed)
      .field("completedTasks", executor.counts.succeeded)
      .field("totalTasks", executor.counts.started)
      .field("totalDuration", whole_ms(total_duration_of(state, executor)))
      .field("totalGCTime", 0)
      .field("totalInputBytes", executor.totals.input_bytes)
      .field("totalShuffleRead", shuffle_bytes_read(executor.totals))
      .field("totalShuffleWrite", executor.totals.shuffle_bytes_written)
      .field("maxMemory", info.memory_bytes)
      .field("addTime", rest_date(executor.added))
      .field("removeTime", rest_date(executor.removed));
  if (executor.removed) json.field("removeReason", executor.removal_reason);
  json.field("executorLogs", info.logs).field("memoryMetrics", [&] {
    json.field("usedOnHeapStorageMemory", executor.cached_memory_bytes)
        .field("usedOffHeapStorageMemory", 0)
        .field("totalOnHeapStorageMemory", info.memory_bytes)
        .field("totalOffHeapStorageMemory", 0);
  });
  json.raw(R"("isBlacklisted":false,"blacklistedInStages":[],"isExcluded":false,"excludedInStages":[])")
      .raw(R"("attributes":{},"resources":{},"resourceProfileId":0)");
}

std::int64_t task_slots_of(const State& state, const ExecutorState& executor) {
  const Properties& settings = state.application.environment.settings;
  const auto cpus = settings.find("spark.task.cpus");
  return executor.info.cores /
         std::max<std::int64_t>(cpus == settings.end() ? 1 : parse_int(cpus->second).value_or(1), 1);
}

Duration total_duration_of(const State& state, const ExecutorState& executor) {
  return executor.info.executor == driver_id ? uptime_of(state.application) : executor.task_time;
}

void write_rdd(JsonWriter& json, const State& state, const CachedRdd& rdd) {
  struct Copies {
    BlockSize size;
    std::vector<std::string> executors;
  };
  std::map<std::string, BlockSize> by_executor;
  std::map<int, Copies> by_partition;
  for (const auto& [place, size] : rdd.blocks) {
    Copies& copies = by_partition[place.first];
    copies.executors.push_back(place.second);
    for (BlockSize* sum : {&copies.size, &by_executor[place.second]}) {
      sum->memory_bytes += size.memory_bytes;
      sum->disk_bytes += size.disk_bytes;
    }
  }
  const auto write_size = [&json](const BlockSize& size) {
    json.field("memoryUsed", size.memory_bytes).field("diskUsed", size.disk_bytes);
  };
  json.field("id", rdd.info.id)
      .field("name", rdd.info.name)
      .field("numPartitions", rdd.info.partitions)
      .field("numCachedPartitions", rdd.cached_partitions)
      .field("storageLevel", level_description(rdd.info.storage != StorageLevel::memory_only,
                                               rdd.info.storage != StorageLevel::disk_only));
  write_size(rdd.size);
  json.objects("dataDistribution", by_executor, [&](const auto& entry) {
    const ExecutorState& holder = state.executors.at(entry.first);
    const std::uint64_t left =
        holder.info.memory_bytes - std::min(holder.info.memory_bytes, holder.cached_memory_bytes);
    write_size(entry.second);
    json.field("address", host_and_port(holder))
        .field("memoryRemaining", left)
        .field("onHeapMemoryUsed", entry.second.memory_bytes)
        .field("onHeapMemoryRemaining", left)
        .raw(R"("offHeapMemoryUsed":0,"offHeapMemoryRemaining":0)");
  });
  json.objects("partitions", by_partition, [&](const auto& entry) {
    const BlockSize& size = entry.second.size;
    json.field("blockName", concat("rdd_", rdd.info.id, '_', entry.first))
        .field("storageLevel",
               level_description(size.disk_bytes > 0, size.disk_bytes == 0 || size.memory_bytes > 0))
        .field("executors", entry.second.executors);
    write_size(size);
  });
}

}  // namespace iskra::detail::status
