#pragma once

#include <iskra/scheduler/driver_messages.hpp>

#include <string>

// For those on the driver who place other work than tasks on its executors.
namespace iskra {

struct ExecutorJoined {
  std::string executor;
  std::string host;
  int cores = 0;
  RpcEndpointRef<ExecutorProtocol> endpoint;
};

/// The driver has given the executor up. It may still be running.
struct ExecutorLeft {
  std::string executor;
};

struct ExecutorWatcher {
  using Messages = iskra::Messages<ExecutorJoined, ExecutorLeft>;
};

/// The watcher hears of the executors that are ready, and of every change from then on.
struct WatchExecutors {
  RpcEndpointRef<ExecutorWatcher> watcher;
};

/// From now on this many of the executor's cores get no new task.
struct ReserveCores {
  std::string executor;
  int cores = 0;
};

/// Whether the executor has any actor. Dynamic allocation keeps one that has.
struct HostsActors {
  std::string executor;
  bool any = false;
};

/// Whether some actor has found no executor. Dynamic allocation asks for more while one waits.
struct ActorsWait {
  bool any = false;
};

/// The endpoint named `driver_endpoint_name`, as they see it.
struct ExecutorsProtocol {
  using Messages = iskra::Messages<WatchExecutors, ReserveCores, GetTotalCores, HostsActors, ActorsWait>;
};

}  // namespace iskra
