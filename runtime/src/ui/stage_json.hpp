#pragma once

#include <boost/json/object.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "status/state.hpp"

namespace iskra::detail::ui {

inline std::int64_t micros(Duration span) {
  return std::chrono::duration_cast<std::chrono::microseconds>(span).count();
}
inline boost::json::value micros(const std::optional<Duration>& time) {
  return time ? boost::json::value(micros(*time)) : nullptr;
}

boost::json::object counts_json(const status::TaskCounts& counts);
boost::json::object metrics_json(const TaskMetrics& metrics);

/// A row of the list of stages.
boost::json::object stage_summary(const status::StageState& stage, status::UnixTime now);

/// The attempt's executors and all of its retained tasks.
std::string stage_tasks(const status::StageState& stage);

}  // namespace iskra::detail::ui
