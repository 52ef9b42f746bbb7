#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/deploy/startup.hpp>

#include <deque>
#include <map>
#include <memory>
#include <string>

namespace iskra::detail {

/// Keeps the wanted number of executors running, until too many have died in a short time.
class Allocator final : public Actor {
 public:
  struct ExecutorRegistered {
    std::string executor;
  };
  struct ReplaceExecutor {
    std::string executor;
  };

  /// The scheduler must outlive it.
  Allocator(std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler, const Conf& conf,
            RpcAddress driver);

  void receive(const ExecutorRegistered& message);
  void receive(const ReplaceExecutor& message);

 private:
  struct Running {
    Timer registration_deadline;
    bool is_overdue = false;
  };

  void on_start() override;
  void on_error(std::exception_ptr error) override;
  void launch();
  void on_exit(const std::string& executor, ExecutorLossReason reason);

  const std::shared_ptr<ExecutorLauncher> launcher_;
  Scheduler& scheduler_;
  const Conf conf_;
  const RpcAddress driver_;
  int next_id_ = 0;
  std::map<std::string, Running> running_;
  std::deque<Instant> recent_deaths_;
  bool has_given_up_ = false;
};

}  // namespace iskra::detail
