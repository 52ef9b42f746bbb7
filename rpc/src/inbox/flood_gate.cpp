#include "inbox/flood_gate.hpp"

#include "inbox/mailbox.hpp"

#include <iskra/actors/loop.hpp>

#include <mutex>
#include <utility>

namespace iskra::detail {
namespace {

// A flood begins with this many wakes within `longest_hold`.
constexpr std::uint32_t flood_wakes = 512;
constexpr Duration longest_hold = std::chrono::milliseconds(1);

// It ends with fewer messages than this between two looks: its senders may be waiting for their effect.
constexpr std::uint32_t flood_messages = 32;
constexpr Duration look_interval = std::chrono::microseconds(50);

}  // namespace

bool FloodGate::hold(Mailbox& mailbox, const AnyActorRef& inbox) {
  const std::lock_guard lock(mutex_);
  if (!is_flooded_) {
    if (++wakes_ < flood_wakes) return false;
    wakes_ = 0;
    const Instant now = inbox.loop().now();
    if (now - std::exchange(since_, now) > longest_hold) return false;
    messages_seen_ = messages_.load(std::memory_order_relaxed);
    look_later(inbox.loop());
    is_flooded_ = true;
  }
  held_.push_back(mailbox.shared_from_this());
  return true;
}

void FloodGate::look_later(Loop& loop) {
  loop.after(look_interval, [self = shared_from_this(), &loop] { self->look(loop); }).detach();
}

void FloodGate::look(Loop& loop) {
  const Instant now = loop.now();
  std::vector<std::shared_ptr<Mailbox>> due;
  std::unique_lock lock(mutex_);
  const std::uint32_t messages = messages_.load(std::memory_order_relaxed);
  const bool goes_on = is_flooded_ = messages - std::exchange(messages_seen_, messages) >= flood_messages;
  if (!goes_on || now - since_ >= longest_hold) {
    due.swap(held_);
    since_ = now;
  }
  lock.unlock();
  for (const auto& mailbox : due) mailbox->release();
  if (goes_on) look_later(loop);
}

}  // namespace iskra::detail
