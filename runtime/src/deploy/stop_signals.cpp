#include "deploy/stop_signals.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>

namespace iskra::detail {
namespace {

// timeout(1) and sudo may deliver one request twice, which must not pass for impatience.
constexpr auto echo_time = std::chrono::milliseconds(500);

std::atomic<int> received_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> received_at;

void on_stop_signal(int number) {
  const int error = errno;
  const auto now = std::chrono::steady_clock::now();
  if (received_signal == 0) {
    received_at = now;
    received_signal = number;
    StopSignals::doorbell().ring();
  } else if (now - received_at.load() > echo_time) {
    (void)signal(number, SIG_DFL);
    (void)raise(number);
  }
  errno = error;
}

}  // namespace

StopSignals::StopSignals() {
  received_signal = 0;
  doorbell().clear();
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    const bool is_under_nohup = number == SIGHUP && before.sa_handler == SIG_IGN;
    const bool has_own_handler = before.sa_handler != SIG_DFL && before.sa_handler != SIG_IGN;
    if (is_under_nohup || has_own_handler) continue;
    sigaction(number, &action, nullptr);
    replaced_.emplace_back(number, before);
  }
}

StopSignals::~StopSignals() {
  for (const auto& [number, before] : replaced_) sigaction(number, &before, nullptr);
  doorbell().clear();
}

const Doorbell& StopSignals::doorbell() {
  static const Doorbell doorbell;
  return doorbell;
}

int StopSignals::received() const noexcept { return received_signal; }

}  // namespace iskra::detail
