#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/base/brief_mutex.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace iskra::detail {

class Mailbox;

/// Waking an Inbox on another thread costs far more than a message does. So while threads flood many
/// endpoints of one loop, this holds the wakes back for up to a millisecond, and the loop then makes them
/// itself. Any thread may call it.
class FloodGate : public std::enable_shared_from_this<FloodGate> {
 public:
  /// A count that a race has left short does no harm, so it takes no atomic addition.
  void count_message() noexcept {
    messages_.store(messages_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  /// True if it will call `mailbox.release()` on the loop of `inbox`. Otherwise the caller wakes that.
  bool hold(Mailbox& mailbox, const AnyActorRef& inbox);

 private:
  void look_later(Loop& loop);
  void look(Loop& loop);

  std::atomic<std::uint32_t> messages_{0};

  BriefMutex mutex_;
  bool is_flooded_ = false;
  std::uint32_t wakes_ = 0;
  std::uint32_t messages_seen_ = 0;
  Instant since_{};  // When `wakes_` was zero, or in a flood when `held_` was last emptied.
  std::vector<std::shared_ptr<Mailbox>> held_;
};

}  // namespace iskra::detail
