#include <iskra/shuffle/key_ranges.hpp>

#include <algorithm>

namespace iskra::detail {
namespace {

/// The last position of each slice but the last, for up to `parts` slices of equal weight. Equal keys stay
/// together. The rule is Spark's, so that few distinct keys give as many partitions as they do there.
std::vector<std::size_t> cut_evenly(const std::vector<SampleWeight>& sample, std::size_t begin,
                                    std::size_t end, int parts) {
  double total = 0;
  for (std::size_t i = begin; i < end; ++i) total += sample[i].records;
  const std::size_t slices = std::min(static_cast<std::size_t>(parts), end - begin);
  const double step = total / static_cast<double>(std::max<std::size_t>(slices, 1));
  std::vector<std::size_t> bounds;
  double gathered = 0;
  double target = step;
  for (std::size_t i = begin; i < end && bounds.size() + 1 < slices; ++i) {
    gathered += sample[i].records;
    if (gathered < target || (i + 1 < end && sample[i + 1].equals_previous)) continue;
    bounds.push_back(i);
    target += step;
  }
  return bounds;
}

}  // namespace

RangePlan plan_ranges(const std::vector<SampleWeight>& sample, int partitions, int ranges_per_partition) {
  if (sample.empty()) return {};
  std::vector<std::size_t> last_positions = cut_evenly(sample, 0, sample.size(), partitions);
  last_positions.push_back(sample.size() - 1);

  // Ranges of a few dozen records gain nothing. Those that outgrow the cache lose much, so large inputs get
  // more of them, as far as the sample can tell them apart. Each takes a copy of a key to every map task,
  // and only the sample's size is bounded in bytes.
  double records = 0;
  for (const SampleWeight& weight : sample) records += weight.records;
  records /= static_cast<double>(last_positions.size());
  const double ranges = std::clamp(records / 100'000, 1.0 * ranges_per_partition, 4.0 * ranges_per_partition);
  const std::size_t sampled = sample.size() / last_positions.size();
  const double most = std::min(records / 64, static_cast<double>(sampled));
  RangePlan plan{static_cast<int>(std::clamp(most, 1.0, ranges))};
  std::size_t begin = 0;
  for (const std::size_t last : last_positions) {
    std::vector<std::size_t> bounds = cut_evenly(sample, begin, last + 1, plan.ranges_per_partition);
    bounds.resize(static_cast<std::size_t>(plan.ranges_per_partition), last);
    plan.bounds.insert(plan.bounds.end(), bounds.begin(), bounds.end());
    begin = last + 1;
  }
  plan.bounds.pop_back();
  return plan;
}

}  // namespace iskra::detail
