#include "actors/timer_queue.hpp"

#include "actors/loop_core.hpp"

#include <boost/container/static_vector.hpp>

#include <utility>
#include <vector>

// Timers leave the queue under its lock but die outside it: what their functions captured may cancel others.

namespace iskra {
namespace detail {
namespace {

/// Due timers of one owner.
using DueTimers = boost::container::static_vector<std::shared_ptr<TimerState>, TimerQueue::largest_batch>;

void ring(const std::shared_ptr<TimerState>& timer, Actor& owner) {
  if (timer->period == Duration::zero()) {
    if (!timer->pending.exchange(false)) return;
    // Moved out, so that what it captured does not live as long as the Timer does.
    UniqueFunction<void()> function = std::move(timer->function);
    const TimerGuard guard = timer->guard;
    guard.run != nullptr ? guard.run(owner, std::move(function), guard.tag) : function();
  } else if (timer->pending.load()) {
    // Armed only now, so that a slow or paused owner has one alarm waiting and not a backlog.
    timer->owner->loop().arm(timer, timer->period);
    timer->function();
  }
}

class Alarm final : public Envelope {
 public:
  explicit Alarm(DueTimers timers) : timers_(std::move(timers)) {}

  void deliver(Actor& receiver) override {
    for (const std::shared_ptr<TimerState>& timer : timers_) {
      if (!timer->owner->run_handler([&] { ring(timer, receiver); })) return;
    }
  }

 private:
  DueTimers timers_;
};

}  // namespace

bool TimerQueue::add(std::shared_ptr<TimerState> timer, Instant deadline) {
  const std::lock_guard lock(mutex_);
  if (closed_ || !timer->pending.load()) return false;
  const bool earliest = deadline < next_deadline();
  TimerState& state = *timer;
  state.deadline = deadline;
  state.queued = std::move(timer);
  if (timers_.empty() || timers_.rbegin()->deadline <= deadline) {
    timers_.push_back(state);
  } else {
    timers_.insert(state);
  }
  if (earliest) publish_deadline();
  return earliest;
}

std::shared_ptr<TimerState> TimerQueue::take(TimerState& timer) noexcept {
  const auto place = timers_.iterator_to(timer);
  const bool was_first = place == timers_.begin();
  timers_.erase(place);
  if (was_first) publish_deadline();
  return std::move(timer.queued);
}

void TimerQueue::remove(TimerState& timer) {
  std::shared_ptr<TimerState> removed;
  const std::lock_guard lock(mutex_);
  if (timer.queued) removed = take(timer);
}

void TimerQueue::discard(const LoopCore* loop) {
  std::vector<std::shared_ptr<TimerState>> removed;
  const std::lock_guard lock(mutex_);
  if (loop == nullptr) closed_ = true;
  for (auto next = timers_.begin(); next != timers_.end();) {
    TimerState& timer = *next++;
    if (loop == nullptr || &timer.owner->loop() == loop) removed.push_back(take(timer));
  }
}

void TimerQueue::fire_next(Instant now, std::size_t batch) {
  DueTimers due;
  {
    const std::lock_guard lock(mutex_);
    while (due.size() < batch && !timers_.empty()) {
      TimerState& timer = *timers_.begin();
      if (timer.deadline > now || (!due.empty() && timer.owner != due.front()->owner)) break;
      timers_.erase(timers_.begin());
      due.push_back(std::move(timer.queued));
    }
    publish_deadline();
  }
  if (due.empty()) return;
  const CellRef owner = due.front()->owner->share();
  owner->enqueue(std::make_unique<Alarm>(std::move(due)));
}

void TimerQueue::publish_deadline() noexcept {
  next_deadline_.store(timers_.empty() ? Instant::max() : timers_.begin()->deadline);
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
