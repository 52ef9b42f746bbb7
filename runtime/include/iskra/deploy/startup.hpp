#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/context/driver.hpp>
#include <iskra/deploy/launcher.hpp>
#include <iskra/executor/child_process.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/scheduler/services.hpp>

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
  ListenSettings listen;        ///< For an executor.
  std::string bundle;           ///< The directory of the one that the process runs from, or empty.
  bool owns_directory = false;  ///< No other process has its working directory.
  Properties logs;              ///< Where its output goes, as far as it knows.
  MessageTap* tap = nullptr;
  void (*before_task)() = nullptr;  ///< Called on the task's thread.
};

struct ExecutorLaunch {
  std::string id;  ///< "0", "1" and so on; never used twice.
  RpcAddress driver;
  Conf conf;
};

/// Where a process keeps its scratch files. `id` is an executor's, or "driver".
std::vector<std::string> scratch_directories(const Conf& conf, const std::string& id);

/// A driver, with the parts that a simulation inspects. Destroying it without `stop` is a crash.
class RunningDriver : public Driver {
 public:
  virtual Scheduler& scheduler() = 0;
  virtual RpcEnv& env() = 0;

  /// What `stop` tells listeners and the launcher. The first failure stands.
  virtual void set_outcome(DriverOutcome outcome) = 0;
  /// After `stop`. It is a failure too if the last state of actors could not be saved.
  virtual DriverOutcome outcome() const = 0;
};

/// Waits for the application's files and for the launcher to start, but not for executors. A local master
/// needs no launcher. Throws for settings that cannot work.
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

/// Waits for the application's files. Then the executor registers itself and serves tasks until `finished`.
std::unique_ptr<RunningExecutor> start_executor(ExecutorLaunch launch, Platform platform);

}  // namespace detail
}  // namespace iskra
