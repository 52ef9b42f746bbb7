// Prometheus's text format, with Spark's names for what Spark also measures.
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <map>
#include <utility>

#include "status/rest.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

/// The format wants the samples of one name together, whatever the order in which they are added.
class Exposition {
 public:
  /// A name that ends in _total or _Count is a counter's.
  template <class Number>
  void add(const std::string& name, const Labels& labels, Number value) {
    std::string& lines = families_[name];
    if (lines.empty()) {
      const bool is_counter = name.ends_with("_total") || name.ends_with("_Count");
      lines = concat("# TYPE ", name, is_counter ? " counter\n" : " gauge\n");
    }
    lines += name;
    for (char separator = '{'; const auto& [label, text] : labels) {
      lines += concat(std::exchange(separator, ','), label, "=\"");
      for (const char each : one_line(text)) {
        if (each == '\\' || each == '"') lines += '\\';
        lines += each;
      }
      lines += '"';
    }
    lines += concat("} ", value, '\n');
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

Labels labels_with(const State& state, std::initializer_list<Labels::value_type> more) {
  Labels labels{{"application_id", state.application.info.id},
                {"application_name", state.application.info.name}};
  labels.insert(labels.end(), more);
  return labels;
}

std::string driver_prefix(const ApplicationState& application) {
  const Properties& settings = application.environment.settings;
  const auto chosen = settings.find("spark.metrics.namespace");
  std::string name = chosen == settings.end() ? application.info.id : chosen->second;
  std::ranges::replace_if(
      name, [](unsigned char each) { return each >= 0x80 || std::isalnum(each) == 0; }, '_');
  return concat("metrics_", name, "_driver_");
}

void add_spark_driver_metrics(Exposition& all, const State& state) {
  const std::string prefix = driver_prefix(state.application);
  const auto gauge = [&](std::string_view name, auto value) {
    for (const char* suffix : {"_Number", "_Value"})
      all.add(concat(prefix, name, suffix), {{"type", "gauges"}}, value);
  };
  const auto counter = [&](std::string_view name, auto value) {
    all.add(concat(prefix, name, "_Count"), {{"type", "counters"}}, value);
  };
  const auto stages_in = [&state](StageStatus status) {
    return std::ranges::count_if(state.stages,
                                 [status](const auto& each) { return each.second.status == status; });
  };
  const Totals& totals = state.totals;
  gauge("DAGScheduler_job_allJobs", totals.jobs);
  gauge("DAGScheduler_job_activeJobs", totals.jobs - totals.succeeded_jobs - totals.failed_jobs);
  gauge("DAGScheduler_stage_runningStages", stages_in(StageStatus::active));
  gauge("DAGScheduler_stage_waitingStages", stages_in(StageStatus::pending));
  counter("appStatus_jobs_succeededJobs", totals.succeeded_jobs);
  counter("appStatus_jobs_failedJobs", totals.failed_jobs);
  counter("appStatus_stages_completedStages", totals.complete_stages);
  counter("appStatus_stages_failedStages", totals.failed_stages);
  counter("appStatus_stages_skippedStages", totals.skipped_stages);
  counter("appStatus_tasks_completedTasks", totals.tasks.succeeded);
  counter("appStatus_tasks_failedTasks", totals.tasks.failed);
  counter("appStatus_tasks_killedTasks", totals.tasks.killed);
  counter("appStatus_tasks_skippedTasks", totals.skipped_tasks);
  counter("LiveListenerBus_queue_appStatus_numDroppedEvents", state.application.dropped_events);

  std::uint64_t budget = 0;
  BlockSize cached;
  for (const auto& [id, executor] : state.executors) {
    if (executor.removed) continue;
    budget += executor.info.memory_bytes;
    cached.memory_bytes += executor.cached_memory_bytes;
    cached.disk_bytes += executor.cached_disk_bytes;
  }
  gauge("BlockManager_memory_maxMem_MB", budget >> 20);
  gauge("BlockManager_memory_memUsed_MB", cached.memory_bytes >> 20);
  gauge("BlockManager_memory_remainingMem_MB", (budget - std::min(budget, cached.memory_bytes)) >> 20);
  gauge("BlockManager_disk_diskSpaceUsed_MB", cached.disk_bytes >> 20);
}

}  // namespace

std::string executor_metrics(const State& state) {
  Exposition all;
  all.add("spark_info",
          {{"version", std::string(spark_version)}, {"revision", state.application.info.version}}, 1);
  for (const auto& [id, executor] : state.executors) {
    if (executor.removed) continue;
    const auto add = [&all, labels = labels_with(state, {{"executor_id", id}})](std::string_view name,
                                                                                auto value) {
      all.add(concat("metrics_executor_", name), labels, value);
    };
    add("rddBlocks", executor.cached_blocks);
    add("memoryUsed_bytes", executor.cached_memory_bytes);
    add("diskUsed_bytes", executor.cached_disk_bytes);
    add("totalCores", executor.info.cores);
    add("maxTasks", task_slots_of(state, executor));
    add("activeTasks", executor.counts.active);
    add("failedTasks_total", executor.counts.failed);
    add("completedTasks_total", executor.counts.succeeded);
    add("totalTasks_total", executor.counts.started);
    add("totalDuration_seconds_total",
        std::chrono::duration<double>(total_duration_of(state, executor)).count());
    add("totalInputBytes_bytes_total", executor.totals.input_bytes);
    add("totalShuffleRead_bytes_total", shuffle_bytes_read(executor.totals));
    add("totalShuffleWrite_bytes_total", executor.totals.shuffle_bytes_written);
    add("maxMemory_bytes", executor.info.memory_bytes);
    add("usedOnHeapStorageMemory_bytes", executor.cached_memory_bytes);
    add("totalOnHeapStorageMemory_bytes", executor.info.memory_bytes);
  }
  return all.text();
}

std::string driver_metrics(const State& state) {
  Exposition all;
  add_spark_driver_metrics(all, state);
  for (const auto& [path, count] : state.totals.recoveries) {
    all.add("iskra_recoveries_total", labels_with(state, {{"path", std::string(name_of(path))}}), count);
  }
  for (const auto& [id, executor] : state.executors) {
    if (executor.removed) continue;
    all.add("iskra_executor_spilled_bytes_total", labels_with(state, {{"executor_id", id}}),
            executor.totals.disk_bytes_spilled);
  }
  for (const auto& [id, actor] : state.actors) {
    if (actor.info.has_ended()) continue;
    const Labels labels = labels_with(state, {{"actor", actor.info.name}, {"actor_id", std::to_string(id)}});
    all.add("iskra_actor_messages_total", labels, actor.info.handled);
    all.add("iskra_actor_restarts_total", labels, actor.info.restarts);
    all.add("iskra_actor_queued_messages", labels, actor.history.back().queued);
  }
  return all.text();
}

}  // namespace iskra::detail::status
