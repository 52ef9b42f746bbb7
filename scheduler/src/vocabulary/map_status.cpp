#include <iskra/scheduler/map_status.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

namespace iskra {
namespace {

constexpr std::size_t most_filled = 1024;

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
  std::size_t filled = 0;
  for (const std::uint64_t size : sizes) {
    status.total_bytes += size;
    filled += size != 0 ? 1 : 0;
  }
  if (filled <= std::min(sizes.size() / 8, most_filled)) {
    std::vector<int>& partitions = status.filled.emplace();
    partitions.reserve(filled);
    for (std::size_t partition = 0; partitions.size() < filled; ++partition) {
      if (sizes[partition] != 0) partitions.push_back(static_cast<int>(partition));
    }
  }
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
