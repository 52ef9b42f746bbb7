#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <memory>

#include "deploy/cluster_manager.hpp"

namespace iskra::detail {

/// The launcher of a master that spans machines. It lets the master's manager adjust `conf`, and adds the
/// defaults of a driver that other machines must reach.
std::shared_ptr<ExecutorLauncher> make_managed_launcher(Conf& conf);

/// The manager of the cluster that this process is a driver in, or null if it runs outside.
ClusterManager* hosting_manager();

/// Tells that manager, if there is one and it has not been told. Does not throw.
void end_hosted_driver(const DriverOutcome& outcome);

}  // namespace iskra::detail
