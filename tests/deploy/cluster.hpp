#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::test {

enum class Mode : std::uint8_t { client, cluster };

/// One call of iskra-submit.
struct Submission {
  std::string name;  ///< Its `--name`: lower-case letters, digits and '-'. No two have the same.
  Mode mode = Mode::client;
  std::string program;  ///< The executable's file name.
  std::string said;     ///< What iskra-submit has written so far, to both streams.
};

/// A request that the cluster can never grant, and words of the error that it must end in.
struct ImpossibleRequest {
  std::vector<std::string> options;
  std::string cause;
};

/// What the scenarios need of a cluster. It must have room for a driver and three executors of one core and
/// 512 MiB each.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// `--master` and whatever else every application needs. A scenario's own options come after these.
  /// A driver that is killed must not be started again.
  virtual std::vector<std::string> options(Mode mode) = 0;

  /// NAME=VALUE for iskra-submit.
  virtual std::vector<std::string> environment() { return {}; }

  /// The application's argument to iskra-submit, for a program of this build.
  virtual std::string application(const std::string& program);

  /// How to name `name` to an application, in a directory or store that the driver and the executors share.
  virtual std::string shared_path(const std::string& name) = 0;

  /// Files there, by name. As they stand, these take `shared_path` for a local directory.
  virtual void write(const std::string& name, const std::string& content);
  virtual std::string read(const std::string& name);
  /// The bare names in a directory; none if it does not exist.
  virtual std::vector<std::string> list(const std::string& name);

  /// A local directory that executors may write to, but where they do not see what this process sees.
  virtual std::optional<std::string> unshared_directory() { return std::nullopt; }

  /// What a driver in cluster mode has written so far, to both streams. Called during and after its run.
  virtual std::string driver_output(const Submission& submission) = 0;

  /// What `--status` and `--kill` take, for an application that runs in cluster mode.
  virtual std::string submission_id(const Submission& submission) = 0;

  /// A line for each container, Pod, Secret, job, step or staged file that the application still has.
  /// The scenarios look for its processes themselves, and poll until nothing is left.
  virtual std::vector<std::string> left_overs(const Submission& submission) = 0;

  /// All that the manager shows other users of a running application, and its executors' logs.
  virtual std::string public_record(const Submission& submission) = 0;

  /// Local directories in which the manager or Iskra keep files, to be searched for the key.
  virtual std::vector<std::string> work_directories() = 0;

  virtual ImpossibleRequest impossible_request() = 0;

  /// The ids of the application's executor processes, and of its driver. As they stand, these search /proc,
  /// which serves any cluster whose nodes are this machine.
  virtual std::vector<int> executors(const Submission& submission);
  virtual std::optional<int> driver(const Submission& submission);
};

/// Each suite that links `deploy_scenarios` defines this. The first call may start the cluster.
Cluster& cluster();

}  // namespace iskra::test
