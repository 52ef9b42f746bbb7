#pragma once

#include <iskra/deploy/launcher.hpp>

#include <memory>
#include <string>

#include "deploy/slurm/node_scripts.hpp"

namespace iskra::detail::slurm {

/// The job that the driver runs in, if executors are to run there too.
struct SurroundingJob {
  std::string id;           ///< Empty if there is none.
  std::string driver_node;  ///< Where the driver takes an executor's place. Empty if it takes none.
  bool is_all = false;      ///< The user made it, so no other is asked for.
};

std::shared_ptr<ExecutorLauncher> make_step_launcher(Shipment& application, NodeLayout layout,
                                                     SurroundingJob job);

}  // namespace iskra::detail::slurm
