#pragma once

#include <iskra/rpc/address.hpp>
#include <iskra/scheduler/services.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

// The seam between the allocator, which decides how many executors run, and whatever starts them.
namespace iskra {

class Conf;
class Node;
class RpcEnv;

namespace detail {

/// Where an executor was started.
struct ExecutorSite {
  std::string host;
  /// By name, such as "stdout" and "stderr": a URL, a path, or the command that shows the log.
  std::map<std::string, std::string> logs;
};

/// What a launcher tells the allocator. Any thread may call it at any time, even after the launcher's `stop`,
/// and no call blocks. News of an executor that has exited is ignored.
class LauncherEvents {
 public:
  virtual ~LauncherEvents() = default;

  /// Why a request has not been granted yet. The allocator decides when to show it, so it may be repeated.
  virtual void waiting(const std::string& executor, std::string reason) = 0;

  /// Its process is starting, and must now register in time. Call it before the process can have registered
  /// if that is possible, since listeners then hear of its logs.
  virtual void started(const std::string& executor, ExecutorSite site) = 0;

  /// It has ended, could not be started, or was withdrawn by `kill`. It counts against the failure budget
  /// unless the allocator asked for it.
  virtual void exited(const std::string& executor, ExecutorLossReason reason) = 0;

  /// The same, but the cluster took it back for its own reasons, so nothing is charged.
  virtual void preempted(const std::string& executor, std::string reason) = 0;

  /// No executor will ever be granted again. Jobs fail with `cause` once the running executors are gone.
  virtual void failed(std::string cause) = 0;
};

/// The running driver. All of it outlives the launcher's `stop`.
struct LauncherContext {
  const Conf& conf;  ///< Resolved: the same in every process.
  Node& node;
  RpcEnv& env;
  RpcAddress driver;
  std::string ui_url;  ///< Without its token. Empty if there is no UI.
  std::shared_ptr<LauncherEvents> events;
  std::string files;  ///< The local directory of the application's files. Empty if it has none.
};

/// How a driver ended.
struct DriverOutcome {
  int exit_code = 0;
  std::string message;  ///< Empty after a success.
};

/// Where the executors that have not been granted yet should run.
struct ExecutorPlacement {
  /// The hosts that a request prefers, best first, for the requests that prefer any. Another host of their
  /// racks is next best, and then any host.
  std::map<std::string, std::vector<std::string>> preferred_hosts;
  std::vector<std::string> excluded_hosts;  ///< Sorted. The whole list, not a change.

  bool operator==(const ExecutorPlacement&) const = default;
};

/// `start` and `stop` come on the application's thread and may wait. The calls between them come from the
/// allocator's handlers, one at a time, and must not.
class ExecutorLauncher {
 public:
  virtual ~ExecutorLauncher() = default;

  /// Called once the driver listens, and before the application's first job. What it throws ends the
  /// application with that message, and `stop` is still called.
  virtual void start(const LauncherContext& context) = 0;

  /// Asks for one executor. Ids are "0", "1" and so on, and never used twice. Each launch is answered by one
  /// `exited` or `preempted`, unless `stop` comes first.
  virtual void launch(const std::string& executor) = 0;

  /// Withdraws the request, or ends the process as SIGKILL would. Nothing happens to one that has ended.
  virtual void kill(const std::string& executor) = 0;

  /// Comes when the placement changes, and before the launches that it names.
  virtual void place(const ExecutorPlacement& /*placement*/) {}

  /// Empty if unknown. Called by the scheduler, on any thread, and must not wait.
  virtual std::string rack_of(const std::string& /*host*/) { return {}; }

  /// The executors have been told to stop. Returns in bounded time, once none remains. Does not throw.
  virtual void stop() = 0;

  /// After `stop`, while the driver's environment still runs. A cluster manager hears of it by
  /// `driver_ended`.
  virtual void application_ended(const DriverOutcome& /*outcome*/) {}
};

}  // namespace detail
}  // namespace iskra
