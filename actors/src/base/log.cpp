#include <iskra/base/log.hpp>
#include <iskra/base/status_line.hpp>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include "actors/thread_state.hpp"

namespace iskra {
namespace {

std::atomic<LogLevel> process_level{LogLevel::warning};

std::mutex stderr_mutex;
std::size_t status_line_width = 0;
std::uint64_t status_line_clearings = 0;

/// Needs the mutex. The cursor stays at the start of the line.
void overwrite_status_line(std::string_view text) {
  if (text.empty() && status_line_width == 0) return;
  const std::string padding(std::max(status_line_width, text.size()) - text.size(), ' ');
  std::fputs(concat('\r', text, padding, '\r').c_str(), stderr);
  status_line_width = text.size();
}

spdlog::logger& stderr_logger() {
  // Never destroyed: other threads may log while the process exits.
  static auto* const logger = [] {
    auto* created = new spdlog::logger("iskra", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    // An executor shares its terminal with the driver's progress bar, of which it knows nothing.
    const char* erase_line = detail::stderr_is_terminal() ? "\x1b[K" : "";
    created->set_pattern(concat(erase_line, "%Y-%m-%d %H:%M:%S.%e %l: %v"));
    created->set_level(spdlog::level::trace);
    return created;
  }();
  return *logger;
}

}  // namespace

void set_log_level(LogLevel level) noexcept { process_level.store(level, std::memory_order_relaxed); }

bool log_enabled(LogLevel level) noexcept {
  const detail::Simulator* simulator = detail::thread_state.simulator;
  const LogLevel least = simulator ? simulator->log_level() : process_level.load(std::memory_order_relaxed);
  return level >= least && level != LogLevel::off;
}

void log_line(LogLevel level, std::string_view text) {
  if (!log_enabled(level)) return;
  if (detail::Simulator* simulator = detail::thread_state.simulator)
    return simulator->log(level, one_line(text));
  static constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                     spdlog::level::err};
  const std::string line = one_line(text);
  const std::lock_guard lock(stderr_mutex);
  overwrite_status_line({});
  stderr_logger().log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

bool detail::stderr_is_terminal() noexcept {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::uint64_t detail::status_line_ticket() noexcept {
  const std::lock_guard lock(stderr_mutex);
  return status_line_clearings;
}

void detail::draw_status_line(std::string_view text, std::uint64_t ticket) {
  const std::lock_guard lock(stderr_mutex);
  if (ticket == status_line_clearings) overwrite_status_line(text);
}

void detail::clear_status_line() {
  const std::lock_guard lock(stderr_mutex);
  ++status_line_clearings;
  overwrite_status_line({});
}

}  // namespace iskra
