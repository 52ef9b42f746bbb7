#include <iskra/rdd/random_split.hpp>

#include <iskra/rdd/rdd.hpp>

#include <xxhash.h>

namespace iskra::detail {
namespace {

struct ByPrefix {
  int partitions() const noexcept { return count; }
  static int partition_of(std::string_view key) { return decode<int>(key.substr(0, tally_prefix_bytes)); }

  int count = 1;
};

}  // namespace

NodePtr sum_tallies(const NodePtr& tallies) {
  return Rdd<Tally>(tallies).reduce_by_key(std::plus{}, ByPrefix{tallies->partitions()}).node();
}

std::int64_t count_drawn(const Tally& tally, const DrawInterval& interval) {
  Random random(interval.seed, XXH3_64bits(tally.first.data(), tally.first.size()));
  std::int64_t drawn = 0;
  for (std::int64_t copy = 0; copy < tally.second; ++copy) drawn += interval.holds(random.uniform()) ? 1 : 0;
  return drawn;
}

}  // namespace iskra::detail
