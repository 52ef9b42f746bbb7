#pragma once

#include <iskra/scheduler/task.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

// What the event log, the store and the REST API spell alike.
namespace iskra::detail::status {

/// The release whose formats these are. Tools pick their parser by it.
inline constexpr std::string_view spark_version = "4.1.0-iskra";

inline constexpr std::string_view driver_id = "driver";

/// Spark refuses a block manager without a port, and Iskra's events carry none.
inline constexpr int placeholder_port = 1;

/// By the index in TaskEndReason.
inline constexpr std::array<std::string_view, std::variant_size_v<TaskEndReason>> end_reason_names{
    "Success",          "ExceptionFailure", "FetchFailed",         "TaskKilled",
    "TaskCommitDenied", "TaskResultLost",   "ExecutorLostFailure", "Resubmitted"};

inline bool is_kill(const TaskEndReason& reason) {
  return std::holds_alternative<TaskKilled>(reason) || std::holds_alternative<TaskCommitDenied>(reason);
}

inline std::int64_t whole_ms(Duration span) {
  return std::chrono::floor<std::chrono::milliseconds>(span).count();
}

/// With an IPv6 address in brackets.
inline std::string host_before_port(const std::string& host) {
  return host.find(':') == std::string::npos || host.starts_with('[') ? host : '[' + host + ']';
}

}  // namespace iskra::detail::status
