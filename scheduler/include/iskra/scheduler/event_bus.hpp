#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/scheduler/listener.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace iskra::detail {

/// A queue of its own for one reader, who fetches events when it suits. They wait in a packed form, some 100
/// bytes for a task. Any thread may call it, but only one at a time `deliver`.
class EventFeed {
 public:
  virtual ~EventFeed() = default;

  /// Ready once an event waits, or `wake` has been called. A new call breaks the last call's future.
  virtual Future<void> arrival() = 0;
  virtual void wake() = 0;

  virtual std::size_t waiting_bytes() const = 0;

  /// Calls `listener`, on this thread, for the events that were waiting at the call.
  virtual void deliver(Listener& listener) = 0;
};

/// The listener bus, as the parts of a driver outside the scheduler see it. Any thread may call it, and none
/// waits for a listener.
class EventBus {
 public:
  /// Whether an event is worth building.
  virtual bool has_listeners() const noexcept = 0;

  /// Stamps the event with the time.
  virtual void post(ListenerEvent::What what) = 0;

  /// A feed of all later events. While `limit_bytes` wait in it the events of tasks and blocks are dropped,
  /// and from twice that all. EventsDropped marks the gap.
  virtual std::shared_ptr<EventFeed> open_feed(std::size_t limit_bytes) = 0;

  /// Ready once the users' listeners have heard what was posted before the call.
  virtual Future<void> flush() = 0;

 protected:
  ~EventBus() = default;
};

}  // namespace iskra::detail
