#pragma once

#include "listener/event_batch.hpp"

#include <iskra/actors/actor.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

namespace iskra::scheduling {

class Journal;

/// Carries events to the feeds, and to an actor that calls the listeners on a loop that starts with the first
/// of them. Past `capacity`, the listeners' events are dropped and counted.
class ListenerBus final : public detail::EventBus {
 public:
  ListenerBus(Node& node, int capacity) : node_(node), capacity_(static_cast<std::size_t>(capacity)) {}

  bool has_listeners() const noexcept override {
    return has_deliverer() || has_journal_.load(std::memory_order_acquire);
  }
  void add(std::shared_ptr<Listener> listener);
  /// Empties `events`.
  void post(EventBatch& events) {
    if (!events.empty()) distribute(events);
  }
  void post(ListenerEvent::What what) override;
  std::shared_ptr<detail::EventFeed> open_feed(std::size_t limit_bytes) override;
  Future<void> flush() override;
  /// Discards undelivered events and lets the listeners go.
  void shut_down();

 private:
  class Deliverer;

  struct Backlog {
    std::atomic<std::size_t> queued{0};
    std::atomic<std::uint64_t> dropped{0};
  };

  bool has_deliverer() const noexcept { return has_deliverer_.load(std::memory_order_acquire); }
  void distribute(EventBatch& events);
  void send_to_listeners(const EventBatch& events);

  Node& node_;
  std::size_t capacity_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
  std::mutex starting_;
  std::shared_ptr<Loop> loop_;
  ActorRef<Deliverer> deliverer_;  // Set once, before has_deliverer_.
  std::atomic<bool> has_deliverer_{false};
  std::shared_ptr<Journal> journal_;  // Set once, before has_journal_.
  std::atomic<bool> has_journal_{false};
};

}  // namespace iskra::scheduling
