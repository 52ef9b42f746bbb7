#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/client.hpp"
#include "deploy/yarn/demand.hpp"

namespace iskra::detail::yarn {

/// The driver's side in both modes: turns the allocator's calls into a Demand, and News into its events.
/// Thread-safe.
class YarnLauncher : public ExecutorLauncher {
 public:
  void launch(const std::string& executor) final;
  void kill(const std::string& executor) final;
  void place(const ExecutorPlacement& placement) final;
  std::string rack_of(const std::string& host) final;

  void hear(const News& news);
  void learn_racks(const Racks& racks);

 protected:
  /// First in `start`.
  void attach(const LauncherContext& context);

  /// Before an ApplicationMaster first sees the demand.
  void note_master();

  /// Has the executors ended, and waits some seconds at most for that.
  void drain();

  void tell_all_waiting(const std::string& reason);
  /// YARN has taken back every container, as it does when an attempt ends.
  void lose_started_executors(const std::string& reason);

  /// Must not wait.
  virtual void change_demand(const std::function<void(Demand&)>& change) = 0;

 private:
  void tell_of_completion(const News& news);
  std::vector<std::string> executors(bool started);
  void forget(const std::string& executor);

  Conf conf_;
  std::shared_ptr<LauncherEvents> events_;

  std::mutex mutex_;
  std::condition_variable ended_;
  std::map<std::string, bool> has_started_;  ///< For each executor that has not ended.
  bool has_master_ = false;
  bool has_failed_ = false;
  Racks racks_;
};

}  // namespace iskra::detail::yarn
