#include <iskra/base/log.hpp>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <memory>

#include "actors/thread_state.hpp"

namespace iskra {
namespace {

std::atomic<LogLevel> process_level{LogLevel::warning};

spdlog::logger& stderr_logger() {
  // Never destroyed: other threads may log while the process exits.
  static auto* const logger = [] {
    auto* created = new spdlog::logger("iskra", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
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
  stderr_logger().log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace iskra
