#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iskra {
class Scheduler;
}

namespace iskra::detail {

/// Keeps the wanted number of executors running, until too many have died or the cluster grants none.
class Allocator final : public Actor {
 public:
  /// The scheduler must outlive it.
  Allocator(std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler, const Conf& conf);

  // From the scheduler.
  void set_demand(ExecutorDemand demand);
  void registered(const std::string& executor);
  void replace(const std::string& executor);
  void release(const std::string& executor);

  // From the launcher, as in LauncherEvents.
  void waiting(const std::string& executor, std::string reason);
  void started(const std::string& executor, const ExecutorSite& site);
  void exited(const std::string& executor, ExecutorLossReason reason, bool is_failure);
  void give_up(const std::string& cause);

 private:
  struct Request {
    enum class State : std::uint8_t { pending, starting, running, unwanted };

    State state = State::pending;
    ExecutorSite site;
    std::string why_pending;
    Timer deadline;  ///< To register, or for an unwanted one to exit.
    bool is_overdue = false;
  };

  void on_start() override;
  void on_error(std::exception_ptr error) override;

  void set_state(const std::string& executor, Request& request, Request::State state);
  void adjust();
  void update_placement();
  bool has_executors() const;
  void watch_waiting();
  void check_waiting();
  void count_failure(const std::string& executor, const ExecutorLossReason& reason, bool had_registered);

  const std::shared_ptr<ExecutorLauncher> launcher_;
  Scheduler& scheduler_;
  const Conf conf_;
  const bool launches_;  ///< False if people start the executors.
  const Duration patience_;

  ExecutorDemand demand_;
  ExecutorPlacement placement_;
  int next_id_ = 0;
  std::map<std::string, Request> requests_;
  std::vector<std::string> pending_;  ///< Oldest first.
  int granted_ = 0;                   ///< Starting or running.
  std::set<std::string> joined_;      ///< Those that were started by hand.

  Timer waiting_check_;
  std::optional<Instant> waiting_since_;
  std::optional<Instant> without_executors_since_;
  Duration next_notice_{};

  std::deque<Instant> recent_deaths_;
  int failed_starts_ = 0;  ///< In a row.
  bool has_given_up_ = false;
};

/// The allocator's address, which can be used before it exists and after it has stopped. Thread-safe.
class AllocatorLink final : public LauncherEvents {
 public:
  /// Spawns the allocator, and passes on what has come so far.
  void open(Loop& loop, std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler, const Conf& conf);
  /// Returns when the allocator has stopped.
  void close();

  /// Sets the services through which the scheduler reaches the allocator.
  void serve(SchedulerServices& services, bool wants_demand);

  void waiting(const std::string& executor, std::string reason) override;
  void started(const std::string& executor, ExecutorSite site) override;
  void exited(const std::string& executor, ExecutorLossReason reason) override;
  void preempted(const std::string& executor, std::string reason) override;
  void failed(std::string cause) override;

 private:
  void post(std::function<void(Allocator&)> news);
  Properties take_logs(const std::string& executor);

  std::mutex mutex_;
  ActorRef<Allocator> allocator_;
  bool is_closed_ = false;
  std::vector<std::function<void(Allocator&)>> early_;
  std::map<std::string, Properties> logs_;
};

}  // namespace iskra::detail
