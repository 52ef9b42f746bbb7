#pragma once

#include <iskra/actor_jobs/actor_system.hpp>

#include <algorithm>
#include <optional>

namespace iskra::actor_jobs {

/// Never `automatic`. State is reset only where the spawner asked for restarts.
inline OnError error_policy(const detail::ActorSpec& spec) {
  const OnError chosen = spec.options.supervision.on_error;
  if (chosen != OnError::automatic) return chosen;
  return spec.saves_state ? OnError::restart : OnError::stop;
}

inline bool restarts_if_lost(const detail::ActorSpec& spec) {
  const OnError policy = error_policy(spec);
  return spec.options.supervision.restart_if_lost.value_or(policy == OnError::restart ||
                                                           (policy == OnError::resume && spec.saves_state));
}

class RestartBudget {
 public:
  void started(Instant now) { running_since_ = now; }

  /// The wait before the next start, or nothing if the budget is spent.
  std::optional<Duration> failed(const Supervision& supervision, Instant now) {
    if (running_since_ != never && now - running_since_ >= supervision.forgive_after) restarts_ = 0;
    running_since_ = never;
    if (restarts_ >= supervision.max_restarts) return std::nullopt;
    Duration wait = supervision.first_backoff;
    for (int doubling = std::min(restarts_++, 64); doubling > 0 && wait < supervision.longest_backoff;
         --doubling) {
      wait += std::min(wait, supervision.longest_backoff - wait);
    }
    return wait;
  }

  int restarts() const { return restarts_; }

 private:
  static constexpr Instant never = Instant::max();

  Instant running_since_ = never;
  int restarts_ = 0;
};

}  // namespace iskra::actor_jobs
