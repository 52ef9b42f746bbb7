#pragma once

#include <iskra/deploy/startup.hpp>

#include <memory>

namespace iskra::detail {

/// Starts executors as children of this process: the same executable with the same arguments.
std::shared_ptr<ExecutorLauncher> make_local_cluster();

}  // namespace iskra::detail
