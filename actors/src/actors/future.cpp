#include <iskra/actors/future.hpp>
#include <iskra/actors/this_thread.hpp>

#include "actors/cell.hpp"
#include "actors/loop_core.hpp"
#include "actors/sanitizers.hpp"
#include "actors/thread_state.hpp"
#include "threaded/os_thread.hpp"

namespace iskra {
namespace detail {
namespace {

/// Stands in the list of continuations of every ready future.
Continuation* ready_mark() noexcept {
  alignas(Continuation) static char mark;
  return reinterpret_cast<Continuation*>(&mark);
}

[[noreturn]] void refuse_wait(std::string_view what) {
  const std::string& waiter = thread_state.cell ? thread_state.cell->name() : thread_state.loop->name();
  throw Error(ErrorKind::invalid_argument,
              concat("a handler of ", waiter, " tried to wait for ", what,
                     ", which would stop its loop; continue in a callback or a timer instead"));
}

}  // namespace

bool FutureCore::is_ready() const noexcept {
  return continuations_.load(std::memory_order_acquire) == ready_mark();
}

void FutureCore::subscribe(std::unique_ptr<Continuation> continuation) noexcept {
  Continuation* const added = continuation.release();
  added->next = continuations_.load(std::memory_order_acquire);
  while (added->next != ready_mark()) {
    if (continuations_.compare_exchange_weak(added->next, added, std::memory_order_acq_rel)) return;
  }
  std::unique_ptr<Continuation>(added)->run();
}

void FutureCore::complete() noexcept {
  Continuation* newest = continuations_.exchange(ready_mark(), std::memory_order_acq_rel);
  // A continuation may destroy this object, so only locals are used from here on.
  Continuation* oldest = nullptr;
  while (newest) oldest = std::exchange(newest, std::exchange(newest->next, oldest));
  while (oldest) std::unique_ptr<Continuation>(std::exchange(oldest, oldest->next))->run();
}

void FutureCore::abandon() noexcept {
  error =
      std::make_exception_ptr(Error(ErrorKind::stopped, "whoever was to provide this result has stopped"));
  complete();
}

bool FutureCore::wait(std::optional<Duration> timeout, std::string_view what) {
  if (is_ready()) return true;
  if (what.empty()) what = "a future";
  if (thread_state.loop) refuse_wait(what);
  if (thread_state.simulator) return thread_state.simulator->wait(*this, timeout, what);
  return block_thread(*this, timeout, what);
}

bool FutureCore::wait_quietly(std::optional<Duration> timeout, std::string_view what) noexcept {
  if (thread_state.loop) return is_ready();
  try {
    return wait(timeout, what);
  } catch (...) {
    return false;
  }
}

ThreadSlots& thread_slots() noexcept {
  if (thread_state.slots) return *thread_state.slots;
  static thread_local ThreadSlots own;
  return own;
}

}  // namespace detail

void this_thread::sleep_for(Duration duration) {
  Promise<void> never;
  never.future().wait_for(duration, "the end of a sleep");
}

void this_thread::take_time() {
  if (detail::thread_state.simulator) detail::thread_state.simulator->take_time();
}

bool this_thread::is_in_handler() noexcept { return detail::thread_state.loop != nullptr; }

bool this_thread::is_simulated() noexcept { return detail::thread_state.simulator != nullptr; }

}  // namespace iskra

#ifdef ISKRA_TSAN
// Futures carry exceptions between threads. libstdc++ counts an exception's owners in code that
// ThreadSanitizer cannot see, so it takes the last owner's free for a race with the others' reads.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n"
         "race:std::runtime_error::~runtime_error\n"
         "race:std::logic_error::~logic_error\n";
}
#endif
