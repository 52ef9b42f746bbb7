#include <iskra/shuffle/prefix_sort.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t insertion_limit = 24;

void insertion_sort(std::span<const SortEntry> from, SortEntry* to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const SortEntry entry = from[i];
    std::size_t place = i;
    for (; place > 0 && entry.prefix < to[place - 1].prefix; --place) to[place] = to[place - 1];
    to[place] = entry;
  }
}

template <class Visit>
void for_each_tie(std::span<SortEntry> entries, const Visit& visit) {
  for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    while (end < entries.size() && entries[end].prefix == entries[begin].prefix) ++end;
    if (end - begin > 1) visit(entries.subspan(begin, end - begin));
  }
}

/// The first place from `depth` on at which the texts differ, or one ends. It looks ahead in growing steps,
/// since all but the last text may share far more, and would be compared again at every depth.
std::size_t skip_shared(std::span<const SortEntry> tie, std::size_t depth, const SortTexts& texts) {
  for (std::size_t step = 256;; step *= 8) {
    std::string_view shared = texts[tie.front().record].substr(depth, step);
    for (std::size_t i = 1; i < tie.size() && !shared.empty(); ++i)
      shared = shared_start(shared, texts[tie[i].record].substr(depth));
    depth += shared.size();
    if (shared.size() < step) return depth;
  }
}

}  // namespace

// Spreads the entries over about as many buckets as there are entries, by the leading bits in which they
// differ. Crowded buckets are sorted likewise, and one insertion pass does the rest.
void sort_by_prefix(std::span<SortEntry> entries, std::span<SortEntry> scratch) {
  if (entries.size() <= insertion_limit) return insertion_sort(entries, entries.data());
  if (std::ranges::is_sorted(entries, {}, &SortEntry::prefix)) return;

  std::uint64_t lowest = entries.front().prefix;
  std::uint64_t highest = lowest;
  for (const SortEntry& entry : entries) {
    lowest = std::min(lowest, entry.prefix);
    highest = std::max(highest, entry.prefix);
  }
  // Past the cache, few buckets first: each takes a cache line to write to.
  const bool fits_cache = entries.size() <= std::size_t{1} << 18;
  const int bits = fits_cache ? static_cast<int>(std::bit_width(entries.size())) : 9;
  const int shift = std::max(static_cast<int>(std::bit_width(highest - lowest)) - bits, 0);
  const auto bucket_of = [=](const SortEntry& entry) { return (entry.prefix - lowest) >> shift; };

  std::vector<std::uint32_t> ends(((highest - lowest) >> shift) + 1);
  for (const SortEntry& entry : entries) ++ends[bucket_of(entry)];
  std::vector<std::pair<std::uint32_t, std::uint32_t>> crowded;
  std::uint32_t total = 0;
  for (std::uint32_t& end : ends) {
    if (end > insertion_limit) crowded.emplace_back(total, end);
    total += std::exchange(end, total);
  }
  for (const SortEntry& entry : entries) scratch[ends[bucket_of(entry)]++] = entry;
  ends = std::vector<std::uint32_t>();
  for (const auto& [begin, size] : crowded)
    sort_by_prefix(scratch.subspan(begin, size), entries.subspan(begin, size));
  insertion_sort(scratch, entries.data());
}

void break_ties(std::span<SortEntry> entries, const std::function<bool(std::size_t, std::size_t)>& precedes) {
  const auto by_key = [&](const SortEntry& left, const SortEntry& right) {
    return precedes(left.record, right.record);
  };
  for_each_tie(entries, [&](std::span<SortEntry> tie) {
    if (!std::is_sorted(tie.begin(), tie.end(), by_key)) std::stable_sort(tie.begin(), tie.end(), by_key);
  });
}

void sort_by_text(std::span<SortEntry> entries, std::span<SortEntry> scratch, Order order,
                  const SortTexts& texts) {
  constexpr std::size_t prefix_bytes = 7;
  // A list rather than recursion, since texts may share megabytes.
  std::vector<std::pair<std::span<SortEntry>, std::size_t>> ties;
  if (entries.size() > 1) ties.emplace_back(entries, 0);
  while (!ties.empty()) {
    auto [tie, depth] = ties.back();
    ties.pop_back();
    depth = skip_shared(tie, depth, texts);
    for (SortEntry& entry : tie)
      entry.prefix = in_order(text_prefix(texts[entry.record].substr(depth)), order);
    sort_by_prefix(tie, scratch.first(tie.size()));
    const std::size_t deeper = depth + prefix_bytes;
    for_each_tie(tie, [&](std::span<SortEntry> inner) {
      if ((in_order(inner.front().prefix, order) & 0xff) > prefix_bytes) ties.emplace_back(inner, deeper);
    });
  }
}

// One step of the binary search for all prefixes at a time, so that no load waits for the one before.
void count_bounds_below(std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> prefixes,
                        std::uint32_t* counts) {
  std::fill_n(counts, prefixes.size(), 0);
  for (auto left = static_cast<std::uint32_t>(bounds.size()); left > 0; left /= 2) {
    const std::uint32_t step = (left + 1) / 2;
    const std::uint64_t* probes = bounds.data() + step - 1;
    for (std::size_t i = 0; i < prefixes.size(); ++i) {
      counts[i] += step & -static_cast<std::uint32_t>(probes[counts[i]] < prefixes[i]);
    }
  }
}

}  // namespace iskra::detail
