#pragma once

#include <iskra/actors/loop.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "actors/cell.hpp"

namespace iskra::detail {

class TimerQueue;

/// A deadline, and a serial number that keeps equal deadlines in order.
using TimerKey = std::pair<Instant, std::uint64_t>;

struct TimerState {
  std::shared_ptr<TimerQueue> queue;
  CellRef owner;
  UniqueFunction<void()> function;
  Duration period{};  ///< Zero for a one-off timer.
  std::atomic<bool> pending{true};
  TimerKey key;  ///< Guarded by the queue.
};

/// Timers by deadline. A due timer becomes a message to its owner, so that it runs as a handler.
/// Any thread may call it.
class TimerQueue {
 public:
  /// True if this is now the earliest deadline.
  bool add(std::shared_ptr<TimerState> timer, Instant deadline);
  void remove(const TimerState& timer);
  void remove_all_of(const LoopCore& loop);

  /// Discards all timers, now and later.
  void close();

  /// `Instant::max()` if there is no timer.
  Instant next_deadline() const noexcept { return next_deadline_.load(); }

  void fire_due(Instant now);

 private:
  using Timers = std::map<TimerKey, std::shared_ptr<TimerState>>;

  void publish_deadline() noexcept;

  std::mutex mutex_;
  Timers timers_;
  std::uint64_t next_serial_ = 1;
  bool closed_ = false;
  std::atomic<Instant> next_deadline_{Instant::max()};
};

}  // namespace iskra::detail
