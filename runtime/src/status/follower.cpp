#include "status/follower.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <utility>

namespace iskra::detail::status {

class Follower::Alarm {
 public:
  /// False once it has rung. A future remembers each wait that timed out, so each nap has its own.
  bool nap(Duration period) {
    std::unique_lock lock(mutex_);
    if (has_rung_) return false;
    const Future<void> rung = bell_.emplace().future();
    lock.unlock();
    return !rung.wait_for(period, "the next look at the events");
  }

  void ring() {
    const std::lock_guard lock(mutex_);
    has_rung_ = true;
    if (bell_) bell_->set_value();
  }

 private:
  std::mutex mutex_;
  bool has_rung_ = false;
  std::optional<Promise<void>> bell_;
};

Follower::Follower(Node& node, const std::string& name, std::shared_ptr<EventFeed> feed, Duration period,
                   std::function<bool()> tick)
    : feed_(std::move(feed)), alarm_(std::make_shared<Alarm>()) {
  ended_ = node.start_thread(name, [feed = feed_, alarm = alarm_, name, period, tick = std::move(tick)] {
    try {
      for (bool is_busy = false;; is_busy = tick()) {
        // An endless wait would be reported as a long one.
        while (!is_busy) is_busy = feed->arrival().wait_for(std::chrono::seconds(5), "an event");
        if (!alarm->nap(period)) return;
      }
    } catch (const std::exception& error) {
      log_error("the thread ", name, " has failed: ", error.what());
    }
  });
}

Follower::~Follower() {
  alarm_->ring();
  feed_->wake();
  ended_.wait_quietly(std::nullopt, "the last events to be taken in");
}

std::unique_ptr<Follower> drain_in_lulls(Node& node, const std::string& name,
                                         const std::shared_ptr<EventFeed>& feed, std::size_t backlog_bytes,
                                         std::function<void()> drain) {
  constexpr auto period = std::chrono::milliseconds(50);
  constexpr int most_ticks = 20;
  const std::size_t most_bytes = std::min<std::size_t>(8 << 20, backlog_bytes / 8);
  auto tick = [feed, most_bytes, drain = std::move(drain), seen = std::size_t{0}, ticks = 0]() mutable {
    const std::size_t waiting = feed->waiting_bytes();
    if (std::exchange(seen, waiting) != waiting && waiting < most_bytes && ++ticks < most_ticks) return true;
    do {
      drain();
    } while (feed->waiting_bytes() >= most_bytes);
    seen = 0;
    ticks = 0;
    return false;
  };
  return std::make_unique<Follower>(node, name, feed, period, std::move(tick));
}

}  // namespace iskra::detail::status
