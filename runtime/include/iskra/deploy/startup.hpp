#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/context/driver.hpp>
#include <iskra/executor/child_process.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/scheduler/services.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

// How a driver and an executor start, given the seams. Real processes and the simulator both come here.
namespace iskra {

class Scheduler;

namespace detail {

/// All that one process has of the world.
struct Platform {
  std::shared_ptr<Node> node;
  std::unique_ptr<Transport> transport;  ///< Null under a local master.
  std::shared_ptr<FileSystem> files;
  ProcessStarter* processes = &buffered_processes();
  std::string key;  ///< The application's pre-shared key. Empty under a local master.
  std::string host = "localhost";
  std::string rack;
  std::function<std::string(const std::string& host)> rack_of;  ///< For a driver; may be empty.
  MessageTap* tap = nullptr;
  void (*before_task)() = nullptr;  ///< Called on the task's thread.
};

struct ExecutorLaunch {
  std::string id;  ///< "0", "1" and so on; never used twice.
  RpcAddress driver;
  Conf conf;
};

/// The seam to whatever starts executors. Only `stop` may wait; the rest are called by a handler.
class ExecutorLauncher {
 public:
  using OnExit = std::function<void(ExecutorLossReason)>;

  virtual ~ExecutorLauncher() = default;

  /// Calls `on_exit` once, from any thread, when the executor has ended or could not be started, and its
  /// scratch files are gone.
  virtual void launch(ExecutorLaunch launch, OnExit on_exit) = 0;

  /// As SIGKILL. Nothing happens to one that has ended.
  virtual void kill(const std::string& id) = 0;

  /// The executors have been told to stop. Returns when all have, killing those that take too long.
  virtual void stop() = 0;
};

/// Where a process keeps its scratch files. `id` is an executor's, or "driver".
std::vector<std::string> scratch_directories(const Conf& conf, const std::string& id);

/// A driver, with the parts that a simulation inspects. Destroying it without `stop` is a crash.
class RunningDriver : public Driver {
 public:
  virtual Scheduler& scheduler() = 0;
  virtual RpcEnv& env() = 0;
};

/// Does not wait. A local master needs no launcher. With `local-cluster[N,cores,MiB]` the launcher is asked
/// for N executors, and for another whenever one ends. Throws for settings that cannot work.
std::shared_ptr<RunningDriver> start_driver(Conf conf, std::vector<std::string> arguments, Platform platform,
                                            std::shared_ptr<ExecutorLauncher> launcher = nullptr);

/// An executor in a process of its own. Destroying it without `stop` is a crash.
class RunningExecutor {
 public:
  virtual ~RunningExecutor() = default;

  /// Ready when the executor should end, with the reason, which is empty if the application has ended.
  virtual SharedFuture<std::string> finished() const = 0;

  /// Leaves the cluster, cancels the tasks, waits two seconds at most for them and removes the scratch files.
  /// False if a task is still running; destroying this would wait for it.
  virtual bool stop() = 0;

  virtual BlockManager& blocks() = 0;
  virtual RpcEnv& env() = 0;
};

/// Does not wait. The executor registers itself and serves tasks until `finished`.
std::unique_ptr<RunningExecutor> start_executor(ExecutorLaunch launch, Platform platform);

}  // namespace detail
}  // namespace iskra
