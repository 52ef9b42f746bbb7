#pragma once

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

// Cuts keys into ordered ranges by a sample, and finds each key's range.
namespace iskra::detail {

template <class K>
struct RangeBounds {
  void find_prefixes(Strided<K> of, std::uint64_t* found) const {
    if constexpr (is_text<K>) {
      for (std::size_t i = 0; i < of.size; ++i) found[i] = in_order(prefix_after(shared, of[i]), order);
    } else if constexpr (has_sort_text<K>) {
      SortTexts texts;
      for (std::size_t i = 0; i < of.size; ++i) texts.add(of[i]);
      for (std::size_t i = 0; i < of.size; ++i) found[i] = in_order(prefix_after(shared, texts[i]), order);
    } else {
      for (std::size_t i = 0; i < of.size; ++i) found[i] = sort_prefix(of[i], order);
    }
  }

  int partitions() const noexcept { return static_cast<int>(keys.size() + 1) / ranges_per_partition; }

  /// Call it once the keys are in.
  void seal() {
    if (keys.empty()) return;
    if constexpr (has_sort_text<K>) {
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
      for (std::size_t i = 0; i < keys.size; ++i) ranges[i] = settle(keys[i], prefixes[i], ranges[i]);
    }
  }

  /// From the range that its prefix gave a key to the right one.
  std::uint32_t settle(const K& key, [[maybe_unused]] std::uint64_t prefix, std::uint32_t range) const {
    const auto is_below = [&](const Cell<K>& bound) { return precedes(bound.value, key, state.order); };
    auto first = state.keys.begin() + range;
    auto last = state.keys.end();
    if constexpr (guesses_by_text<K>) {
      if (range > 0 && !is_below(first[-1])) {
        last = std::exchange(first, state.keys.begin());
      } else if (first == last || !is_below(*first)) {
        return range;
      }
    } else {
      if (first == last || state.prefixes[range] != prefix || !is_below(*first++)) return range;
      const auto tied_end = std::upper_bound(state.prefixes.begin() + range, state.prefixes.end(), prefix);
      last = state.keys.begin() + (tied_end - state.prefixes.begin());
    }
    return static_cast<std::uint32_t>(std::partition_point(first, last, is_below) - state.keys.begin());
  }

  RangeBounds<K> state;
};

/// A sampled key, in sorted order, and how many records it stands for.
struct SampleWeight {
  double records = 0;
  bool equals_previous = false;
};

struct RangePlan {
  int ranges_per_partition = 1;
  std::vector<std::size_t> bounds;  ///< Positions in the sample.
};

/// Cuts a sample evenly into at most `partitions`, and each of those into at most `ranges_per_partition`.
RangePlan plan_ranges(const std::vector<SampleWeight>& sample, int partitions, int ranges_per_partition);

/// Keys, each with how many records it stands for.
template <class K>
using KeySample = std::vector<std::pair<K, double>>;

/// The bounds of at most `partitions`, with the ranges into which plan_ranges divides each.
template <class K>
RangeBounds<K> cut_into_ranges(const KeySample<K>& sample, int partitions, int ranges_per_partition,
                               Order order) {
  const auto comes_first = [&](std::size_t left, std::size_t right) {
    return precedes(sample[left].first, sample[right].first, order);
  };
  std::vector<SortEntry> sorted = sorted_by_prefix(sample, order);
  if constexpr (!has_exact_prefix<K>) break_ties(sorted, comes_first);

  std::vector<SampleWeight> weights(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const std::size_t key = sorted[i].record;
    weights[i] = {sample[key].second, i > 0 && !comes_first(sorted[i - 1].record, key)};
  }
  const RangePlan plan = plan_ranges(weights, partitions, ranges_per_partition);
  RangeBounds<K> bounds{.ranges_per_partition = plan.ranges_per_partition, .order = order};
  for (const std::size_t position : plan.bounds)
    bounds.keys.push_back({sample[sorted[position].record].first});
  bounds.seal();
  return bounds;
}

template <class K>
Bytes ship_router(const RangeBounds<K>& bounds) {
  return ship_object<Router, RangeRouter<K>>(bounds);
}

}  // namespace iskra::detail
