#pragma once

#include <string>
#include <vector>

#include "deploy/cluster.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::test {

/// The Slurm of start-slurm: the nodes n1, n2 and n3, with two CPUs each.
class SlurmCluster final : public Cluster {
 public:
  SlurmCluster();

  std::vector<std::string> options(Mode mode) override;
  std::vector<std::string> environment() override { return variables; }
  std::string shared_path(const std::string& name) override { return top_ / ("shared/" + name); }
  std::optional<std::string> unshared_directory() override { return top_ / "local/unshared"; }
  std::string driver_output(const Submission& submission) override;
  std::string submission_id(const Submission& submission) override;
  std::vector<std::string> left_overs(const Submission& submission) override;
  std::string public_record(const Submission& submission) override;
  std::vector<std::string> work_directories() override { return {top_.path()}; }
  ImpossibleRequest impossible_request() override;

  /// Runs one of Slurm's commands, which must succeed, and returns the lines of its output.
  static std::vector<std::string> ask(const std::vector<std::string>& command);

  /// The ids of the application's jobs that have not ended, oldest first.
  static std::vector<std::string> jobs(const Submission& submission);

  /// Brings back a node that a test has set down.
  static void revive(const std::string& node);

  /// Where the file that `node` sees under `local_path(file)` is from outside.
  std::string path_on(const std::string& node, const std::string& file) const;
  std::string local_path(const std::string& file) const { return top_ / ("local/" + file); }

  /// For the next iskra-submit.
  std::vector<std::string> variables;

 private:
  TemporaryDirectory top_;
};

SlurmCluster& slurm();

/// Writes a script that stands before Slurm's `command`, which it may call. Returns the variable that puts it
/// on the PATH.
std::string wrap_command(const TemporaryDirectory& directory, const std::string& command,
                         const std::string& script);

}  // namespace iskra::test
