#pragma once

#include <iskra/actors/guarded_timer.hpp>
#include <iskra/actors/loop.hpp>

#include <boost/intrusive/set.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include "actors/cell.hpp"

namespace iskra::detail {

class TimerQueue;

struct TimerState
    : boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>,
                                      boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  friend bool operator<(const TimerState& left, const TimerState& right) noexcept {
    return left.deadline < right.deadline;
  }

  // Guarded by the queue.
  Instant deadline;
  std::shared_ptr<TimerState> queued;  ///< Itself, while it is in the queue.

  std::shared_ptr<TimerQueue> queue;
  CellRef owner;
  UniqueFunction<void()> function;
  [[no_unique_address]] TimerGuard guard;
  std::atomic<bool> pending{true};
  Duration period{};  ///< Zero for a one-off timer.
};

/// Timers by deadline. A due timer becomes a message to its owner, so that it runs as a handler.
/// Any thread may call it.
class TimerQueue {
 public:
  static constexpr std::size_t largest_batch = 16;

  /// True if this is now the earliest deadline.
  bool add(std::shared_ptr<TimerState> timer, Instant deadline);
  void remove(TimerState& timer);
  void remove_all_of(const LoopCore& loop) { discard(&loop); }

  /// Discards all timers, now and later.
  void close() { discard(nullptr); }

  /// `Instant::max()` if there is no timer.
  Instant next_deadline() const noexcept { return next_deadline_.load(); }

  /// Fires the earliest timer if it is due. Up to `batch` that follow each other and have one owner go as one
  /// message.
  void fire_next(Instant now, std::size_t batch);

 private:
  /// Those with equal deadlines stay in the order in which they came.
  using Timers = boost::intrusive::multiset<TimerState, boost::intrusive::constant_time_size<false>>;

  /// Takes out the timers of `loop`, or with null all.
  void discard(const LoopCore* loop);
  std::shared_ptr<TimerState> take(TimerState& timer) noexcept;
  void publish_deadline() noexcept;

  std::mutex mutex_;
  Timers timers_;
  bool closed_ = false;
  std::atomic<Instant> next_deadline_{Instant::max()};
};

}  // namespace iskra::detail
