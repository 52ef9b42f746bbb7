#include "listener/listener_bus.hpp"

#include <iskra/base/log.hpp>

#include <exception>
#include <utility>

namespace iskra::scheduling {

class ListenerBus::Deliverer : public Actor {
 public:
  explicit Deliverer(std::shared_ptr<Backlog> backlog) : backlog_(std::move(backlog)) {}

  void receive(std::shared_ptr<Listener> listener) { listeners_.push_back(std::move(listener)); }

  void receive(std::vector<ListenerEvent> events) {
    for (const ListenerEvent& event : events) deliver(event);
    backlog_->queued -= events.size();
  }

  void report_dropped(std::uint64_t count) {
    if (count == 0) return;
    if (!std::exchange(has_warned_, true)) {
      log_warning("listeners are too slow, so events are dropped; see ",
                  "spark.scheduler.listenerbus.eventqueue.capacity");
    }
    deliver({now(), event::EventsDropped{count}});
  }

 private:
  void deliver(const ListenerEvent& event) {
    for (const auto& listener : listeners_) {
      try {
        listener->on_event(event);
      } catch (...) {
        log_error("a listener threw: ", error_text(std::current_exception()));
      }
    }
  }

  std::shared_ptr<Backlog> backlog_;
  std::vector<std::shared_ptr<Listener>> listeners_;
  bool has_warned_ = false;
};

void ListenerBus::add(std::shared_ptr<Listener> listener) {
  const std::lock_guard lock(starting_);
  if (!loop_) {
    loop_ = node_.isolated_loop("listeners");
    deliverer_ = loop_->spawn<Deliverer>("ListenerBus", backlog_);
  }
  deliverer_.send(std::move(listener));
  has_listeners_.store(true, std::memory_order_release);
}

void ListenerBus::post(std::vector<ListenerEvent>& events) {
  if (events.empty()) return;
  if (backlog_->queued >= capacity_) {
    backlog_->dropped += events.size();
  } else {
    if (const std::uint64_t dropped = backlog_->dropped.exchange(0)) {
      deliverer_.post([dropped](Deliverer& deliverer) { deliverer.report_dropped(dropped); });
    }
    backlog_->queued += events.size();
    deliverer_.send(std::move(events));
  }
  events.clear();
}

Future<void> ListenerBus::flush() {
  if (!has_listeners()) return ready_future();
  return deliverer_.call(
      [dropped = backlog_->dropped.exchange(0)](Deliverer& deliverer) { deliverer.report_dropped(dropped); });
}

void ListenerBus::shut_down() {
  if (has_listeners()) loop_->shut_down();
}

}  // namespace iskra::scheduling
