#include "dag/placement.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <utility>

namespace iskra::scheduling {
namespace {

constexpr std::uint64_t reducer_locality_percent = 20;

class Placement {
 public:
  Placement(std::span<const RddDescription* const> rdds, const CacheLocations& caches,
            const MapOutputTracker* outputs)
      : rdds_(rdds), caches_(caches), outputs_(outputs), sources_(rdds.size()) {
    for (std::size_t position = 0; position < rdds.size(); ++position) survey(position);
  }

  bool has_preferences() const { return sources_.back().may_prefer; }

  /// Depth first, so that the first narrow parent with a preference wins.
  std::vector<TaskLocation> of(int partition) {
    visited_.clear();
    stack_.assign(1, {rdds_.size() - 1, partition});
    while (!stack_.empty()) {
      const Place place = stack_.back();
      stack_.pop_back();
      // Only past a fork can a place come up twice.
      if ((!stack_.empty() || !visited_.empty()) && !visited_.insert(place).second) continue;
      std::vector<TaskLocation> found = own_preference(place);
      if (!found.empty()) return found;
      push_parents(place);
    }
    return {};
  }

 private:
  using Place = std::pair<std::size_t, int>;  // An RDD's position, and a partition of it.

  struct Parent {
    std::size_t position;
    const DependencyDescription* dependency;
  };

  struct Sources {
    bool may_prefer = false;
    bool is_unsurveyed_reducer = false;  // Most that lie behind a cache are never looked at.
    std::vector<std::vector<TaskLocation>> reducer_hosts;  // By partition.
    std::optional<CacheId> cache;
    std::vector<Parent> narrow;    // Those that may prefer.
    bool is_concatenation = true;  // They are ranges that follow each other, as in a union.
  };

  static const RangeEdge* range_of(const Parent& parent) {
    return std::get_if<RangeEdge>(&parent.dependency->edge);
  }

  void survey(std::size_t position) {
    const RddDescription& rdd = *rdds_[position];
    Sources& sources = sources_[position];
    if (caches_.is_partly_cached(rdd.id)) sources.cache = caches_.cache_of(rdd.id);
    bool is_reducer = outputs_ != nullptr && !rdd.dependencies.empty();
    int covered = 0;
    for (const DependencyDescription& dependency : rdd.dependencies) {
      const auto* shuffle = std::get_if<ShuffleEdge>(&dependency.edge);
      is_reducer = is_reducer && shuffle != nullptr && outputs_->has_sizes(shuffle->shuffle);
      if (shuffle != nullptr) continue;
      const auto parent = static_cast<std::size_t>(
          std::ranges::lower_bound(rdds_, dependency.parent, {}, &RddDescription::id) - rdds_.begin());
      if (!sources_[parent].may_prefer) continue;
      const RangeEdge* range = range_of(sources.narrow.emplace_back(Parent{parent, &dependency}));
      sources.is_concatenation =
          sources.is_concatenation && range != nullptr && range->first_child >= covered;
      if (range != nullptr) covered = range->first_child + range->length;
    }
    sources.is_unsurveyed_reducer = is_reducer;
    sources.may_prefer =
        sources.cache || is_reducer || !sources.narrow.empty() || !rdd.preferred_locations.empty();
  }

  std::vector<TaskLocation> own_preference(Place place) {
    const auto [position, partition] = place;
    const RddDescription& rdd = *rdds_[position];
    Sources& sources = sources_[position];
    std::vector<TaskLocation> found;
    if (sources.cache) {
      for (const BlockHolder* holder : caches_.holders(*sources.cache, partition)) {
        found.push_back({holder->id.host, holder->id.executor});
      }
    }
    if (found.empty() && !rdd.preferred_locations.empty()) {
      found = rdd.preferred_locations[static_cast<std::size_t>(partition)];
    }
    if (found.empty() && std::exchange(sources.is_unsurveyed_reducer, false))
      sources.reducer_hosts = hosts_with_much_input(rdd);
    if (found.empty() && partition < std::ssize(sources.reducer_hosts)) {
      found = sources.reducer_hosts[static_cast<std::size_t>(partition)];
    }
    return found;
  }

  std::vector<std::vector<TaskLocation>> hosts_with_much_input(const RddDescription& rdd) const {
    InputSizes sizes;
    for (const DependencyDescription& dependency : rdd.dependencies) {
      outputs_->add_input_sizes(std::get<ShuffleEdge>(dependency.edge).shuffle, sizes);
    }
    std::vector<std::uint64_t> totals;
    for (const auto& [host, bytes] : sizes) {
      totals.resize(std::max(totals.size(), bytes.size()));
      std::transform(bytes.begin(), bytes.end(), totals.begin(), totals.begin(), std::plus{});
    }
    std::vector<std::vector<TaskLocation>> hosts(totals.size());
    for (const auto& [host, bytes] : sizes) {
      for (std::size_t partition = 0; partition < bytes.size(); ++partition) {
        if (bytes[partition] > 0 && bytes[partition] * 100 >= totals[partition] * reducer_locality_percent) {
          hosts[partition].push_back({std::string(host), {}});
        }
      }
    }
    return hosts;
  }

  void push_parents(Place place) {
    const auto [position, partition] = place;
    const Sources& sources = sources_[position];
    auto end = sources.narrow.end();
    if (sources.is_concatenation) {
      end = std::ranges::upper_bound(sources.narrow, partition, {},
                                     [](const Parent& parent) { return range_of(parent)->first_child; });
    }
    while (end != sources.narrow.begin()) {
      const Parent& parent = *--end;
      if (const RangeEdge* range = range_of(parent)) {
        const int offset = partition - range->first_child;
        if (offset >= 0 && offset < range->length) stack_.emplace_back(parent.position, offset);
      } else {
        const auto& read =
            std::get<NarrowEdge>(parent.dependency->edge).parents[static_cast<std::size_t>(partition)];
        for (auto each = read.rbegin(); each != read.rend(); ++each)
          stack_.emplace_back(parent.position, *each);
      }
      if (sources.is_concatenation) break;
    }
  }

  std::span<const RddDescription* const> rdds_;
  const CacheLocations& caches_;
  const MapOutputTracker* outputs_;
  std::vector<Sources> sources_;
  std::vector<Place> stack_;
  std::set<Place> visited_;
};

}  // namespace

PreferredLocations place_tasks(std::span<const RddDescription* const> rdds, std::span<const int> partitions,
                               const CacheLocations& caches, const MapOutputTracker* outputs) {
  Placement placement(rdds, caches, outputs);
  if (!placement.has_preferences()) return {};
  std::vector<TaskLocation> found;
  return PreferredLocations::of(
      partitions.size(), [&](std::size_t index) -> const auto& {
        found = placement.of(partitions[index]);
        return found;
      });
}

}  // namespace iskra::scheduling
