#pragma once

#include <iskra/deploy/launcher.hpp>

#include <map>
#include <string>
#include <vector>

namespace iskra::detail {

/// Shares the `pending` requests out among the hosts that tasks prefer, so that with the executors that are
/// `running` on each host, it has executors in proportion to its tasks. An executor runs `slots` at once.
ExecutorPlacement place_requests(const ExecutorDemand& demand, const std::vector<std::string>& pending,
                                 const std::map<std::string, int>& running, int slots);

}  // namespace iskra::detail
