#pragma once

#include <iskra/scheduler/map_status.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <string>

namespace iskra::scheduling {

/// A live executor, as the DAGScheduler knows it. The trackers point to it, so they forget it first.
struct BlockHolder {
  BlockManagerId id;
  /// A fetch from it failed in a task with this stamp. Output of tasks stamped no later is not trusted.
  Epoch failed_epoch = -1;
};

using BlockHolders = boost::unordered_flat_map<std::string, std::unique_ptr<BlockHolder>>;

}  // namespace iskra::scheduling
