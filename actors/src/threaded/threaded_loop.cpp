#include "threaded/threaded_loop.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <condition_variable>
#include <iterator>

#include "actors/thread_state.hpp"
#include "threaded/stand_in.hpp"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;

/// How many messages a cell handles before the others have a turn.
constexpr std::size_t turn_length = 64;

/// After this many turns a stand-in goes back to its own work.
constexpr int turns_of_stand_in = 16;

/// A busy loop looks at its sockets this often. Each look is a system call.
constexpr Duration poll_interval = 50us;

/// Where a loop without I/O sleeps.
class PlainSleep final : public Poller {
 public:
  bool poll() override { return false; }

  void wait(std::optional<Duration> timeout) override {
    std::unique_lock lock(mutex_);
    const auto is_woken = [this] { return woken_; };
    if (timeout) {
      changed_.wait_for(lock, *timeout, is_woken);
    } else {
      changed_.wait(lock, is_woken);
    }
    woken_ = false;
  }

  void wake() override {
    {
      const std::lock_guard lock(mutex_);
      woken_ = true;
    }
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

}  // namespace

ThreadedLoop::ThreadedLoop(std::string name, std::uint64_t seed)
    : LoopCore(std::move(name), seed, std::make_shared<TimerQueue>()),
      poller_(std::make_shared<PlainSleep>()) {
  open();
}

std::shared_ptr<ThreadedLoop> ThreadedLoop::start(std::string name, std::uint64_t seed) {
  auto loop = std::make_shared<ThreadedLoop>(std::move(name), seed);
  try {
    loop->thread_.emplace(loop->name(), [loop] { loop->run(); });
  } catch (...) {
    loop->stop_requested_ = true;
    loop->finish();
    throw;
  }
  return loop;
}

void ThreadedLoop::schedule(ActorCell& cell) {
  if (thread_state.loop == this) {
    ready_.push_back(cell.share());
    return;
  }
  std::unique_lock lock(mutex_);
  if (stop_requested_) return;
  arrived_.push_back(cell.share());
  if (!is_resting_.load() || !StandIn::take_on(*this)) announce(std::move(lock));
}

void ThreadedLoop::run_briefly() {
  std::unique_lock lock(mutex_);
  // That one looks at what has arrived before it leaves.
  if (has_stand_in_) return;
  std::unique_lock baton(baton_, std::defer_lock);
  if (!is_resting_.load() || !baton.try_lock()) return announce(std::move(lock));
  has_stand_in_ = true;
  has_earlier_deadline_ = false;
  const Override scope(thread_state.loop, this);
  take_arrived();
  for (int turns = 0; turns < turns_of_stand_in && !ready_.empty() && !stop_requested_; ++turns) {
    lock.unlock();
    run_next_cell();
    lock.lock();
    take_arrived();
  }
  has_stand_in_ = false;
  const bool needs_own_thread = !ready_.empty() || has_earlier_deadline_;
  baton.unlock();
  if (needs_own_thread) announce(std::move(lock));
}

void ThreadedLoop::set_poller(std::shared_ptr<Poller> poller) {
  if (!poller) poller = std::make_shared<PlainSleep>();
  std::unique_lock lock(mutex_);
  if (stop_requested_) return;
  next_poller_.swap(poller);
  announce(std::move(lock));
}

void ThreadedLoop::on_earlier_deadline() {
  if (thread_state.loop != this) return announce(std::unique_lock(mutex_));
  has_earlier_deadline_ = true;
}

void ThreadedLoop::shut_down() {
  std::unique_lock lock(mutex_);
  stop_requested_ = true;
  announce(std::move(lock));
  if (thread_state.loop != this) thread_->join();
}

void ThreadedLoop::announce(std::unique_lock<BriefMutex> lock) {
  has_news_.store(true, std::memory_order_relaxed);
  const std::shared_ptr<Poller> sleeper = std::move(sleeping_in_);
  lock.unlock();
  if (sleeper) sleeper->wake();
}

void ThreadedLoop::run() {
  const Override scope(thread_state.loop, this);
  const std::lock_guard baton(baton_);
  while (true) {
    if (has_news_.load(std::memory_order_relaxed)) take_news();
    if (!running_) return finish();
    const Instant time = now();
    while (timers().next_deadline() <= time) timers().fire_next(time, TimerQueue::largest_batch);
    if (ready_.empty()) {
      has_io_ ? idle() : rest();
      next_poll_ = now() + poll_interval;
      continue;
    }
    if (time >= next_poll_) {
      poll();
      next_poll_ = time + poll_interval;
    }
    run_next_cell();
  }
}

void ThreadedLoop::run_next_cell() {
  CellRef cell = std::move(ready_.front());
  ready_.pop_front();
  if (cell->run(turn_length)) ready_.push_back(std::move(cell));
}

void ThreadedLoop::take_arrived() {
  std::move(arrived_.begin(), arrived_.end(), std::back_inserter(ready_));
  arrived_.clear();
}

void ThreadedLoop::take_news() {
  std::shared_ptr<Poller> replaced;
  const std::lock_guard lock(mutex_);
  has_news_.store(false, std::memory_order_relaxed);
  take_arrived();
  if (next_poller_) {
    replaced = std::exchange(poller_, std::move(next_poller_));
    has_io_ = dynamic_cast<PlainSleep*>(poller_.get()) == nullptr;
  }
  running_ = !stop_requested_;
}

bool ThreadedLoop::poll() {
  try {
    return poller_->poll();
  } catch (...) {
    log_error("I/O on loop ", name(), " threw: ", error_text(std::current_exception()));
    return true;
  }
}

void ThreadedLoop::idle() {
  for (Spinner spinner; !poll() && ready_.empty();) {
    if (has_news_.load(std::memory_order_relaxed)) return;
    if (!spinner.pause()) return sleep();
  }
}

void ThreadedLoop::rest() {
  baton_.unlock();
  is_resting_.store(true);
  for (Spinner spinner; !has_news_.load(std::memory_order_relaxed) && spinner.pause();) {
  }
  if (!has_news_.load(std::memory_order_relaxed)) sleep();
  is_resting_.store(false);
  baton_.lock();
}

void ThreadedLoop::sleep() {
  {
    const std::lock_guard lock(mutex_);
    if (has_news_.load(std::memory_order_relaxed)) return;
    sleeping_in_ = poller_;
  }
  std::optional<Duration> timeout;
  if (const Instant deadline = timers().next_deadline(); deadline != Instant::max()) {
    // Bounded, so that a poller can add it to the time without overflowing.
    timeout = std::clamp<Duration>(deadline - now(), 0s, 24h);
  }
  try {
    poller_->wait(timeout);
  } catch (...) {
    log_error("I/O on loop ", name(), " threw: ", error_text(std::current_exception()));
  }
  const std::lock_guard lock(mutex_);
  sleeping_in_ = nullptr;
}

void ThreadedLoop::finish() {
  end_cells(true);
  timers().close();
  poller_ = nullptr;
  ready_.clear();
  arrived_.clear();
  finished_.store(true);
}

}  // namespace iskra::detail
