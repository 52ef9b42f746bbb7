#pragma once

#include "tasks/executor_table.hpp"

#include <iskra/scheduler/settings.hpp>

#include <cstdint>
#include <optional>

namespace iskra::scheduling {

/// How many executors the application should have: more, at a growing pace, while work waits, and never more
/// than it could use.
class ExecutorTarget {
 public:
  struct Load {
    int needed = 0;   ///< The executors that would run all work at once.
    int present = 0;  ///< Those that have registered.
    bool has_backlog = false;
  };

  ExecutorTarget(const DynamicAllocationSettings& settings, Instant now)
      : settings_(settings), target_(settings.initial_executors), kept_until_(now + settings.idle_timeout) {}

  int value() const { return target_; }

  /// The initial executors are kept for the first job, or for the idle timeout.
  void work_arrived() { kept_until_ = {}; }
  void update(const Load& load, Instant now);

 private:
  const DynamicAllocationSettings& settings_;
  int target_;
  std::int64_t step_ = 1;
  Instant kept_until_;
  std::optional<Instant> next_growth_;
};

/// Whether the executor has been idle for longer than what it holds is worth. `without_jobs` is how long no
/// job has run, since a running job may read any shuffle.
bool has_idled_out(const Executor& executor, const DynamicAllocationSettings& settings, Instant now,
                   Duration without_jobs);

}  // namespace iskra::scheduling
