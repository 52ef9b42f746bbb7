#pragma once

#include <pthread.h>

#include <iskra/actors/future.hpp>
#include <iskra/base/unique_function.hpp>

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace iskra::detail {

inline Instant system_now() noexcept { return std::chrono::steady_clock::now(); }

/// A named thread with a task's large stack, which std::thread cannot ask for.
class OsThread {
 public:
  /// Throws `ErrorKind::limit` if the system refuses.
  OsThread(const std::string& name, UniqueFunction<void()> body);
  OsThread(const OsThread&) = delete;
  OsThread& operator=(const OsThread&) = delete;

  /// Joins the thread, or lets it go if it is the caller.
  ~OsThread();

  /// Any thread, any number of times. Returns at once on the thread itself.
  void join();

 private:
  pthread_t handle_{};
  std::mutex mutex_;
  bool joined_ = false;
};

/// Counts this thread as occupying a core, or as no longer doing so, until the end of the scope.
class CoreUse {
 public:
  explicit CoreUse(bool computing) noexcept;
  CoreUse(const CoreUse&) = delete;
  CoreUse& operator=(const CoreUse&) = delete;
  ~CoreUse();

 private:
  bool was_computing_;
};

/// Waking a sleeping thread costs more than all else on a message's way, so a thread that runs out of work
/// first polls for a moment: `for (Spinner spinner; spinner.pause();) if (ready()) ...`
class Spinner {
 public:
  /// False when the moment is over, or tasks need all the cores.
  bool pause() noexcept;

 private:
  Instant started_ = system_now();
  Instant previous_ = started_;
};

/// `Future::wait` on a real thread.
bool block_thread(FutureCore& future, std::optional<Duration> timeout, std::string_view what);

}  // namespace iskra::detail
