#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/cluster_settings.hpp"
#include "deploy/bundle.hpp"

// What a cluster manager implements, and what it is given.
//
// Every process on a node starts alike, whatever its role. Its command is `bundle_command(directory)`, or the
// bare path of a program that is on the node already. Its environment names a launch file, which holds its
// role, the settings, the application's arguments, the users' environment variables and the key. So no text
// of a user's passes through a manager's command line or environment.
namespace iskra::detail {

// The variables that a manager sets for a process.

/// The path of the launch file, which only the application's user may read. "-" reads the standard input up
/// to the launch file's last line. Bytes before its first line and after its last are skipped, so it may
/// travel inside another private file, such as Hadoop's file of tokens.
inline constexpr const char* launch_file_variable = "ISKRA_LAUNCH_FILE";
/// For an executor.
inline constexpr const char* executor_id_variable = "ISKRA_EXECUTOR_ID";
/// Optional: the node's name for locality and exclusion. By default its host name.
inline constexpr const char* host_variable = "ISKRA_HOST";
/// Optional.
inline constexpr const char* rack_variable = "ISKRA_RACK";
/// Optional: scratch directories, separated by commas, in place of spark.local.dir.
inline constexpr const char* local_directories_variable = "ISKRA_LOCAL_DIRS";
/// Optional: where peers reach the process. An executor's default is the address from which it reaches the
/// driver; a driver's is that of its host.
inline constexpr const char* advertised_address_variable = "ISKRA_ADVERTISED_ADDRESS";
/// Optional: a URL or a command that shows the process's log, where `started` would come too late with it.
inline constexpr const char* log_variable = "ISKRA_LOG";
/// Optional, "1": the working directory is the process's own, so the application's files are linked into it.
inline constexpr const char* own_directory_variable = "ISKRA_OWN_DIRECTORY";

/// Optional, for `configure` to set: the cluster's number for this attempt of the driver.
inline constexpr const char* attempt_key = "spark.iskra.internal.attempt";

/// The application, as iskra-submit or its driver knows it.
class Shipment {
 public:
  virtual ~Shipment() = default;

  /// The program's absolute path on this machine, or on the nodes if `is_on_nodes()`.
  virtual std::string executable() const = 0;

  /// Whether the user said that the nodes have the program, by a local:// path or spark.iskra.executable.
  /// Then `executable()` is the command, and no bundle is needed but for `has_files()` in cluster mode.
  virtual bool is_on_nodes() const = 0;

  /// Whether there are files or archives that a driver in the cluster needs the bundle for. Executors that
  /// run without the bundle fetch them from the driver.
  virtual bool has_files() const = 0;

  /// Made at the first call. With `is_on_nodes()` it holds no program, and its command starts the node's.
  virtual const Bundle& bundle() = 0;

  /// The directory of the bundle that this process runs from, if it does.
  virtual std::optional<std::string> own_bundle() const = 0;

  // The launch files: text of at most a few MiB, never to be logged.

  /// For a driver inside the cluster. A manager adds to `conf` what that driver must know, such as where the
  /// bundle was uploaded. Keys under "spark.iskra.internal." need no row in the table of settings. Those
  /// under `environment_prefix`, such as "spark.yarn.appMasterEnv.", become its environment variables.
  virtual std::string driver_launch_file(const Conf& conf,
                                         std::string_view environment_prefix = {}) const = 0;

  /// The same for all executors. It takes care of spark.executorEnv.*.
  virtual std::string executor_launch_file(const LauncherContext& driver) const = 0;

  /// For a process that runs `ClusterManager::run_agent` with `conf`.
  virtual std::string agent_launch_file(const LauncherContext& driver, const Conf& conf,
                                        std::string_view environment_prefix = {}) const = 0;
};

/// What to ask the cluster for.
struct ProcessResources {
  int cores = 1;
  std::int64_t memory_mib = 0;  ///< With the overhead.
};

ProcessResources executor_resources(const Conf& conf);
ProcessResources driver_resources(const Conf& conf);

/// The files of this process, with the settings for HDFS and S3 that its launch file has brought.
std::shared_ptr<FileSystem> process_file_system(const Conf& conf);

/// Why an executor ended. `exit_code` is as a shell gives it: 128 plus the signal for a death by one.
/// `output` is the end of its stderr, or a text that quotes it; an executor says there why it gives up, and
/// which task crashed it.
ExecutorLossReason executor_loss(int exit_code, std::string_view output);

/// The cluster killed it for its memory. The message adds the settings to raise to the cluster's `words`.
ExecutorLossReason executor_out_of_memory(const Conf& conf, std::string_view words);

/// One word of a POSIX shell's command.
std::string shell_quote(std::string_view word);

struct ApplicationReport {
  enum class State : std::uint8_t { waiting, running, succeeded, failed, killed };

  State state = State::waiting;
  std::optional<int> exit_code;  ///< The driver's, once it has ended, if the cluster knows it.
  std::string diagnostics;       ///< Why it waits, or why it failed.
  /// For people, such as the queue, the driver's host, the tracking URL and where its output is.
  std::vector<std::pair<std::string, std::string>> details;
};

/// A helper process inside the cluster, such as YARN's ExecutorLauncher.
struct AgentContext {
  Node& node;
  RpcEnv& env;  ///< It has the application's key, and listens on no port.
  RpcAddress driver;
  int stop_descriptor = -1;  ///< Readable once SIGTERM, SIGINT or SIGHUP has come.
};

/// One in each process that needs it. Its calls may wait, for a bounded time, and throw Error with the cause.
class ClusterManager {
 public:
  virtual ~ClusterManager() = default;

  // In iskra-submit. `status` and `kill` may be the only calls, for --status and --kill.

  /// Starts a driver inside the cluster, and returns the id that `status` and `kill` take.
  virtual std::string submit(Shipment& application) = 0;

  /// iskra-submit polls it, logs changes, and repeats it for a while after ErrorKind::unreachable or timeout.
  /// Throws ErrorKind::not_found for an unknown id.
  virtual ApplicationReport status(const std::string& id) = 0;

  /// Ends the application and all that it started.
  virtual void kill(const std::string& id) = 0;

  /// Whether iskra-submit goes on waiting. It asks again after each `status`.
  virtual bool waits_for_completion() const { return true; }

  /// Whether the application cannot go on without iskra-submit yet, which then kills it rather than leave it.
  virtual bool needs_submitter() const { return false; }

  /// iskra-submit saw the end of what it submitted: the moment to remove what the driver could not, and to
  /// show its output.
  virtual void submission_ended(const std::string& /*id*/) {}

  // In a driver, in this order. spark.submit.deployMode tells whether it runs inside the cluster.

  /// Inside the cluster, iskra::run passes all its work through this. `driver` does not throw.
  virtual void run_driver(const std::function<void()>& driver) { driver(); }

  /// Before the driver starts, with the settings as the user gave them. The manager may set spark.app.id, and
  /// defaults of its own, such as spark.executor.instances or spark.driver.host.
  virtual void configure(Conf& /*conf*/) {}

  /// `application` and this manager outlive the launcher.
  virtual std::shared_ptr<ExecutorLauncher> make_launcher(Shipment& application) = 0;

  /// Once, in either mode, after the launcher's `stop` if one was started; on any thread. A crash skips it.
  virtual void driver_ended(const DriverOutcome& /*outcome*/) {}

  // In an agent.

  /// Returns the process's exit code.
  virtual int run_agent(const AgentContext& /*context*/) { return 1; }
};

// These keep a copy of `conf`, and contact nothing yet.
std::unique_ptr<ClusterManager> make_yarn_manager(const Conf& conf);
std::unique_ptr<ClusterManager> make_kubernetes_manager(const Conf& conf);
std::unique_ptr<ClusterManager> make_slurm_manager(const Conf& conf);

/// The one for spark.master, or null for a master that has none.
std::unique_ptr<ClusterManager> make_cluster_manager(const Conf& conf);

}  // namespace iskra::detail
