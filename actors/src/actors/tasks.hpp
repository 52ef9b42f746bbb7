#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>

#include <exception>
#include <string_view>

// What real threads and fibers do alike.

namespace iskra::detail {

inline void check_pool_size(std::string_view pool, int threads) {
  if (threads < 1) {
    throw Error(ErrorKind::invalid_argument,
                concat("the pool ", pool, " needs a thread, but was given ", threads));
  }
}

/// Runs and destroys `body`, and returns what it threw.
inline std::exception_ptr run_to_end(UniqueFunction<void()>& body) noexcept {
  try {
    std::exchange(body, nullptr)();
    return nullptr;
  } catch (const NodeCrashed&) {
    return std::make_exception_ptr(Error(ErrorKind::stopped, "the thread's node has crashed"));
  } catch (...) {
    return std::current_exception();
  }
}

inline void report_task_error(std::string_view pool, const std::exception_ptr& error) {
  if (error) log_error("a task of the pool ", pool, " threw: ", error_text(error));
}

inline void settle(Promise<void>& promise, std::exception_ptr error) {
  error ? promise.set_error(std::move(error)) : promise.set_value();
}

}  // namespace iskra::detail
