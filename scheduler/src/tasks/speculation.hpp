#pragma once

#include <iskra/scheduler/settings.hpp>
#include <iskra/scheduler/task.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

namespace iskra::scheduling {

/// Judges from a set's finished tasks which of its running ones are stragglers.
class StragglerTest {
 public:
  StragglerTest(const SpeculationSettings& settings, std::size_t tasks)
      : settings_(settings), tasks_(tasks) {}

  void task_succeeded(Duration duration, const TaskMetrics& metrics);

  /// `slots` is how many tasks its executor can run at once.
  bool is_straggler(Duration running_for, std::uint64_t records_read, int slots) const;

 private:
  bool is_inefficient(Duration running_for, std::uint64_t records_read) const;

  const SpeculationSettings& settings_;
  std::size_t tasks_;
  // The two halves of the durations; the median is the top of the upper one.
  std::priority_queue<Duration> lower_;
  std::priority_queue<Duration, std::vector<Duration>, std::greater<>> upper_;
  std::uint64_t records_read_ = 0;
  Duration run_time_{};
};

}  // namespace iskra::scheduling
