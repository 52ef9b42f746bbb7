#include <iskra/rdd/partitioner.hpp>

#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/rdd/range_partitioner.hpp>

#include <algorithm>
#include <cmath>

#include "rdd/recipes.hpp"

namespace iskra {

Partitioner::Partitioner(int partitions, Bytes router, std::shared_ptr<const void> keep_alive)
    : partitions_(partitions),
      router_(std::move(router)),
      placement_(router_),
      keep_alive_(std::move(keep_alive)) {
  detail::check_partition_count(partitions);
}

namespace detail {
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
  // more of them, as far as the sample can tell them apart.
  double records = 0;
  for (const SampleWeight& weight : sample) records += weight.records;
  records /= static_cast<double>(last_positions.size());
  const double ranges = std::clamp(records / 100'000, 1.0 * ranges_per_partition, 4.0 * ranges_per_partition);
  RangePlan plan{static_cast<int>(last_positions.size()),
                 static_cast<int>(std::clamp(records / 64, 1.0, ranges))};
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

Partitioner own_partitioner(const RddNode& rdd) {
  return rdd.partitioner().value_or(HashPartitioner(std::max(rdd.partitions(), 1)));
}

Partitioner default_partitioner(std::initializer_list<const RddNode*> parents) {
  const RddNode* largest_partitioned = nullptr;
  int most_partitions = 0;
  for (const RddNode* parent : parents) {
    most_partitions = std::max(most_partitions, parent->partitions());
    if (parent->partitioner() &&
        (largest_partitioned == nullptr || parent->partitions() > largest_partitioned->partitions())) {
      largest_partitioned = parent;
    }
  }
  Driver& driver = *(*parents.begin())->driver();
  const int wanted =
      driver.conf().contains("spark.default.parallelism") ? driver.default_parallelism() : most_partitions;
  if (largest_partitioned != nullptr) {
    const int existing = largest_partitioned->partitions();
    // In logarithms as in Spark, since their rounding decides the case of exactly ten times as many.
    const bool is_near = std::log10(most_partitions) - std::log10(existing) < 1;
    if (is_near || wanted <= existing) return *largest_partitioned->partitioner();
  }
  return HashPartitioner(std::max(wanted, 1));
}

}  // namespace detail
}  // namespace iskra
