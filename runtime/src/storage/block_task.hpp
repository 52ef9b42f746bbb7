#pragma once

#include <iskra/storage/block_manager.hpp>

#include <chrono>
#include <string_view>

namespace iskra::detail {

/// Waits for a future that ends in bounded time, but no longer than the task is wanted.
template <class AnyFuture>
void wait_for_task(const BlockTask& task, const AnyFuture& future, std::string_view what) {
  if (!task.check_cancelled) return future.wait(what);
  do {
    task.check_cancelled();
  } while (!future.wait_for(std::chrono::milliseconds(200), what));
}

/// Throws FetchFailed, after telling the calling thread's task, which must end with it even if user code
/// catches it.
[[noreturn]] void throw_fetch_failed(FetchFailure failure);

}  // namespace iskra::detail
