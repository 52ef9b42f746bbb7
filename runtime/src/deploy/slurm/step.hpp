#pragma once

#include <iskra/config/conf.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "deploy/slurm/allocation.hpp"

namespace iskra::detail::slurm {

/// One executor, as a job step. A thread of its own passes on what it writes and finds out why it ends.
class Step {
 public:
  struct Ending {
    ExecutorLossReason reason;
    bool is_preempted = false;
  };

  /// `allocation` and `conf` outlive this. `on_change` is called on the step's thread, once it has ended.
  Step(Words command, std::string node, Allocation& allocation, const Conf& conf,
       std::function<void()> on_change);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  /// Kills the executor, and waits for that.
  ~Step();

  const std::string& node() const { return node_; }
  const Allocation& allocation() const { return allocation_; }

  void kill() const { killed_.ring(); }
  /// The executor was told to stop, so its end needs no explaining.
  void expect_end() { is_expected_to_end_ = true; }

  std::optional<Ending> ending() const;

 private:
  Ending run(const Words& command);
  Ending explain(int exit_code, const std::string& output, const std::string& from_slurm);

  const std::string node_;
  Allocation& allocation_;
  const Conf& conf_;
  Doorbell killed_;
  std::atomic<bool> is_expected_to_end_ = false;

  mutable std::mutex mutex_;
  std::optional<Ending> ending_;

  std::thread thread_;
};

}  // namespace iskra::detail::slurm
