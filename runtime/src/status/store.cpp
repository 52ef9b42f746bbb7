#include "status/store.hpp"

#include <utility>

#include "status/tracker.hpp"

namespace iskra::detail::status {

Retention Retention::from(const Conf& conf) {
  const auto count = [&conf](std::string_view key) { return static_cast<std::size_t>(conf.get_int(key)); };
  return {.jobs = count("spark.ui.retainedJobs"),
          .stages = count("spark.ui.retainedStages"),
          .tasks_per_stage = count("spark.ui.retainedTasks"),
          .tasks = count("spark.iskra.ui.retainedTasksInAll"),
          .dead_executors = count("spark.ui.retainedDeadExecutors"),
          .ended_actors = count("spark.iskra.ui.retainedActors")};
}

struct Store::Parts {
  explicit Parts(const Retention& retention) : tracker(retention) {}

  std::mutex mutex;
  Tracker tracker;
  std::shared_ptr<EventFeed> feed;
  const Node* clock = nullptr;
};

Store::Store(const Retention& retention) : parts_(std::make_unique<Parts>(retention)) {}

Store::Store(const Retention& retention, std::shared_ptr<EventFeed> feed, const Node& clock)
    : Store(retention) {
  parts_->feed = std::move(feed);
  parts_->clock = &clock;
}

Store::~Store() = default;

void Store::on_event(const ListenerEvent& event) {
  const std::lock_guard lock(parts_->mutex);
  parts_->tracker.on_event(event);
}

Store::Reading Store::read() {
  std::unique_lock lock(parts_->mutex);
  if (parts_->feed) {
    parts_->feed->deliver(parts_->tracker);
    parts_->tracker.set_clock(parts_->clock->now());
  }
  return {std::move(lock), parts_->tracker.state()};
}

}  // namespace iskra::detail::status
