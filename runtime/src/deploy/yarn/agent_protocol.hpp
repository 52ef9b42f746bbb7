#pragma once

#include <iskra/rpc/messages.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/demand.hpp"

// In client mode the ExecutorLauncher, which listens on no port, keeps asking the driver.
namespace iskra::detail::yarn {

inline constexpr const char* scheduler_endpoint_name = "YarnScheduler";

struct ClusterManagerRegistered {
  std::string ui_url;
  std::string executor_launch_file;
};

struct RegisterClusterManager {
  using Reply = ClusterManagerRegistered;
  int attempt = 0;
};

struct DemandUpdate {
  std::uint64_t version = 0;
  std::optional<Demand> demand;          ///< If the version is another.
  std::optional<DriverOutcome> outcome;  ///< Once the application should end.
};

/// Repeating one does no harm.
struct RetrieveDemand {
  using Reply = DemandUpdate;
  int attempt = 0;
  std::uint64_t known_version = 0;
  std::vector<News> news;
};

struct SchedulerProtocol {
  using Messages = iskra::Messages<RegisterClusterManager, RetrieveDemand>;
};

}  // namespace iskra::detail::yarn
