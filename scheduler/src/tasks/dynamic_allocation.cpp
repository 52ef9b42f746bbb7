#include "tasks/dynamic_allocation.hpp"

#include <algorithm>

namespace iskra::scheduling {

void ExecutorTarget::update(const Load& load, Instant now) {
  if (!load.has_backlog) {
    next_growth_.reset();
    step_ = 1;
  } else if (!next_growth_) {
    next_growth_ = now + settings_.backlog_timeout;
  }
  if (now < kept_until_) return;

  const int ceiling = std::clamp(load.needed, settings_.min_executors, settings_.max_executors);
  if (ceiling < target_) {
    target_ = ceiling;
    step_ = 1;
  } else if (next_growth_ && *next_growth_ <= now) {
    next_growth_ = now + settings_.sustained_backlog_timeout;
    const std::int64_t grown = std::min<std::int64_t>(std::max(target_, load.present) + step_, ceiling);
    step_ = grown - target_ == step_ ? 2 * step_ : 1;
    target_ = static_cast<int>(grown);
  }
}

bool has_idled_out(const Executor& executor, const DynamicAllocationSettings& settings, Instant now,
                   Duration without_jobs) {
  if (executor.state != Executor::State::ready || !executor.tasks.empty() || executor.hosts_actors)
    return false;
  const Duration idle = now - executor.idle_since;
  const auto is_over = [](Duration time, const std::optional<Duration>& limit) {
    return limit && time > *limit;
  };
  return idle >= settings.idle_timeout &&
         (executor.cached_partitions.empty() || is_over(idle, settings.cached_idle_timeout)) &&
         (executor.shuffles.empty() || is_over(std::min(idle, without_jobs), settings.shuffle_timeout));
}

}  // namespace iskra::scheduling
