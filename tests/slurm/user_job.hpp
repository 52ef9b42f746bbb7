#pragma once

#include <string>
#include <vector>

#include "slurm/slurm_cluster.hpp"
#include "support/program.hpp"

namespace iskra::test {

/// A job that the user has made. While it exists, applications are submitted from inside it.
class UserJob {
 public:
  explicit UserJob(std::vector<std::string> options) {
    options.insert(options.begin(), {"salloc", "--no-shell", "--job-name=users"});
    SlurmCluster::ask(options);
    id_ =
        SlurmCluster::ask({"squeue", "--noheader", "--name=users", "--states=running", "--format=%i"}).at(0);
    // As a batch script has them. All but the first must not shape Iskra's own steps.
    slurm().variables = {"SLURM_JOB_ID=" + id_, "SLURM_NTASKS=3", "SLURM_NNODES=3", "SLURM_MEM_PER_CPU=1024"};
  }
  UserJob(const UserJob&) = delete;
  UserJob& operator=(const UserJob&) = delete;

  ~UserJob() {
    slurm().variables.clear();
    run_program({"scancel", id_});
    eventually([] { return run_program({"squeue", "--noheader", "--name=users"}).output.empty(); });
  }

  const std::string& id() const { return id_; }

 private:
  std::string id_;
};

}  // namespace iskra::test
