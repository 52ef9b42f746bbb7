#include "tasks/speculation.hpp"

#include <algorithm>
#include <chrono>

namespace iskra::scheduling {
namespace {

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void StragglerTest::task_succeeded(Duration duration, const TaskMetrics& metrics) {
  lower_.push(duration);
  upper_.push(lower_.top());
  lower_.pop();
  if (upper_.size() > lower_.size() + 1) {
    lower_.push(upper_.top());
    upper_.pop();
  }
  records_read_ += metrics.input_records + metrics.shuffle_records_read;
  run_time_ += metrics.run_time;
}

bool StragglerTest::is_straggler(Duration running_for, std::uint64_t records_read, int slots) const {
  const auto needed = static_cast<std::size_t>(settings_.quantile * static_cast<double>(tasks_));
  if (lower_.size() + upper_.size() < std::max<std::size_t>(needed, 1)) {
    // A set that fits one executor may have no finished task to compare with, if that executor is slow.
    return settings_.task_duration_threshold && tasks_ <= static_cast<std::size_t>(slots) &&
           running_for > *settings_.task_duration_threshold;
  }
  const double limit =
      std::max(settings_.multiplier * seconds(upper_.top()), seconds(settings_.min_task_runtime));
  return seconds(running_for) > limit &&
         (!settings_.efficiency_enabled || seconds(running_for) > settings_.long_run_task_factor * limit ||
          is_inefficient(running_for, records_read));
}

bool StragglerTest::is_inefficient(Duration running_for, std::uint64_t records_read) const {
  if (records_read_ == 0 || run_time_ <= Duration::zero()) return true;
  const double usual_rate = static_cast<double>(records_read_) / seconds(run_time_);
  return static_cast<double>(records_read) / seconds(running_for) <
         usual_rate * settings_.process_rate_multiplier;
}

}  // namespace iskra::scheduling
