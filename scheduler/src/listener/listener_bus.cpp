#include "listener/listener_bus.hpp"

#include "listener/journal.hpp"

#include <iskra/base/log.hpp>

#include <exception>
#include <utility>
#include <vector>

namespace iskra::scheduling {

class ListenerBus::Deliverer : public Actor, Listener {
 public:
  explicit Deliverer(std::shared_ptr<Backlog> backlog) : backlog_(std::move(backlog)) {}

  void receive(std::shared_ptr<Listener> listener) { listeners_.push_back(std::move(listener)); }

  void receive(const EventBatch& events) {
    events.deliver(*this);
    backlog_->queued -= events.size();
  }

  void report_dropped(std::uint64_t count) {
    if (count == 0) return;
    if (!std::exchange(has_warned_, true)) {
      log_warning("listeners are too slow, so events are dropped; see ",
                  "spark.scheduler.listenerbus.eventqueue.capacity");
    }
    on_event({now(), event::EventsDropped{count}});
  }

 private:
  void on_event(const ListenerEvent& event) override {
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
  has_deliverer_.store(true, std::memory_order_release);
}

std::shared_ptr<detail::EventFeed> ListenerBus::open_feed(std::size_t limit_bytes) {
  const std::lock_guard lock(starting_);
  if (!journal_) journal_ = std::make_shared<Journal>();
  has_journal_.store(true, std::memory_order_release);
  return journal_->open_feed(limit_bytes);
}

void ListenerBus::post(ListenerEvent::What what) {
  if (!has_listeners()) return;
  EventBatch events;
  std::visit([&](auto& each) { events.add(node_.now(), std::move(each)); }, what);
  distribute(events);
}

void ListenerBus::distribute(EventBatch& events) {
  if (has_journal_.load(std::memory_order_acquire)) journal_->append(events);
  if (has_deliverer()) send_to_listeners(events);
  events.clear();
}

void ListenerBus::send_to_listeners(const EventBatch& events) {
  if (backlog_->queued >= capacity_) {
    backlog_->dropped += events.size();
  } else {
    if (const std::uint64_t dropped = backlog_->dropped.exchange(0)) {
      deliverer_.post([dropped](Deliverer& deliverer) { deliverer.report_dropped(dropped); });
    }
    backlog_->queued += events.size();
    deliverer_.send(events);
  }
}

Future<void> ListenerBus::flush() {
  if (!has_deliverer()) return ready_future();
  return deliverer_.call(
      [dropped = backlog_->dropped.exchange(0)](Deliverer& deliverer) { deliverer.report_dropped(dropped); });
}

void ListenerBus::shut_down() {
  if (has_deliverer()) loop_->shut_down();
}

}  // namespace iskra::scheduling
