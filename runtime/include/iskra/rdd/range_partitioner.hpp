#pragma once

#include <iskra/rdd/job.hpp>
#include <iskra/rdd/rdd_base.hpp>
#include <iskra/rdd/reservoir.hpp>
#include <iskra/shuffle/key_ranges.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace iskra {
namespace detail {

/// Samples keys, no more of them than fit in `max_bytes`.
template <class K, class V>
struct SampleKeys {
  std::pair<std::uint64_t, std::vector<Cell<Owned<K>>>> operator()(Stream<std::pair<K, V>>& records,
                                                                   TaskContext& task) const {
    auto sample = sample_stream<Cell<Owned<K>>>(
        records, size, Random(seed, static_cast<std::uint64_t>(task.partition())),
        [](const std::pair<K, V>& record) { return Cell<Owned<K>>{Owned<K>(record.first)}; });
    Random(seed).shuffle(sample.second.begin(), sample.second.end());
    while (sample.second.size() > 1 && encoded_size(sample.second) > max_bytes) {
      sample.second.resize(sample.second.size() / 2);
    }
    return sample;
  }

  std::uint64_t size = 0;
  std::uint64_t max_bytes = 0;
  std::uint64_t seed = 0;
};

}  // namespace detail

/// Puts keys into partitions of about equal size whose ranges follow each other. Making one runs a job that
/// samples the RDD. It has fewer partitions than asked for if there are too few distinct keys.
class RangePartitioner : public Partitioner {
 public:
  template <class K, class V>
  RangePartitioner(int partitions, const Rdd<std::pair<K, V>>& rdd, Order order = Order::ascending,
                   CallSite call_site = CallSite::current())
      : Partitioner(partitions, {}) {
    // As in Spark, one partition needs no job.
    const detail::RangeBounds<Owned<K>> bounds = detail::cut_into_ranges(
        partitions == 1 ? detail::KeySample<Owned<K>>() : take_sample(rdd, call_site), partitions,
        detail::pieces_per_partition(*rdd.node()->driver(), partitions), order);
    ranges_per_partition_ = bounds.ranges_per_partition;
    Partitioner::operator=({bounds.partitions(), detail::ship_router(bounds)});

    detail::RangeBounds<Owned<K>> between_partitions{.order = order};
    const auto stride = static_cast<std::size_t>(ranges_per_partition_);
    for (std::size_t i = stride - 1; i < bounds.keys.size(); i += stride) {
      between_partitions.keys.push_back(bounds.keys[i]);
    }
    compare_by(detail::ship_router(between_partitions));
  }

  /// Each partition is divided further, so that a sort can work within the cache.
  int ranges_per_partition() const noexcept { return ranges_per_partition_; }

 private:
  template <class K, class V>
  detail::KeySample<Owned<K>> take_sample(const Rdd<std::pair<K, V>>& rdd, CallSite call_site) const {
    const auto inputs = static_cast<std::uint64_t>(std::max(rdd.num_partitions(), 1));
    const auto ranges =
        static_cast<std::uint64_t>(partitions()) *
        static_cast<std::uint64_t>(detail::pieces_per_partition(*rdd.node()->driver(), partitions()));
    const detail::SampleKeys<K, V> action{
        .size = std::min<std::uint64_t>(60 * ranges, 3'000'000) / inputs + 20,
        .max_bytes =
            std::min(std::uint64_t{16} << 20, detail::max_result_bytes(*rdd.node()->driver()) / 2) / inputs,
        .seed = static_cast<std::uint64_t>(rdd.id())};
    detail::KeySample<Owned<K>> sample;
    for (const Bytes& result :
         detail::run_job(rdd.node(), detail::plan_job<std::pair<K, V>>(action, "sort_by_key", call_site))) {
      auto [records, keys] = decode<std::pair<std::uint64_t, std::vector<detail::Cell<Owned<K>>>>>(result);
      const double weight =
          static_cast<double>(records) / static_cast<double>(std::max<std::size_t>(keys.size(), 1));
      for (auto& key : keys) sample.emplace_back(std::move(key.value), weight);
    }
    return sample;
  }

  int ranges_per_partition_ = 1;
};

}  // namespace iskra
