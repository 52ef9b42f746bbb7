#pragma once

#include <iskra/base/text.hpp>

#include <cstdint>
#include <string_view>

namespace iskra {

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// The process logs this level and above to stderr; `warning` at first. Any thread may call these.
void set_log_level(LogLevel level) noexcept;
bool log_enabled(LogLevel level) noexcept;

/// Writes one line, with control characters escaped. In a simulation the line goes to the trace instead.
void log_line(LogLevel level, std::string_view text);

/// Logs `concat(parts...)`, which is not built if the level is off.
template <class... Parts>
void log_at(LogLevel level, const Parts&... parts) {
  if (log_enabled(level)) log_line(level, concat(parts...));
}

template <class... Parts>
void log_debug(const Parts&... parts) {
  log_at(LogLevel::debug, parts...);
}

template <class... Parts>
void log_info(const Parts&... parts) {
  log_at(LogLevel::info, parts...);
}

template <class... Parts>
void log_warning(const Parts&... parts) {
  log_at(LogLevel::warning, parts...);
}

template <class... Parts>
void log_error(const Parts&... parts) {
  log_at(LogLevel::error, parts...);
}

}  // namespace iskra
