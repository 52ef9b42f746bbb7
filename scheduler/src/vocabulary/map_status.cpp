#include <iskra/scheduler/map_status.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace iskra {
namespace {

// 255 steps of 10% reach 32 GiB.
constexpr double log_base = 1.1;

std::uint8_t compress(std::uint64_t size) {
  if (size == 0) return 0;
  const double steps = std::ceil(std::log(static_cast<double>(size)) / std::log(log_base));
  return static_cast<std::uint8_t>(std::clamp(steps, 1.0, 255.0));
}

}  // namespace

MapStatus MapStatus::from_sizes(std::span<const std::uint64_t> sizes) {
  MapStatus status;
  for (const std::uint64_t size : sizes) status.total_bytes += size;
  if (sizes.size() < sized_partition_limit) {
    status.log_sizes.resize(sizes.size());
    std::ranges::transform(sizes, status.log_sizes.begin(), compress);
  }
  return status;
}

std::uint64_t MapStatus::estimated_size(int reduce_partition) const {
  const std::uint8_t steps = log_sizes.at(static_cast<std::size_t>(reduce_partition));
  return steps == 0 ? 0 : static_cast<std::uint64_t>(std::pow(log_base, steps));
}

}  // namespace iskra
