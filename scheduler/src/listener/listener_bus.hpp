#pragma once

#include <iskra/actors/actor.hpp>
#include <iskra/actors/node.hpp>
#include <iskra/scheduler/listener.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace iskra::scheduling {

/// Carries events to an actor that calls the listeners, on a loop that starts with the first listener.
/// Any thread may call it, and none waits for a listener: past `capacity`, events are dropped and counted.
class ListenerBus {
 public:
  ListenerBus(Node& node, int capacity) : node_(node), capacity_(static_cast<std::size_t>(capacity)) {}

  bool has_listeners() const noexcept { return has_listeners_.load(std::memory_order_acquire); }
  void add(std::shared_ptr<Listener> listener);
  /// Empties `events`.
  void post(std::vector<ListenerEvent>& events);
  Future<void> flush();
  /// Discards undelivered events and lets the listeners go.
  void shut_down();

 private:
  class Deliverer;

  struct Backlog {
    std::atomic<std::size_t> queued{0};
    std::atomic<std::uint64_t> dropped{0};
  };

  Node& node_;
  std::size_t capacity_;
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
  std::mutex starting_;
  std::shared_ptr<Loop> loop_;
  ActorRef<Deliverer> deliverer_;  // Set once, before has_listeners_.
  std::atomic<bool> has_listeners_{false};
};

}  // namespace iskra::scheduling
