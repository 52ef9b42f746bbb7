#include "slurm/slurm_cluster.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "deploy/process_table.hpp"
#include "deploy/run.hpp"
#include "support/paths.hpp"

namespace iskra::test {

SlurmCluster::SlurmCluster() {
  // The tests may themselves run in a job of another Slurm.
  unsetenv("SLURM_JOB_ID");
  setenv("SLURM_CONF", (top_ / "slurm.conf").c_str(), 1);
  std::vector<std::string> command{source_path("tests/slurm/start-slurm"), top_.path()};
  for (const char* program : {"pi", "wordcount", "bank", "deploy_probe"})
    command.push_back(program_path(program));
  const ProgramResult started = run_program(command);
  if (started.exit_code != 0) throw std::runtime_error("Slurm did not start:\n" + started.errors);
  top_.write("shared/logs/.keep", "");
}

std::vector<std::string> SlurmCluster::options(Mode) {
  return {"--master=slurm", "--conf=spark.local.dir=" + local_path("scratch"),
          "--conf=spark.iskra.slurm.output=" + shared_path("logs/%x.out")};
}

std::string SlurmCluster::driver_output(const Submission& submission) {
  return read("logs/" + submission.name + ".out");
}

std::string SlurmCluster::submission_id(const Submission& submission) { return jobs(submission).at(0); }

std::vector<std::string> SlurmCluster::left_overs(const Submission& submission) {
  std::vector<std::string> found = ask({"squeue", "--noheader", "--name=" + submission.name});
  for (const std::string& step : ask({"squeue", "--noheader", "--steps"})) {
    if (mentions(step, "iskra")) found.push_back(step);
  }
  for (const std::string node : {"n1", "n2", "n3"}) {
    for (const std::string& name : names_in(path_on(node, "scratch")))
      found.push_back(path_on(node, "scratch/" + name));
  }
  return found;
}

std::string SlurmCluster::public_record(const Submission& submission) {
  std::string record;
  for (const std::string& job : jobs(submission)) {
    record += run_program({"scontrol", "--details", "show", "job", job}).output;
    record += run_program({"scontrol", "show", "step", job}).output;
    record += run_program({"scontrol", "write", "batch_script", job, "-"}).output;
  }
  return record;
}

ImpossibleRequest SlurmCluster::impossible_request() {
  return {{"--executor-memory=100g"}, "Requested node configuration is not available"};
}

std::vector<std::string> SlurmCluster::ask(const std::vector<std::string>& command) {
  slurm();
  const ProgramResult result = run_program(command);
  if (result.exit_code != 0) throw std::runtime_error(command.front() + " failed: " + result.errors);
  std::vector<std::string> lines;
  std::istringstream output(result.output);
  for (std::string line; std::getline(output, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> SlurmCluster::jobs(const Submission& submission) {
  return ask({"squeue", "--noheader", "--name=" + submission.name, "--format=%i", "--sort=i"});
}

std::string SlurmCluster::path_on(const std::string& node, const std::string& file) const {
  return top_ / ("nodes/" + node + "/" + file);
}

void SlurmCluster::revive(const std::string& node) {
  ask({"scontrol", "update", "NodeName=" + node, "State=RESUME"});
  REQUIRE(eventually([&] {
    return ask({"sinfo", "--noheader", "--partition=main", "--nodes=" + node, "--format=%T"}).at(0) == "idle";
  }));
}

SlurmCluster& slurm() {
  static SlurmCluster started;
  return started;
}

std::string wrap_command(const TemporaryDirectory& directory, const std::string& command,
                         const std::string& script) {
  std::filesystem::permissions(directory.write(command, "#!/bin/sh\nPATH=${PATH#*:}\n" + script + '\n'),
                               std::filesystem::perms::owner_all);
  return "PATH=" + directory.path() + ":" + std::getenv("PATH");
}

Cluster& cluster() { return slurm(); }

}  // namespace iskra::test
