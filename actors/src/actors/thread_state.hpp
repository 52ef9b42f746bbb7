#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace iskra::detail {

class ActorCell;
class LoopCore;

/// What a seeded loop takes over from the thread that it exists on.
class Simulator {
 public:
  virtual bool wait(FutureCore& future, std::optional<Duration> timeout, std::string_view what) = 0;
  virtual void take_time() = 0;
  /// The seed and the time, for a message that must let someone replay this moment.
  virtual std::string whereabouts() const = 0;
  virtual LogLevel log_level() const noexcept = 0;
  virtual void log(LogLevel level, std::string_view line) = 0;

 protected:
  ~Simulator() = default;
};

/// Whose code this thread is running. A seeded loop swaps it at every step.
struct ThreadState {
  LoopCore* loop = nullptr;  ///< Set within handlers.
  ActorCell* cell = nullptr;
  ThreadSlots* slots = nullptr;  ///< Null for the real thread's own.
  Simulator* simulator = nullptr;
};

inline constinit thread_local ThreadState thread_state;

/// Gives a variable a value until the end of the scope.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(previous_); }

 private:
  T& variable_;
  T previous_;
};

/// `span` after `start`, or the end of time if that cannot be represented.
inline Instant later(Instant start, Duration span) noexcept {
  if (span <= Duration::zero()) return start;
  return span < Instant::max() - start ? start + span : Instant::max();
}

}  // namespace iskra::detail
