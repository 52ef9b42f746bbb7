#pragma once

#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/routing.hpp>
#include <iskra/shuffle/sort_text.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The part of sorting that needs no record type. All of it is stable.
namespace iskra::detail {

struct SortEntry {
  std::uint64_t prefix;
  std::size_t record;
};

/// `scratch` is as long as `entries`.
void sort_by_prefix(std::span<SortEntry> entries, std::span<SortEntry> scratch);

/// The places of `pairs`, in the order of their keys' prefixes.
template <class Pair>
std::vector<SortEntry> sorted_by_prefix(const std::vector<Pair>& pairs, Order order) {
  std::vector<SortEntry> entries(pairs.size());
  std::vector<SortEntry> scratch(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) entries[i] = {sort_prefix(pairs[i].first, order), i};
  sort_by_prefix(entries, scratch);
  return entries;
}

/// Orders the runs of equal prefixes in sorted entries.
void break_ties(std::span<SortEntry> entries, const std::function<bool(std::size_t, std::size_t)>& precedes);

/// Sorts by the records' texts, a prefix at a time. It sets the prefixes itself.
void sort_by_text(std::span<SortEntry> entries, std::span<SortEntry> scratch, Order order,
                  const SortTexts& texts);

/// For each prefix, how many of the sorted `bounds` are below it.
void count_bounds_below(std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> prefixes,
                        std::uint32_t* counts);

}  // namespace iskra::detail
