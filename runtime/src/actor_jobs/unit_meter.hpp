#pragma once

#include "actor_jobs/messages.hpp"

#include <iskra/rpc/hosting.hpp>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace iskra::actor_jobs {

/// Adds `restart` to the last ten, with its cause cut to a bounded length.
void remember_restart(std::vector<ActorRestart>& last, ActorRestart restart);

/// Counts what the actors of one unit do between samples. Any thread may call it.
class UnitMeter {
 public:
  /// One that is off counts messages from its first sample on.
  UnitMeter(bool is_on, Instant now) : sampled_at_(now) { inboxes_.is_on = is_on; }

  detail::InboxMeter& inboxes() { return inboxes_; }
  void restarted(std::string_view name, std::string cause);

  /// Fills in the messages and restarts of `unit`. Nothing if they tell no more than the last sample.
  std::optional<UnitSample> sample(UnitSample unit, Instant now);

 private:
  detail::InboxMeter inboxes_;

  std::mutex mutex_;
  std::int64_t restarts_ = 0;
  std::vector<ActorRestart> last_restarts_;
  Instant sampled_at_;
  UnitSample sampled_;
};

}  // namespace iskra::actor_jobs
