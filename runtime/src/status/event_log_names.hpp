#pragma once

#include <string_view>

// The parts of the names of an event log's files.
namespace iskra::detail::status {

inline constexpr std::string_view in_progress_suffix = ".inprogress";
inline constexpr std::string_view zstd_suffix = ".zstd";
inline constexpr std::string_view rolling_prefix = "eventlog_v2_";
inline constexpr std::string_view rolled_file_prefix = "events_";
inline constexpr std::string_view status_file_prefix = "appstatus_";

}  // namespace iskra::detail::status
