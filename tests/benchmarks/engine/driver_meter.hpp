#pragma once

#include <chrono>
#include <cstddef>
#include <ctime>

namespace iskra {
class Simulation;
}

namespace bench {

/// The real processor time and heap that a simulation's driver uses. One may exist at a time.
class DriverMeter {
 public:
  explicit DriverMeter(iskra::Simulation& cluster);
  DriverMeter(const DriverMeter&) = delete;
  DriverMeter& operator=(const DriverMeter&) = delete;
  ~DriverMeter();

  void restart_clock();

  /// Since `restart_clock`.
  double seconds() const;

  /// The most that was allocated in the driver's steps and not yet freed, by anyone.
  std::size_t peak_bytes() const;

 private:
  using Clock = std::chrono::steady_clock;

  void enter(bool is_driver);

  iskra::Simulation& cluster_;
  Clock::time_point start_;
  std::clock_t processor_start_ = 0;
  Clock::time_point entered_;
  Clock::duration in_driver_{};
};

}  // namespace bench
