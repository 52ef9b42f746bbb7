#pragma once

#include <csignal>
#include <utility>
#include <vector>

#include "deploy/process.hpp"

namespace iskra::detail {

/// While it lives, the first SIGINT, SIGTERM or SIGHUP rings a doorbell instead of ending the process. A
/// later one ends it as usual. A process has one at a time.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Others may ring it too. It lasts as long as the process.
  static const Doorbell& doorbell();

  /// The signal that came, or 0.
  int received() const noexcept;

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace iskra::detail
