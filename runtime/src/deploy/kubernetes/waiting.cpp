#include "deploy/kubernetes/waiting.hpp"

#include <poll.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <mutex>

#include "deploy/stop_signals.hpp"

namespace iskra::detail::kubernetes {

bool sleep_unless_stopped(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

Interruption::Interruption()
    : thread_([this] {
        std::array<pollfd, 2> bells{
            {{StopSignals::doorbell().number(), POLLIN, 0}, {over_.number(), POLLIN, 0}}};
        while (poll(bells.data(), bells.size(), -1) < 0 && errno == EINTR) continue;
        if (bells[0].revents != 0) source_.request_stop();
      }) {}

}  // namespace iskra::detail::kubernetes
