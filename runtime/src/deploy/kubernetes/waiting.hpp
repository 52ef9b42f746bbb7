#pragma once

#include <iskra/base/time.hpp>

#include <stop_token>
#include <thread>

#include "deploy/process.hpp"

namespace iskra::detail::kubernetes {

/// False if `stop` cut it short.
bool sleep_unless_stopped(Duration time, const std::stop_token& stop);

/// While it lives, a signal that tells the process to end, such as Ctrl-C, requests a stop.
class Interruption {
 public:
  Interruption();
  ~Interruption() { over_.ring(); }

  std::stop_token token() const { return source_.get_token(); }

 private:
  Doorbell over_;
  std::stop_source source_;
  std::jthread thread_;
};

}  // namespace iskra::detail::kubernetes
