#include "ui/stage_json.hpp"

#include "ui/columns.hpp"

#include <boost/json/serialize.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace iskra::detail::ui {
namespace {

using status::TaskState;

struct Metric {
  const char* name;
  std::uint64_t (*of)(const TaskMetrics&);
};

template <auto member>
std::uint64_t amount(const TaskMetrics& metrics) {
  return metrics.*member;
}

template <auto member>
std::uint64_t span(const TaskMetrics& metrics) {
  return static_cast<std::uint64_t>(micros(metrics.*member));
}

constexpr std::array shown_metrics{
    Metric{"deserializeTime", span<&TaskMetrics::deserialize_time>},
    Metric{"runTime", span<&TaskMetrics::run_time>},
    Metric{"fetchWait", span<&TaskMetrics::fetch_wait_time>},
    Metric{"shuffleWriteTime", span<&TaskMetrics::shuffle_write_time>},
    Metric{"input", amount<&TaskMetrics::input_bytes>},
    Metric{"inputRecords", amount<&TaskMetrics::input_records>},
    Metric{"output", amount<&TaskMetrics::output_bytes>},
    Metric{"outputRecords", amount<&TaskMetrics::output_records>},
    Metric{"shuffleRead", [](const TaskMetrics& of) { return of.local_bytes_read + of.remote_bytes_read; }},
    Metric{"remoteRead", amount<&TaskMetrics::remote_bytes_read>},
    Metric{"shuffleReadRecords", amount<&TaskMetrics::shuffle_records_read>},
    Metric{"shuffleWrite", amount<&TaskMetrics::shuffle_bytes_written>},
    Metric{"shuffleWriteRecords", amount<&TaskMetrics::shuffle_records_written>},
    Metric{"memorySpill", amount<&TaskMetrics::memory_bytes_spilled>},
    Metric{"diskSpill", amount<&TaskMetrics::disk_bytes_spilled>},
    Metric{"peakMemory", amount<&TaskMetrics::peak_memory_bytes>},
    Metric{"result", amount<&TaskMetrics::result_bytes>}};

/// The slowest task that has succeeded or still runs, and the median of those that have succeeded.
boost::json::value slowest_task(const status::StageState& stage, status::UnixTime now) {
  std::vector<Duration::rep> durations;
  const TaskState* slowest = nullptr;
  Duration longest = Duration::min();
  for (const TaskState& task : stage.tasks) {
    if (task.status > status::TaskStatus::succeeded) continue;
    const Duration duration = task.duration(now);
    if (task.has_ended()) durations.push_back(duration.count());
    if (duration <= longest) continue;
    longest = duration;
    slowest = &task;
  }
  if (slowest == nullptr || durations.empty()) return nullptr;
  const auto median = durations.begin() + static_cast<std::ptrdiff_t>((durations.size() - 1) / 2);
  std::nth_element(durations.begin(), median, durations.end());
  return boost::json::object{{"task", slowest->id},
                             {"partition", slowest->partition},
                             {"duration", micros(longest)},
                             {"median", micros(Duration(*median))}};
}

}  // namespace

boost::json::object counts_json(const status::TaskCounts& counts) {
  return {{"active", counts.active},
          {"succeeded", counts.succeeded},
          {"failed", counts.failed},
          {"killed", counts.killed}};
}

boost::json::object metrics_json(const TaskMetrics& metrics) {
  boost::json::object object;
  for (const Metric& metric : shown_metrics) {
    if (const std::uint64_t value = metric.of(metrics); value != 0) object[metric.name] = value;
  }
  return object;
}

boost::json::object stage_summary(const status::StageState& stage, status::UnixTime now) {
  static constexpr std::array statuses{"pending", "running", "succeeded", "failed", "skipped"};
  boost::json::array causes;
  for (const status::Cause& cause : stage.causes) {
    causes.push_back(boost::json::object{{"kind", cause.kind},
                                         {"text", cause.text},
                                         {"isKill", cause.is_kill},
                                         {"tasks", cause.tasks},
                                         {"firstTask", cause.first_task}});
  }
  boost::json::array rdds;
  for (const RddInfo& rdd : stage.info.rdds) {
    rdds.push_back(boost::json::object{
        {"id", rdd.id}, {"name", rdd.name}, {"isCached", rdd.storage != StorageLevel::none}});
  }
  return {{"id", stage.info.id},
          {"attempt", stage.info.attempt},
          {"name", stage.info.name},
          {"description", stage.description},
          {"status", statuses.at(static_cast<std::size_t>(stage.status))},
          {"failure", stage.info.failure.value_or("")},
          {"jobs", boost::json::array(stage.jobs.begin(), stage.jobs.end())},
          {"parents", boost::json::array(stage.info.parents.begin(), stage.info.parents.end())},
          {"rdds", std::move(rdds)},
          {"start", micros(stage.submitted)},
          {"end", micros(stage.completed)},
          {"tasks", stage.info.tasks},
          {"done", stage.completed_indices},
          {"counts", counts_json(stage.counts)},
          {"taskTime", micros(stage.task_time)},
          {"totals", metrics_json(stage.totals)},
          {"slowest", slowest_task(stage, now)},
          {"causes", std::move(causes)}};
}

std::string stage_tasks(const status::StageState& stage) {
  boost::json::array executors;
  for (const status::ExecutorShare& share : stage.executors) {
    executors.push_back(boost::json::object{{"id", share.executor},
                                            {"host", share.host},
                                            {"counts", counts_json(share.counts)},
                                            {"taskTime", micros(share.task_time)},
                                            {"totals", metrics_json(share.totals)}});
  }
  const status::UnixTime origin = stage.submitted.value_or(stage.first_launch.value_or(status::UnixTime{}));
  const auto& tasks = stage.tasks;
  Columns columns;
  columns.add("id", tasks, [](const TaskState& task) { return task.id; });
  columns.add("partition", tasks, [](const TaskState& task) { return task.partition; });
  columns.add("attempt", tasks, [](const TaskState& task) { return task.attempt; });
  columns.add("executor", tasks, [](const TaskState& task) { return task.executor; });
  columns.add("status", tasks, [](const TaskState& task) { return task.status; });
  columns.add("cause", tasks, [](const TaskState& task) { return task.cause + 1; });
  columns.add("locality", tasks, [](const TaskState& task) { return task.locality; });
  columns.add("speculative", tasks, [](const TaskState& task) { return task.speculative; });
  columns.add("launch", tasks, [origin](const TaskState& task) { return micros(task.launch - origin); });
  columns.add("duration", tasks, [](const TaskState& task) { return micros(task.duration(task.launch)); });
  for (const Metric& metric : shown_metrics) {
    columns.add(metric.name, tasks, [&metric](const TaskState& task) { return metric.of(task.metrics); });
  }
  return columns.added_to(boost::json::serialize(boost::json::object{{"origin", micros(origin)},
                                                                     {"count", tasks.size()},
                                                                     {"forgotten", stage.forgotten_tasks},
                                                                     {"executors", std::move(executors)}}));
}

}  // namespace iskra::detail::ui
