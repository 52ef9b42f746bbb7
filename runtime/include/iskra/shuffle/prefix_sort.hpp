#pragma once

#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/routing.hpp>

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

/// Orders the runs of equal prefixes in sorted entries.
void break_ties(std::span<SortEntry> entries, const std::function<bool(std::size_t, std::size_t)>& precedes);

/// The same for text, by taking further prefixes.
void break_text_ties(std::span<SortEntry> entries, std::span<SortEntry> scratch, Order order,
                     const std::function<std::string_view(std::size_t)>& text_of);

/// For each prefix, how many of the sorted `bounds` are below it.
void count_bounds_below(std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> prefixes,
                        std::uint32_t* counts);

}  // namespace iskra::detail
