#pragma once

#include "listener/event_batch.hpp"

#include <optional>
#include <string>

namespace iskra::scheduling {

/// The listener events that handling one message gives rise to.
struct EventBuffer {
  /// Builds the event only if someone listens.
  template <class Make>
  void post(const Make& make) {
    if (listening) events.add(now, make());
  }

  /// Also logs it.
  void recovery(RecoveryPath path, std::optional<StageId> stage, const std::string& executor,
                std::string detail);

  bool listening = false;
  Instant now;
  EventBatch events;
};

}  // namespace iskra::scheduling
