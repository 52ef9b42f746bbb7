#pragma once

#include <iskra/base/random.hpp>
#include <iskra/base/time.hpp>
#include <iskra/base/unique_function.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace iskra {

class Node;
template <class A>
class ActorRef;

namespace detail {
class LoopCore;
struct TimerState;
}  // namespace detail

/// Owns a pending call, and cancels it when destroyed or assigned to. After a cancel on the timer's own loop
/// the function never runs; a cancel from another thread may come too late.
class [[nodiscard]] Timer {
 public:
  Timer() = default;
  explicit Timer(std::shared_ptr<detail::TimerState> state) noexcept : state_(std::move(state)) {}
  Timer(Timer&&) noexcept = default;
  Timer& operator=(Timer&& other) noexcept;
  ~Timer() { cancel(); }

  void cancel() noexcept;

  /// Lets the timer run on without an owner, until its actor or loop ends.
  void detach() noexcept { state_.reset(); }

  /// False once cancelled, and from the moment a one-off timer's function starts.
  bool is_pending() const noexcept;

 private:
  std::shared_ptr<detail::TimerState> state_;
};

/// Lets an I/O library run on a loop's thread, so that a message from a socket reaches its actor without
/// waking another thread. What it runs counts as a handler.
class Poller {
 public:
  virtual ~Poller() = default;

  /// Runs what is ready, without blocking. Returns whether anything ran.
  virtual bool poll() = 0;

  /// Sleeps until something has run, `wake` is called, or `timeout` (if any) has passed. May return early.
  virtual void wait(std::optional<Duration> timeout) = 0;

  /// From any thread: ends the current `wait`, or else the next one.
  virtual void wake() = 0;
};

/// Runs actors, timers and posted functions, one at a time: on its own thread, on that of a task that has
/// just ended, or as a part of a seeded simulation. All of these are *handlers*, which must not wait. Any
/// thread may call a loop, unless a method says otherwise. A loop that has shut down discards what it is
/// given.
class Loop {
 public:
  virtual ~Loop() = default;

  /// The loop whose handler is running on this thread, or null.
  static Loop* current() noexcept;

  virtual const std::string& name() const noexcept = 0;
  virtual Instant now() const noexcept = 0;

  /// For this loop's handlers only. Elsewhere use `Node::random_seed`.
  virtual Random& random() noexcept = 0;

  /// Constructs an A on the calling thread and binds it to this loop. Defined in actor.hpp.
  template <class A, class... Arguments>
  ActorRef<A> spawn(std::string name, Arguments&&... arguments);

  /// Runs `function` later. Functions posted by one thread run in order. An escaping exception is logged.
  virtual void post(UniqueFunction<void()> function) = 0;

  /// One owner's timers with the same deadline fire in the order they were set.
  Timer after(Duration delay, UniqueFunction<void()> function);

  /// Waits `period` before the first call, and between calls.
  Timer every(Duration period, UniqueFunction<void()> function);

  /// From now on the loop sleeps in `poller`, which it keeps until it is replaced or the loop has shut down.
  /// A seeded loop has no real I/O, and refuses.
  virtual void set_poller(std::shared_ptr<Poller> poller) = 0;

  /// Stops the loop's actors, newest first, and discards pending messages and timers. Returns when that is
  /// done, unless called by one of the loop's own handlers. Idempotent.
  virtual void shut_down() = 0;

 private:
  friend class detail::LoopCore;
  Loop() = default;
};

}  // namespace iskra
