#pragma once

#include <iskra/config/conf.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/agent_protocol.hpp"
#include "deploy/yarn/yarn_launcher.hpp"

namespace iskra::detail::yarn {

/// A driver outside the cluster: it submits an ExecutorLauncher, answers it, and watches the application.
class ClientModeLauncher final : public YarnLauncher,
                                 public std::enable_shared_from_this<ClientModeLauncher> {
 public:
  ClientModeLauncher(Conf conf, wire::ApplicationId application, Shipment& shipment);

  void start(const LauncherContext& context) override;
  void stop() override;

  /// Ends the application, and removes its staging directory. A failure is a warning.
  void finish(const DriverOutcome& outcome);

  ClusterManagerRegistered answer(const RegisterClusterManager& message);
  DemandUpdate answer(const RetrieveDemand& message);

 private:
  void change_demand(const std::function<void(Demand&)>& change) override;
  void watch(const std::stop_token& stop);

  const Conf submitted_conf_;
  const wire::ApplicationId application_;
  Shipment& shipment_;
  ClusterManagerRegistered welcome_;
  bool is_submitted_ = false;

  std::mutex demand_mutex_;
  Demand demand_;
  std::uint64_t version_ = 1;
  int attempt_ = 0;  ///< The latest that has registered.
  std::optional<DriverOutcome> outcome_;

  std::jthread watcher_;
};

/// The ApplicationMaster of client mode, which only allocates. Returns its exit code.
int run_executor_launcher(const Conf& conf, const AgentContext& context);

}  // namespace iskra::detail::yarn
