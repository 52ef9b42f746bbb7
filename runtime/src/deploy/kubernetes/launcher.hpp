#pragma once

#include <iskra/deploy/launcher.hpp>

#include <memory>

#include "deploy/cluster_manager.hpp"
#include "deploy/kubernetes/api.hpp"

namespace iskra::detail::kubernetes {

/// Runs each executor in a Pod. `shipment` must outlive it.
std::shared_ptr<ExecutorLauncher> make_pod_launcher(Api api, Shipment& shipment);

}  // namespace iskra::detail::kubernetes
