#include "actors/timer_queue.hpp"

#include "actors/loop_core.hpp"

// Timers leave the queue under its lock but die outside it: what their functions captured may cancel others.

namespace iskra {
namespace detail {
namespace {

class Alarm final : public Envelope {
 public:
  explicit Alarm(std::shared_ptr<TimerState> timer) : timer_(std::move(timer)) {}

  void deliver(Actor& /*receiver*/) override {
    if (timer_->period == Duration::zero()) {
      // Moved out, so that what it captured does not live as long as the Timer does.
      if (timer_->pending.exchange(false)) std::exchange(timer_->function, nullptr)();
    } else if (timer_->pending.load()) {
      // Armed only now, so that a slow or paused owner has one alarm waiting and not a backlog.
      timer_->owner->loop().arm(timer_, timer_->period);
      timer_->function();
    }
  }

 private:
  std::shared_ptr<TimerState> timer_;
};

}  // namespace

bool TimerQueue::add(std::shared_ptr<TimerState> timer, Instant deadline) {
  const std::lock_guard lock(mutex_);
  if (closed_ || !timer->pending.load()) return false;
  const bool earliest = deadline < next_deadline();
  const TimerKey key = timer->key = {deadline, next_serial_++};
  timers_.emplace_hint(timers_.end(), key, std::move(timer));
  if (earliest) publish_deadline();
  return earliest;
}

void TimerQueue::remove(const TimerState& timer) {
  Timers::node_type removed;
  const std::lock_guard lock(mutex_);
  removed = timers_.extract(timer.key);
  publish_deadline();
}

void TimerQueue::remove_all_of(const LoopCore& loop) {
  Timers removed;
  const std::lock_guard lock(mutex_);
  for (auto next = timers_.begin(); next != timers_.end();) {
    const auto timer = next++;
    if (&timer->second->owner->loop() == &loop) removed.insert(timers_.extract(timer));
  }
  publish_deadline();
}

void TimerQueue::close() {
  Timers removed;
  const std::lock_guard lock(mutex_);
  closed_ = true;
  removed.swap(timers_);
  publish_deadline();
}

void TimerQueue::fire_due(Instant now) {
  while (next_deadline() <= now) {
    std::shared_ptr<TimerState> timer;
    {
      const std::lock_guard lock(mutex_);
      if (timers_.empty() || timers_.begin()->first.first > now) return;
      timer = std::move(timers_.begin()->second);
      timers_.erase(timers_.begin());
      publish_deadline();
    }
    timer->owner->enqueue(std::make_unique<Alarm>(timer));
  }
}

void TimerQueue::publish_deadline() noexcept {
  next_deadline_.store(timers_.empty() ? Instant::max() : timers_.begin()->first.first);
}

}  // namespace detail

Timer& Timer::operator=(Timer&& other) noexcept {
  Timer previous = std::move(other);
  state_.swap(previous.state_);
  return *this;
}

void Timer::cancel() noexcept {
  const auto state = std::move(state_);
  if (state && state->pending.exchange(false)) state->queue->remove(*state);
}

bool Timer::is_pending() const noexcept { return state_ && state_->pending.load(); }

}  // namespace iskra
