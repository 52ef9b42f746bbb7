#pragma once

#include <iskra/rdd/job.hpp>
#include <iskra/rdd/rdd_base.hpp>
#include <iskra/rdd/reservoir.hpp>
#include <iskra/shuffle/combine_table.hpp>
#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/prefix_sort.hpp>
#include <iskra/shuffle/routing.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace iskra {
namespace detail {

template <class K>
struct RangeBounds {
  void find_prefixes(Strided<K> of, std::uint64_t* found) const {
    if constexpr (is_text<K>) {
      for (std::size_t i = 0; i < of.size; ++i) found[i] = in_order(prefix_after(shared, of[i]), order);
    } else if constexpr (sorts_as_text<K>) {
      SortTexts texts;
      for (std::size_t i = 0; i < of.size; ++i) texts.add(of[i]);
      for (std::size_t i = 0; i < of.size; ++i) found[i] = in_order(prefix_after(shared, texts[i]), order);
    } else {
      for (std::size_t i = 0; i < of.size; ++i) found[i] = sort_prefix(of[i], order);
    }
  }

  /// Call it once the keys are in.
  void seal() {
    if (keys.empty()) return;
    if constexpr (sorts_as_text<K>) {
      SortTexts ends;
      ends.add(keys.front().value);
      ends.add(keys.back().value);
      shared = shared_start(ends[0], ends[1]);
    }
    prefixes.resize(keys.size());
    find_prefixes({&keys.front().value, sizeof(Cell<K>), keys.size()}, prefixes.data());
  }

  /// The last key of each range but the last. A bound may repeat, which leaves a range empty.
  std::vector<Cell<K>> keys;
  std::string shared;  ///< The start of every bound's sort text, which the prefixes skip.
  std::vector<std::uint64_t> prefixes;
  int ranges_per_partition = 1;
  Order order = Order::ascending;
};

template <class K>
struct RangeRouter final : KeyRouter<K> {
  int ranges_per_partition() const override { return state.ranges_per_partition; }

  void route(Strided<K> keys, std::uint32_t* ranges) const override {
    PerRecord<std::uint64_t> prefixes;
    state.find_prefixes(keys, prefixes.data());
    count_bounds_below(state.prefixes, {prefixes.data(), keys.size}, ranges);
    if constexpr (!has_exact_prefix<K>) {
      for (std::size_t i = 0; i < keys.size; ++i) {
        if (ranges[i] == state.prefixes.size() || state.prefixes[ranges[i]] != prefixes[i]) continue;
        const auto is_below = [&](const Cell<K>& bound) {
          return precedes(bound.value, keys[i], state.order);
        };
        if (!is_below(state.keys[ranges[i]])) continue;
        const auto tied_end =
            std::upper_bound(state.prefixes.begin() + ranges[i], state.prefixes.end(), prefixes[i]);
        const auto bound =
            std::partition_point(state.keys.begin() + ranges[i] + 1,
                                 state.keys.begin() + (tied_end - state.prefixes.begin()), is_below);
        ranges[i] = static_cast<std::uint32_t>(bound - state.keys.begin());
      }
    }
  }

  RangeBounds<K> state;
};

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

/// A sampled key, in sorted order, and how many records it stands for.
struct SampleWeight {
  double records = 0;
  bool equals_previous = false;
};

struct RangePlan {
  int partitions = 1;
  int ranges_per_partition = 1;
  std::vector<std::size_t> bounds;  ///< Positions in the sample.
};

/// Cuts a sample evenly into at most `partitions`, and each of those into at most `ranges_per_partition`.
RangePlan plan_ranges(const std::vector<SampleWeight>& sample, int partitions, int ranges_per_partition);

}  // namespace detail

/// Puts keys into partitions of about equal size whose ranges follow each other. Making one runs a job that
/// samples the RDD. It has fewer partitions than asked for if there are too few distinct keys.
class RangePartitioner : public Partitioner {
 public:
  template <class K, class V>
  RangePartitioner(int partitions, const Rdd<std::pair<K, V>>& rdd, Order order = Order::ascending,
                   CallSite call_site = CallSite::current())
      : Partitioner(partitions, {}) {
    detail::RangeBounds<Owned<K>> bounds{.order = order};
    // As in Spark, one partition needs no job.
    const auto sample = partitions == 1 ? Sample<Owned<K>>() : take_sample(rdd, order, call_site);
    std::vector<detail::SampleWeight> weights;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      weights.push_back(
          {sample[i].second, i > 0 && !detail::precedes(sample[i - 1].first, sample[i].first, order)});
    }
    const detail::RangePlan plan = detail::plan_ranges(
        weights, partitions, detail::pieces_per_partition(*rdd.node()->driver(), partitions));
    for (const std::size_t position : plan.bounds) bounds.keys.push_back({sample[position].first});
    bounds.seal();
    bounds.ranges_per_partition = ranges_per_partition_ = plan.ranges_per_partition;
    constexpr auto ship = detail::ship_object<detail::Router, detail::RangeRouter<Owned<K>>>;
    Partitioner::operator=({plan.partitions, ship(bounds)});

    detail::RangeBounds<Owned<K>> between_partitions{.order = order};
    const auto stride = static_cast<std::size_t>(plan.ranges_per_partition);
    for (std::size_t i = stride - 1; i < bounds.keys.size(); i += stride) {
      between_partitions.keys.push_back(bounds.keys[i]);
    }
    compare_by(ship(between_partitions));
  }

  /// Each partition is divided further, so that a sort can work within the cache.
  int ranges_per_partition() const noexcept { return ranges_per_partition_; }

 private:
  template <class K>
  using Sample = std::vector<std::pair<K, double>>;

  template <class K, class V>
  Sample<Owned<K>> take_sample(const Rdd<std::pair<K, V>>& rdd, Order order, CallSite call_site) const {
    const auto inputs = static_cast<std::uint64_t>(std::max(rdd.num_partitions(), 1));
    const auto ranges =
        static_cast<std::uint64_t>(partitions()) *
        static_cast<std::uint64_t>(detail::pieces_per_partition(*rdd.node()->driver(), partitions()));
    const detail::SampleKeys<K, V> action{
        .size = std::min<std::uint64_t>(60 * ranges, 3'000'000) / inputs + 20,
        .max_bytes =
            std::min(std::uint64_t{16} << 20, detail::max_result_bytes(*rdd.node()->driver()) / 2) / inputs,
        .seed = static_cast<std::uint64_t>(rdd.id())};
    Sample<Owned<K>> sample;
    for (const Bytes& result :
         detail::run_job(rdd.node(), detail::plan_job<std::pair<K, V>>(action, "sort_by_key", call_site))) {
      auto [records, keys] = decode<std::pair<std::uint64_t, std::vector<detail::Cell<Owned<K>>>>>(result);
      const double weight =
          static_cast<double>(records) / static_cast<double>(std::max<std::size_t>(keys.size(), 1));
      for (auto& key : keys) sample.emplace_back(std::move(key.value), weight);
    }
    std::stable_sort(sample.begin(), sample.end(), [order](const auto& left, const auto& right) {
      return detail::precedes(left.first, right.first, order);
    });
    return sample;
  }

  int ranges_per_partition_ = 1;
};

}  // namespace iskra
