#include "driver_meter.hpp"

#include <malloc.h>
#include <iskra/sim/simulation.hpp>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

// A simulation has one thread.
bool is_in_driver = false;
std::size_t driver_bytes = 0;
std::size_t driver_peak = 0;

/// The last byte of a block says whether the driver allocated it.
bool& is_drivers(void* block) { return static_cast<bool*>(block)[malloc_usable_size(block) - 1]; }

}  // namespace

void* operator new(std::size_t size) {
  void* block = std::malloc(size + 1);
  if (block == nullptr) throw std::bad_alloc();
  is_drivers(block) = is_in_driver;
  if (is_in_driver) {
    driver_bytes += malloc_usable_size(block);
    driver_peak = std::max(driver_peak, driver_bytes);
  }
  return block;
}

void operator delete(void* block) noexcept {
  if (block != nullptr && is_drivers(block)) driver_bytes -= malloc_usable_size(block);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

namespace bench {

DriverMeter::DriverMeter(iskra::Simulation& cluster) : cluster_(cluster) {
  driver_peak = driver_bytes;
  cluster.before_each_step([this](std::string_view node) { enter(node == "driver"); });
  restart_clock();
}

DriverMeter::~DriverMeter() {
  cluster_.before_each_step([](std::string_view) {});
  is_in_driver = false;
}

void DriverMeter::enter(bool is_driver) {
  if (is_driver == is_in_driver) return;
  const Clock::time_point now = Clock::now();
  if (is_in_driver) in_driver_ += now - entered_;
  entered_ = now;
  is_in_driver = is_driver;
}

void DriverMeter::restart_clock() {
  in_driver_ = {};
  entered_ = start_ = Clock::now();
  processor_start_ = std::clock();
}

// The processor clock costs a system call, which is more than many steps do. So steps are timed by the wall
// clock, and the driver is charged its share of the processor time.
double DriverMeter::seconds() const {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> own = in_driver_ + (is_in_driver ? now - entered_ : Clock::duration{});
  return own / (now - start_) * static_cast<double>(std::clock() - processor_start_) / CLOCKS_PER_SEC;
}

std::size_t DriverMeter::peak_bytes() const { return driver_peak; }

}  // namespace bench
