#include "driver_meter.hpp"

#include <malloc.h>
#include <iskra/sim/simulation.hpp>

#include <boost/pool/pool.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>

namespace {

using Pool = boost::pool<boost::default_user_allocator_malloc_free>;

// A simulation has one thread.
bool is_in_driver = false;
std::size_t driver_bytes = 0;
std::size_t driver_peak = 0;

/// In front of every allocation.
struct alignas(std::max_align_t) Header {
  Pool* pool;  ///< Null if it is from malloc.
  std::size_t drivers_bytes;
};

/// The driver has malloc's heap to itself, as it has in a process of its own. Otherwise its calls would sort
/// and merge what a thousand executors have freed. Null for a size that is too large to pool.
Pool* pool_of_others(std::size_t size) {
  constexpr std::size_t step = sizeof(Header);
  constexpr std::size_t largest_exact = 2048;
  constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
  // Never destroyed, since static objects free their memory later.
  static std::array<Pool*, largest_exact / step + 16> pools;
  alignas(Pool) static std::array<std::array<std::byte, sizeof(Pool)>, pools.size()> storage;

  const bool is_exact = size <= largest_exact;
  const std::size_t rounded = is_exact ? (size + step - 1) / step * step : std::bit_ceil(size);
  if (rounded > chunk_bytes * 4) return nullptr;
  const std::size_t index =
      is_exact ? rounded / step
               : largest_exact / step + static_cast<std::size_t>(std::countr_zero(rounded / largest_exact));
  if (pools[index] == nullptr) {
    const std::size_t blocks = std::max<std::size_t>(chunk_bytes / rounded, 1);
    pools[index] = ::new (storage[index].data()) Pool(rounded, blocks, blocks);
  }
  return pools[index];
}

}  // namespace

void* operator new(std::size_t size) {
  size += sizeof(Header);
  Pool* pool = is_in_driver ? nullptr : pool_of_others(size);
  void* block = pool != nullptr ? pool->malloc() : std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  const std::size_t charged = is_in_driver ? malloc_usable_size(block) : 0;
  driver_bytes += charged;
  driver_peak = std::max(driver_peak, driver_bytes);
  return ::new (block) Header{pool, charged} + 1;
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = static_cast<Header*>(block) - 1;
  driver_bytes -= header->drivers_bytes;
  header->pool != nullptr ? header->pool->free(header) : std::free(header);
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
