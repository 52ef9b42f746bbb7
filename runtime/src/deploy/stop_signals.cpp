#include "deploy/stop_signals.hpp"

#include <atomic>
#include <cerrno>

namespace iskra::detail {
namespace {

std::atomic<int> received_signal = 0;

void on_stop_signal(int number) {
  const int error = errno;
  received_signal = number;
  StopSignals::doorbell().ring();
  errno = error;
}

}  // namespace

StopSignals::StopSignals() {
  received_signal = 0;
  doorbell().clear();
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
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
}

const Doorbell& StopSignals::doorbell() {
  static const Doorbell doorbell;
  return doorbell;
}

int StopSignals::received() const noexcept { return received_signal; }

}  // namespace iskra::detail
