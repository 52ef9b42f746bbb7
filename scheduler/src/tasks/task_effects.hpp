#pragma once

#include "listener/event_buffer.hpp"

#include <iskra/scheduler/executor_watch.hpp>

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace iskra::scheduling {

/// What the DriverEndpoint must do after an event, in this order.
struct TaskEffects {
  struct ToExecutor {
    RpcEndpointRef<ExecutorProtocol> endpoint;
    std::variant<LaunchTask, KillTask, ReleaseTaskSet, RemoveBlocks, StopExecutor> message;
  };

  struct ResultFetch {
    BlockManagerId holder;
    TaskId task = 0;
  };

  EventBuffer events;
  std::vector<ToExecutor> to_executors;
  std::vector<std::variant<CompletionEvent, TaskSetFinished, TaskSetFailed, ExecutorAdded, ExecutorLost>>
      to_dag_scheduler;
  std::vector<std::pair<RpcEndpointRef<ExecutorWatcher>, std::variant<ExecutorJoined, ExecutorLeft>>>
      to_watchers;
  std::vector<ResultFetch> result_fetches;
  bool demand_changed = false;
  std::vector<std::string> executors_to_release;
  std::vector<std::string> executors_to_replace;
  std::optional<std::string> ready_executor;
  bool revive_offers = false;
};

}  // namespace iskra::scheduling
