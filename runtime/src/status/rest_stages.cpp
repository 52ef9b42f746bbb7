// Stages, their tasks and the quantiles of those.
#include <iskra/base/text.hpp>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "status/rest.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

std::int64_t duration_ms(const TaskState& task) { return whole_ms(task.finish) - whole_ms(task.launch); }

std::int64_t getting_result_ms(const TaskState& task) {
  const bool was_fetched = task.has_ended() && task.getting_result != UnixTime();
  return was_fetched ? whole_ms(task.finish) - whole_ms(task.getting_result) : 0;
}

std::int64_t scheduler_delay_ms(const TaskState& task) {
  if (!task.has_ended()) return 0;
  const std::int64_t accounted =
      whole_ms(task.metrics.run_time) + whole_ms(task.metrics.deserialize_time) + getting_result_ms(task);
  return std::max<std::int64_t>(duration_ms(task) - accounted, 0);
}

/// A field and where its value comes from. One without `read` is what only a JVM or Spark's shuffle has, and
/// 0.
template <class Holder>
struct Figure {
  std::string_view name;
  std::int64_t (*read)(const Holder&) = nullptr;
};

template <class Holder>
using Figures = std::span<const Figure<Holder>>;

/// For figures that are used in one place.
using TaskFigures = std::initializer_list<Figure<TaskState>>;

const TaskMetrics& metrics_in(const TaskState& task) { return task.metrics; }
const TaskMetrics& metrics_in(const auto& sums) { return sums.totals; }

template <auto Member, class Holder>
std::int64_t metric(const Holder& holder) {
  const auto& value = metrics_in(holder).*Member;
  if constexpr (std::is_integral_v<std::remove_cvref_t<decltype(value)>>) {
    return static_cast<std::int64_t>(value);
  } else {
    return whole_ms(value);
  }
}

template <class Holder>
std::int64_t shuffle_read(const Holder& holder) {
  return static_cast<std::int64_t>(shuffle_bytes_read(metrics_in(holder)));
}

template <class Holder>
std::int64_t shuffle_write_ns(const Holder& holder) {
  return metrics_in(holder).shuffle_write_time.count();
}

using Metrics = TaskMetrics;

template <class Holder>
constexpr Figure<Holder> general_figures[10]{{"executorDeserializeTime", metric<&Metrics::deserialize_time>},
                                             {"executorDeserializeCpuTime"},
                                             {"executorRunTime", metric<&Metrics::run_time>},
                                             {"executorCpuTime"},
                                             {"resultSize", metric<&Metrics::result_bytes>},
                                             {"jvmGcTime"},
                                             {"resultSerializationTime"},
                                             {"memoryBytesSpilled", metric<&Metrics::memory_bytes_spilled>},
                                             {"diskBytesSpilled", metric<&Metrics::disk_bytes_spilled>},
                                             {"peakExecutionMemory", metric<&Metrics::peak_memory_bytes>}};

template <class Holder>
constexpr Figure<Holder> file_figures[4]{{"inputBytes", metric<&Metrics::input_bytes>},
                                         {"inputRecords", metric<&Metrics::input_records>},
                                         {"outputBytes", metric<&Metrics::output_bytes>},
                                         {"outputRecords", metric<&Metrics::output_records>}};

constexpr Figure<StageState> stage_shuffle_figures[]{
    {"shuffleRemoteBlocksFetched", metric<&Metrics::remote_blocks_fetched>},
    {"shuffleLocalBlocksFetched", metric<&Metrics::local_blocks_fetched>},
    {"shuffleFetchWaitTime", metric<&Metrics::fetch_wait_time>},
    {"shuffleRemoteBytesRead", metric<&Metrics::remote_bytes_read>},
    {"shuffleRemoteBytesReadToDisk"},
    {"shuffleLocalBytesRead", metric<&Metrics::local_bytes_read>},
    {"shuffleReadBytes", shuffle_read},
    {"shuffleReadRecords", metric<&Metrics::shuffle_records_read>},
    {"shuffleRemoteReqsDuration"},
    {"shuffleWriteBytes", metric<&Metrics::shuffle_bytes_written>},
    {"shuffleWriteTime", shuffle_write_ns},
    {"shuffleWriteRecords", metric<&Metrics::shuffle_records_written>}};

constexpr Figure<ExecutorShare> share_figures[]{
    {"taskTime", [](const ExecutorShare& share) { return whole_ms(share.task_time); }},
    {"failedTasks", [](const ExecutorShare& share) { return share.counts.failed; }},
    {"succeededTasks", [](const ExecutorShare& share) { return share.counts.succeeded; }},
    {"killedTasks", [](const ExecutorShare& share) { return share.counts.killed; }},
    {"shuffleRead", shuffle_read},
    {"shuffleReadRecords", metric<&Metrics::shuffle_records_read>},
    {"shuffleWrite", metric<&Metrics::shuffle_bytes_written>},
    {"shuffleWriteRecords", metric<&Metrics::shuffle_records_written>},
    {"memoryBytesSpilled", metric<&Metrics::memory_bytes_spilled>},
    {"diskBytesSpilled", metric<&Metrics::disk_bytes_spilled>}};

constexpr Figure<TaskState> delay_figures[]{{"schedulerDelay", scheduler_delay_ms},
                                            {"gettingResultTime", getting_result_ms}};

constexpr Figure<TaskState> fetch_figures[]{{"remoteBlocksFetched", metric<&Metrics::remote_blocks_fetched>},
                                            {"localBlocksFetched", metric<&Metrics::local_blocks_fetched>},
                                            {"fetchWaitTime", metric<&Metrics::fetch_wait_time>},
                                            {"remoteBytesRead", metric<&Metrics::remote_bytes_read>},
                                            {"remoteBytesReadToDisk"},
                                            {"remoteReqsDuration"}};

/// What a task and a summary of tasks have alike. `write` takes Figures<TaskState>.
template <class Write>
void write_common_metrics(JsonWriter& json, const Write& write) {
  write(general_figures<TaskState>);
  json.field("inputMetrics", [&] {
    write(TaskFigures{{"bytesRead", metric<&Metrics::input_bytes>},
                      {"recordsRead", metric<&Metrics::input_records>}});
  });
  json.field("outputMetrics", [&] {
    write(TaskFigures{{"bytesWritten", metric<&Metrics::output_bytes>},
                      {"recordsWritten", metric<&Metrics::output_records>}});
  });
}

template <class Holder>
auto values_of(JsonWriter& json, const Holder& holder) {
  return [&json, &holder](Figures<Holder> figures) {
    for (const Figure<Holder>& figure : figures)
      json.field(figure.name, figure.read ? figure.read(holder) : 0);
  };
}

/// As Spark does it: the value at the rank `quantile * count`, rounded down.
template <class Holder>
auto quantiles_of(JsonWriter& json, std::vector<const Holder*> holders,
                  const std::vector<double>& quantiles) {
  return [&json, holders = std::move(holders), &quantiles](Figures<Holder> figures) {
    std::vector<std::int64_t> values(holders.size());
    for (const Figure<Holder>& figure : figures) {
      std::ranges::transform(holders, values.begin(),
                             [&](const Holder* each) { return figure.read ? figure.read(*each) : 0; });
      if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
      json.key(figure.name).array(quantiles, [&](double quantile) {
        const auto rank = static_cast<std::size_t>(quantile * static_cast<double>(values.size()));
        json.value(static_cast<double>(values[std::min(rank, values.size() - 1)]));
      });
    }
  };
}

bool has_status(const TaskState& task, const std::vector<std::string>& statuses) {
  const TaskStatus status = task.has_ended() ? task.status : TaskStatus::running;
  return statuses.empty() || std::ranges::find(statuses, rest_name(status)) != statuses.end();
}

void write_stage_details(JsonWriter& json, const State& state, const StageState& stage,
                         const StageQuery& query) {
  json.field("tasks", [&] {
    for (const TaskState& task : stage.tasks) {
      if (!has_status(task, query.task_statuses)) continue;
      json.field(std::to_string(task.id), [&] { write_task(json, state, stage, task); });
    }
  });
  json.field("executorSummary", [&] {
    for (const ExecutorShare& share : stage.executors) {
      json.field(share.executor, [&] {
        const auto write = values_of(json, share);
        write(share_figures);
        write(file_figures<ExecutorShare>);
        json.raw(R"("isBlacklistedForStage":false,"isExcludedForStage":false)");
      });
    }
  });
}

void write_stage_summaries(JsonWriter& json, const StageState& stage, const std::vector<double>& quantiles) {
  if (has_task_summary(stage))
    json.field("taskMetricsDistributions", [&] { write_task_summary(json, stage, quantiles); });
  if (stage.executors.empty()) return;
  std::vector<const ExecutorShare*> shares;
  shares.reserve(stage.executors.size());
  for (const ExecutorShare& share : stage.executors) shares.push_back(&share);
  json.field("executorMetricsDistributions", [&] {
    json.field("quantiles", quantiles);
    const auto write = quantiles_of(json, shares, quantiles);
    write(share_figures);
    write(file_figures<ExecutorShare>);
  });
}

}  // namespace

std::string_view rest_name(StageStatus status) {
  static constexpr std::array names{"PENDING", "ACTIVE", "COMPLETE", "FAILED", "SKIPPED"};
  return names.at(static_cast<std::size_t>(status));
}

std::string_view rest_name(TaskStatus status) {
  static constexpr std::array names{"RUNNING", "GET RESULT", "SUCCESS", "FAILED", "KILLED"};
  return names.at(static_cast<std::size_t>(status));
}

void write_stage(JsonWriter& json, const State& state, const StageState& stage, const StageQuery& query) {
  json.field("status", rest_name(stage.status))
      .field("stageId", stage.info.id)
      .field("attemptId", stage.info.attempt)
      .field("numTasks", stage.info.tasks)
      .field("numActiveTasks", stage.counts.active)
      .field("numCompleteTasks", stage.counts.succeeded)
      .field("numFailedTasks", stage.counts.failed)
      .field("numKilledTasks", stage.counts.killed)
      .field("numCompletedIndices", stage.completed_indices)
      .field("submissionTime", rest_date(stage.submitted))
      .field("firstTaskLaunchedTime", rest_date(stage.first_launch))
      .field("completionTime", rest_date(stage.completed))
      .field("failureReason", stage.info.failure);
  const auto write = values_of(json, stage);
  write(general_figures<StageState>);
  write(file_figures<StageState>);
  write(stage_shuffle_figures);
  json.field("name", stage.info.name);
  if (!stage.description.empty()) json.field("description", stage.description);
  json.field("details", "").field("schedulingPool", stage.pool.empty() ? "default" : stage.pool);
  json.key("rddIds").array(stage.info.rdds, [&json](const RddInfo& rdd) { json.value(rdd.id); });
  std::map<std::string, std::int64_t> kills;
  add_kills(stage, kills);
  json.field("killedTasksSummary", kills)
      .raw(
          R"("accumulatorUpdates":[],"resourceProfileId":0,"isShufflePushEnabled":false,"shuffleMergersCount":0)");
  if (query.details) write_stage_details(json, state, stage, query);
  if (query.summaries) write_stage_summaries(json, stage, query.quantiles);
}

void add_kills(const StageState& stage, std::map<std::string, std::int64_t>& by_reason) {
  for (const Cause& cause : stage.causes) {
    if (cause.is_kill) by_reason[cause.text] += cause.tasks;
  }
}

void write_task(JsonWriter& json, const State& state, const StageState& stage, const TaskState& task) {
  const ExecutorShare& place = stage.executors.at(static_cast<std::size_t>(task.executor));
  json.field("taskId", task.id)
      .field("index", task.index)
      .field("attempt", task.attempt)
      .field("partitionId", task.partition)
      .field("launchTime", rest_date(task.launch));
  if (task.getting_result != UnixTime()) json.field("resultFetchStart", rest_date(task.getting_result));
  json.field("duration",
             task.has_ended() ? duration_ms(task) : whole_ms(task.duration(state.application.now)))
      .field("executorId", place.executor)
      .field("host", place.host)
      .field("status", rest_name(task.status))
      .field("taskLocality", name_of(task.locality))
      .field("speculative", task.speculative)
      .raw(R"("accumulatorUpdates":[])");
  if (task.cause >= 0) {
    const Cause& cause = stage.causes.at(static_cast<std::size_t>(task.cause));
    json.field("errorMessage", concat(cause.kind, ": ", cause.text));
  }
  const auto write = values_of(json, task);
  if (task.has_ended()) {
    json.field("taskMetrics", [&] {
      write_common_metrics(json, write);
      json.field("shuffleReadMetrics", [&] {
        write(fetch_figures);
        write(TaskFigures{{"localBytesRead", metric<&Metrics::local_bytes_read>},
                          {"recordsRead", metric<&Metrics::shuffle_records_read>}});
      });
      json.field("shuffleWriteMetrics", [&] {
        write(TaskFigures{{"bytesWritten", metric<&Metrics::shuffle_bytes_written>},
                          {"writeTime", shuffle_write_ns},
                          {"recordsWritten", metric<&Metrics::shuffle_records_written>}});
      });
    });
  }
  const auto executor = state.executors.find(place.executor);
  json.field("executorLogs", executor == state.executors.end() ? Properties() : executor->second.info.logs);
  write(delay_figures);
}

std::vector<const TaskState*> page_of_tasks(const StageState& stage, const std::vector<std::string>& statuses,
                                            std::string_view order, std::size_t offset, std::size_t length) {
  std::vector<const TaskState*> tasks;
  for (const TaskState& task : stage.tasks) {
    if (has_status(task, statuses)) tasks.push_back(&task);
  }
  const auto first = tasks.begin() + static_cast<std::ptrdiff_t>(std::min(offset, tasks.size()));
  const auto last = first + std::min(static_cast<std::ptrdiff_t>(length), tasks.end() - first);
  if (order != "ID") {
    const int sign = order == "INCREASING_RUNTIME" ? 1 : -1;
    std::partial_sort(tasks.begin(), last, tasks.end(), [sign](const TaskState* one, const TaskState* other) {
      return std::tuple(sign * one->metrics.run_time, one->id) <
             std::tuple(sign * other->metrics.run_time, other->id);
    });
  }
  return {first, last};
}

bool has_task_summary(const StageState& stage) {
  return std::ranges::find(stage.tasks, TaskStatus::succeeded, &TaskState::status) != stage.tasks.end();
}

void write_task_summary(JsonWriter& json, const StageState& stage, const std::vector<double>& quantiles) {
  const auto write =
      quantiles_of(json, page_of_tasks(stage, {"SUCCESS"}, "ID", 0, stage.tasks.size()), quantiles);
  json.field("quantiles", quantiles);
  write(TaskFigures{{"duration", duration_ms}});
  write(delay_figures);
  write_common_metrics(json, write);
  json.field("shuffleReadMetrics", [&] {
    write(fetch_figures);
    write(TaskFigures{{"readBytes", shuffle_read},
                      {"readRecords", metric<&Metrics::shuffle_records_read>},
                      {"totalBlocksFetched", [](const TaskState& task) {
                         return static_cast<std::int64_t>(task.metrics.local_blocks_fetched +
                                                          task.metrics.remote_blocks_fetched);
                       }}});
  });
  json.field("shuffleWriteMetrics", [&] {
    write(TaskFigures{{"writeBytes", metric<&Metrics::shuffle_bytes_written>},
                      {"writeRecords", metric<&Metrics::shuffle_records_written>},
                      {"writeTime", shuffle_write_ns}});
  });
}

}  // namespace iskra::detail::status
