#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "status/json_writer.hpp"
#include "status/state.hpp"

// The documents of Spark's REST API and its metrics. Each `write_` function writes the fields of one object.
namespace iskra::detail::status {

/// As in "2025-01-31T09:30:00.000GMT".
std::string rest_date(UnixTime time);
std::optional<std::string> rest_date(const std::optional<UnixTime>& time);

std::string_view rest_name(JobStatus status);
std::string_view rest_name(StageStatus status);
std::string_view rest_name(TaskStatus status);

/// Until its end, or until now.
Duration uptime_of(const ApplicationState& application);
/// The time of its tasks; of the driver, as in Spark, the uptime.
Duration total_duration_of(const State& state, const ExecutorState& executor);
std::int64_t task_slots_of(const State& state, const ExecutorState& executor);

inline std::uint64_t shuffle_bytes_read(const TaskMetrics& metrics) {
  return metrics.local_bytes_read + metrics.remote_bytes_read;
}

void write_attempt(JsonWriter& json, const ApplicationState& application);
void write_application(JsonWriter& json, const ApplicationState& application);
void write_environment(JsonWriter& json, const ApplicationState& application);
void write_job(JsonWriter& json, const State& state, const JobState& job);
void write_executor(JsonWriter& json, const State& state, const ExecutorState& executor);
void write_rdd(JsonWriter& json, const State& state, const CachedRdd& rdd);

void add_kills(const StageState& stage, std::map<std::string, std::int64_t>& by_reason);

struct StageQuery {
  bool details = false;
  bool summaries = false;
  std::vector<double> quantiles;
  std::vector<std::string> task_statuses;  ///< Empty for all.
};

void write_stage(JsonWriter& json, const State& state, const StageState& stage, const StageQuery& query);
void write_task(JsonWriter& json, const State& state, const StageState& stage, const TaskState& task);

/// `length` tasks from `offset`, of those with the statuses given, in the order of "ID",
/// "INCREASING_RUNTIME" or "DECREASING_RUNTIME".
std::vector<const TaskState*> page_of_tasks(const StageState& stage, const std::vector<std::string>& statuses,
                                            std::string_view order, std::size_t offset, std::size_t length);

/// Over the retained tasks that succeeded, of which there must be one.
void write_task_summary(JsonWriter& json, const StageState& stage, const std::vector<double>& quantiles);
bool has_task_summary(const StageState& stage);

/// In Prometheus's text format.
std::string executor_metrics(const State& state);
std::string driver_metrics(const State& state);

}  // namespace iskra::detail::status
