#include <iskra/rdd/partitioner.hpp>

#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>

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
