#pragma once

#include <iskra/deploy/startup.hpp>

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sim/cluster.hpp"

namespace iskra::detail {

/// A driver and its executors on a simulated cluster. It stands in for the cluster manager.
class SimulatedApplication final : public ExecutorLauncher {
 public:
  explicit SimulatedApplication(Cluster& cluster) : cluster_(cluster) {}

  /// Starts it if need be. Throws `stopped` once it has ended.
  std::shared_ptr<RunningDriver> driver();
  void start_job(UniqueFunction<void(const std::shared_ptr<Driver>&)> job);
  void stop_driver();

  /// Waits for the scheduler's answer.
  std::vector<std::string> left_overs();

  /// These lift `replace_executors = false`: for one executor that has died, or for all that have.
  void replace(const std::string& node);
  void replace_all();

  void start(const LauncherContext& context) override;
  void launch(const std::string& id) override;
  void kill(const std::string& id) override;
  void stop() override;

 private:
  Conf driver_conf() const;
  void start_driver();
  void start_allowed();
  void start_process(const std::string& id);
  std::string serve(Member& member, ExecutorLaunch launch, Platform platform);
  int least_used_host();

  Cluster& cluster_;
  std::weak_ptr<RunningDriver> driver_;
  Promise<void> stop_requested_;
  Future<void> driver_ended_;
  std::set<std::string> replaced_;
  std::size_t started_ = 0;
  std::deque<std::string> withheld_;
  ExecutorLaunch launch_;  ///< Without the id.
  std::shared_ptr<LauncherEvents> events_;
  std::vector<SharedFuture<void>> executors_ended_;
};

}  // namespace iskra::detail
