#include "listener/event_buffer.hpp"

#include <iskra/base/log.hpp>

#include <utility>

namespace iskra::scheduling {
namespace {

// Warnings are for causes. What follows from them, or reaches the caller as an error, stays quiet.
LogLevel level_of(RecoveryPath path) {
  switch (path) {
    case RecoveryPath::task_retry:
    case RecoveryPath::fetch_failure:
    case RecoveryPath::rollback:
    case RecoveryPath::executor_lost:
    case RecoveryPath::exclusion:
      return LogLevel::warning;
    default:
      return LogLevel::info;
  }
}

}  // namespace

void EventBuffer::recovery(RecoveryPath path, std::optional<StageId> stage, const std::string& executor,
                           std::string detail) {
  log_at(level_of(path), name_of(path), stage ? concat(", stage ", *stage) : "",
         executor.empty() ? "" : ", executor ", executor, ": ", detail);
  post([&] { return event::Recovery{path, stage, executor, std::move(detail)}; });
}

}  // namespace iskra::scheduling
