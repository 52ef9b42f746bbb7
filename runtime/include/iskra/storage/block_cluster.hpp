#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/scheduler/messages.hpp>

#include <string>

namespace iskra {

/// An executor's place in its application, for BlockManager::join.
struct BlockCluster {
  RpcEnv* env = nullptr;  ///< Must live until BlockManager::stop.
  std::string executor;
  RpcEndpointRef<DriverProtocol> driver;
  RpcEndpointRef<TrackerProtocol> tracker;
  /// What BlockManager::serve returned on the driver. Empty under a local master.
  Bytes driver_contact;
};

}  // namespace iskra
