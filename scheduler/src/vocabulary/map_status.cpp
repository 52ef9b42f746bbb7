#include <iskra/scheduler/map_status.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

namespace iskra {
namespace {

// The size that each byte stands for. Steps of 10% reach 32 GiB.
constexpr std::array<std::uint64_t, 256> steps = [] {
  std::array<std::uint64_t, 256> sizes{};
  double size = 1;
  for (std::size_t step = 1; step < sizes.size(); ++step)
    sizes[step] = static_cast<std::uint64_t>(size *= 1.1);
  return sizes;
}();

std::uint8_t compress(std::uint64_t size) {
  return static_cast<std::uint8_t>(std::lower_bound(steps.begin(), steps.end() - 1, size) - steps.begin());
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
  return steps[log_sizes.at(static_cast<std::size_t>(reduce_partition))];
}

}  // namespace iskra
