#include "actor_jobs/unit_meter.hpp"

#include <chrono>
#include <utility>

namespace iskra::actor_jobs {

void remember_restart(std::vector<ActorRestart>& last, ActorRestart restart) {
  constexpr std::size_t remembered = 10;
  constexpr std::size_t longest_cause = 500;
  if (restart.cause.size() > longest_cause) restart.cause = restart.cause.substr(0, longest_cause) + "...";
  if (last.size() == remembered) last.erase(last.begin());
  last.push_back(std::move(restart));
}

void UnitMeter::restarted(std::string_view name, std::string cause) {
  const std::lock_guard lock(mutex_);
  ++restarts_;
  remember_restart(last_restarts_, {.name = std::string(name), .cause = std::move(cause)});
}

std::optional<UnitSample> UnitMeter::sample(UnitSample unit, Instant now) {
  inboxes_.is_on = true;
  const std::lock_guard lock(mutex_);
  const std::chrono::duration<double> span = now - std::exchange(sampled_at_, now);
  unit.queued = inboxes_.queued;
  unit.handled = inboxes_.handled.exchange(0);
  if (span.count() > 0) unit.messages_per_second = static_cast<double>(unit.handled) / span.count();
  unit.restarts = std::exchange(restarts_, 0);
  unit.last_restarts = std::exchange(last_restarts_, {});

  const UnitSample before = std::exchange(sampled_, unit);
  const bool is_idle = unit.handled == 0 && unit.restarts == 0 && before.handled == 0;
  const bool stands_as_before = unit.actors == before.actors && unit.queued == before.queued &&
                                unit.is_restarting == before.is_restarting;
  if (is_idle && stands_as_before) return std::nullopt;
  return unit;
}

}  // namespace iskra::actor_jobs
