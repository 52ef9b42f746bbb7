#include "io/overlap_requests.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace iskra::detail {

void overlap_requests(std::size_t count, const std::function<void(std::size_t)>& request, bool is_remote) {
  if (!is_remote) {
    for (std::size_t index = 0; index < count; ++index) request(index);
    return;
  }
  constexpr std::size_t max_requests_at_once = 16;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (auto index = next++; index < count && !has_failed; index = next++) request(index);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    const auto workers = std::min(count, max_requests_at_once);
    std::vector<std::jthread> others;
    for (std::size_t started = 1; started < workers; ++started) others.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace iskra::detail
