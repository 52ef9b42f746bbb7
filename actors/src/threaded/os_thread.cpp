#include "threaded/os_thread.hpp"

#include <sched.h>

#include <iskra/actors/node.hpp>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <system_error>
#include <thread>

#include "actors/coroutine.hpp"
#include "actors/thread_state.hpp"

namespace iskra {

int available_cores() noexcept {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration spin_time = 100us;
constexpr Duration slow_yield = 1ms;
constexpr Duration rest_after_slow_yield = 20ms;
constexpr Duration long_wait = 60s;
constexpr std::size_t longest_thread_name = 15;

/// Process-wide, as the cores are.
std::atomic<int> computing_threads{0};
constinit thread_local bool is_computing = false;
constinit thread_local Instant no_spinning_until;

void set_computing(bool computing) noexcept {
  if (std::exchange(is_computing, computing) == computing) return;
  computing_threads.fetch_add(computing ? 1 : -1, std::memory_order_relaxed);
}

struct Launch {
  std::string name;
  UniqueFunction<void()> body;
};

void* run_thread(void* argument) {
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  pthread_setname_np(pthread_self(), launch->name.c_str());
  launch->body();
  return nullptr;
}

}  // namespace

OsThread::OsThread(const std::string& name, UniqueFunction<void()> body) {
  auto launch = std::make_unique<Launch>(Launch{name.substr(0, longest_thread_name), std::move(body)});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, task_stack_bytes);
  const int failure = pthread_create(&handle_, &attributes, &run_thread, launch.get());
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    throw Error(ErrorKind::limit,
                concat("cannot start the thread ", name, ": ", std::generic_category().message(failure)));
  }
  [[maybe_unused]] const Launch* now_owned_by_thread = launch.release();
}

OsThread::~OsThread() {
  join();
  if (!joined_) pthread_detach(handle_);
}

void OsThread::join() {
  if (pthread_equal(handle_, pthread_self()) != 0) return;
  const std::lock_guard lock(mutex_);
  if (!std::exchange(joined_, true)) pthread_join(handle_, nullptr);
}

CoreUse::CoreUse(bool computing) noexcept : was_computing_(is_computing) { set_computing(computing); }

CoreUse::~CoreUse() { set_computing(was_computing_); }

bool Spinner::pause() noexcept {
  static const int cores = available_cores();
  if (previous_ - started_ > spin_time || previous_ < no_spinning_until) return false;
  if (computing_threads.load(std::memory_order_relaxed) >= cores) return false;
  // Yielding lets the thread that we wait for have this core, when threads outnumber cores.
  sched_yield();
  const Instant now = system_now();
  // Another program took a whole time slice. A sleeper would have been woken ahead of it; a spinner is not.
  if (now - std::exchange(previous_, now) > slow_yield) no_spinning_until = now + rest_after_slow_yield;
  return true;
}

bool block_thread(FutureCore& future, std::optional<Duration> timeout, std::string_view what) {
  const CoreUse idle(false);
  const Instant start = system_now();
  const Instant deadline = timeout ? later(start, *timeout) : Instant::max();
  if (deadline == start) return future.is_ready();
  for (Spinner spinner; spinner.pause();) {
    if (future.is_ready()) return true;
  }

  struct Signal {
    std::mutex mutex;
    std::condition_variable raised;
  };
  const auto signal = std::make_shared<Signal>();
  auto raise = [signal] {
    { const std::lock_guard sleeper_is_inside_wait(signal->mutex); }
    signal->raised.notify_one();
  };
  future.subscribe(std::make_unique<ContinuationOf<decltype(raise)>>(std::move(raise)));

  std::unique_lock lock(signal->mutex);
  while (true) {
    const Instant until = std::min(deadline, system_now() + long_wait);
    if (signal->raised.wait_until(lock, until, [&] { return future.is_ready(); })) return true;
    if (until == deadline) return false;
    log_info("still waiting for ", what, " after ", std::chrono::round<std::chrono::seconds>(until - start));
  }
}

}  // namespace detail
}  // namespace iskra
