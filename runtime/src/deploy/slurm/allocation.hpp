#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "deploy/slurm/job_record.hpp"
#include "deploy/slurm/staging.hpp"

namespace iskra::detail::slurm {

/// A Slurm job in which executors run. A thread of its own waits for the job, stages the application on its
/// nodes, and holds both until `release`. Should this process die, closed pipes and a signal do the same.
class Allocation {
 public:
  enum class Phase : std::uint8_t {
    waiting,
    held,
    refused,  ///< It never came to be held.
    lost,     ///< Slurm took it back, and another may be asked for.
    ended,    ///< Its time is up, or someone cancelled it.
  };

  struct Status {
    Phase phase = Phase::waiting;
    std::string job;
    std::string reason;  ///< Why it is not held.
    NodeShares nodes;
  };

  /// Either the id of a job that exists and is not ours to end, or the salloc command that asks for one.
  struct Source {
    std::string job;
    Words request;
  };

  /// `on_change` is called on other threads, with no lock held.
  Allocation(Source source, Staging& staging, std::function<void()> on_change);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  /// Releases it, and waits for that.
  ~Allocation();

  Status status() const;

  /// Asks Slurm about a job that is held, unless another thread has just done so. Blocks.
  Status refresh();

  void release() const { released_.ring(); }
  /// Whether destroying this would not wait.
  bool is_over() const { return is_over_; }

 private:
  void run(const Source& source);
  void await_grant(Tool& holder);
  JobRecord await_nodes();
  void hold(Tool& keeper);
  void give_back(Tool& holder) const;
  void update(const std::function<void(Status&)>& change);

  Staging& staging_;
  const std::function<void()> on_change_;
  Doorbell released_;
  std::atomic<bool> is_over_ = false;

  mutable std::mutex mutex_;
  Status status_;

  std::mutex refreshing_;
  Clock::time_point refreshed_;

  std::thread thread_;
};

}  // namespace iskra::detail::slurm
