#pragma once

#include <iskra/config/conf.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/client.hpp"
#include "deploy/yarn/demand.hpp"
#include "deploy/yarn/yarn_allocator.hpp"

namespace iskra::detail::yarn {

/// The attempt that this process is the ApplicationMaster of. Throws if it is not in a container.
wire::AttemptId own_attempt();

/// One attempt's dealings with the ResourceManager, in the application's first container. Its reporter thread
/// sends the heartbeats and performs what the YarnAllocator decides.
class ApplicationMaster {
 public:
  struct Driver {
    std::string ui_url;
    std::string executor_launch_file;
    /// Both are called by the reporter, or by `start`.
    std::function<void(const News&)> hear;
    std::function<void(const Racks&)> learn_racks;
  };

  /// Reads the container's environment, and contacts nothing.
  explicit ApplicationMaster(Conf conf);

  /// Registers, and starts the reporter. Throws `limit` if the queue allows no container for an executor.
  void start(Driver driver);

  /// Any thread may call it, and it does not wait.
  void change_demand(const std::function<void(Demand&)>& change);

  /// Ends the reporter.
  void stop();

  /// Whether YARN would start another attempt if this one failed.
  bool may_be_retried() const;

  /// Stops, gives YARN the final status, at which it ends all other containers, and removes the staging
  /// directory. It needs no `start`. A failure is a warning.
  void finish(const DriverOutcome& outcome);

  /// The same for an application that fails with no word from its driver.
  void abandon(const std::string& cause) { unregister(wire::FAILED, cause); }

 private:
  void unregister(wire::FinalStatus status, const std::string& diagnostics);
  wire::RegisterReply register_attempt(const Patience& patience);
  void report(YarnAllocator& allocator, const std::stop_token& stop);
  void send_heartbeat(YarnAllocator& allocator, const wire::AllocateRequest& request,
                      const std::stop_token& stop);
  void refresh_racks(YarnAllocator& allocator, const std::stop_token& stop);
  std::string final_tracking_url() const;

  const Conf conf_;
  const HadoopCluster cluster_;
  const wire::AttemptId attempt_;
  ResourceManager scheduler_;
  Driver driver_;
  bool is_registered_ = false;
  Instant racks_expire_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Demand demand_;
  bool demand_is_new_ = false;

  std::optional<YarnAllocator> allocator_;
  std::jthread reporter_;
};

/// The exit code in the diagnostics of an application that has ended, as `finish` or YARN wrote it.
std::optional<int> exit_code_in(const std::string& diagnostics);

}  // namespace iskra::detail::yarn
