#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/slurm/tool.hpp"

namespace iskra::detail::slurm {

// What iskra-submit tells a driver in a batch job.

/// The stem of the application's directories on the nodes.
inline constexpr const char* stem_key = "spark.iskra.internal.slurm.stem";
/// Whether the batch job has room for the executors, beside the driver.
inline constexpr const char* holds_executors_key = "spark.iskra.internal.slurm.holdsExecutors";

struct JobShape {
  int processes = 1;
  ProcessResources each;
  /// Whether it is the one job for all the executors, to which alone a user's count of nodes can apply.
  bool is_whole = true;
  Words excluded_nodes;
};

/// `sbatch` or `salloc` with its options. Throws ErrorKind::invalid_argument for a user's option that
/// cannot work.
Words job_command(const std::string& tool, const Conf& conf, const JobShape& shape);

/// `srun` with the options for a step of one task on each of `nodes`, which never waits for resources.
Words step_command(const std::string& job, const std::string& name, const Words& nodes);

/// The user's options for an executor's step.
Words step_options(const Conf& conf);

}  // namespace iskra::detail::slurm
