#pragma once

#include <iskra/scheduler/messages.hpp>

#include <string>

#include "executor/task_runner.hpp"

namespace iskra::detail {

inline constexpr const char* local_executor_id = "driver";

/// Starts the endpoint through which `executor` registers, gets its tasks and sends heartbeats. `contact` is
/// its block server's. The future is ready, with the reason, when the executor should end.
SharedFuture<std::string> start_executor_endpoint(TaskRunner& executor, const Platform& platform,
                                                  Bytes contact);

}  // namespace iskra::detail
