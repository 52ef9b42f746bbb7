#include "dag/plan.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <queue>
#include <utility>

namespace iskra::scheduling {
namespace {

[[noreturn]] void refuse(const RddDescription& rdd, const std::string& complaint) {
  throw Error(ErrorKind::invalid_argument, concat("RDD ", rdd.id, " (", rdd.name, ") ", complaint));
}

void check_partition(const RddDescription& rdd, int partition) {
  if (partition < 0 || partition >= rdd.partitions) {
    refuse(rdd, concat("has ", rdd.partitions, " partitions, so there is no partition ", partition));
  }
}

void check_edge(const RddDescription& child, const DependencyDescription& dependency,
                const RddDescription& parent) {
  if (const auto* range = std::get_if<RangeEdge>(&dependency.edge)) {
    if (range->length > 0) check_partition(parent, range->length - 1);
  } else if (const auto* narrow = std::get_if<NarrowEdge>(&dependency.edge)) {
    if (std::ssize(narrow->parents) != child.partitions)
      refuse(child, "must name parents for each partition");
    for (const auto& parents : narrow->parents) {
      for (const int partition : parents) check_partition(parent, partition);
    }
  }
}

auto order_of(const Plan::Shuffle& shuffle) { return std::pair{shuffle.map_rdd->id, shuffle.edge->shuffle}; }

}  // namespace

std::size_t position_in(const Lineage& lineage, RddId id) {
  return static_cast<std::size_t>(std::ranges::lower_bound(lineage, id, {}, &RddDescription::id) -
                                  lineage.begin());
}

void check_lineage(const Lineage& lineage, std::span<const int> partitions) {
  if (lineage.empty()) throw Error(ErrorKind::invalid_argument, "a job needs an RDD");
  const auto unordered = std::ranges::adjacent_find(lineage, std::greater_equal{}, &RddDescription::id);
  if (unordered != lineage.end()) refuse(*unordered, "is out of order in its lineage");
  for (const RddDescription& rdd : lineage) {
    if (rdd.partitions < 0) refuse(rdd, "has a negative number of partitions");
    if (!rdd.preferred_locations.empty() && std::ssize(rdd.preferred_locations) != rdd.partitions) {
      refuse(rdd, "must name preferred locations for each partition, or for none");
    }
    for (const std::uint32_t choice : rdd.preferred_locations.choices) {
      if (choice >= rdd.preferred_locations.lists.size())
        refuse(rdd, "chooses preferred locations that it lacks");
    }
    for (const DependencyDescription& dependency : rdd.dependencies) {
      if (dependency.parent >= rdd.id ||
          lineage[position_in(lineage, dependency.parent)].id != dependency.parent) {
        refuse(rdd, concat("depends on RDD ", dependency.parent, ", which does not come before it"));
      }
      check_edge(rdd, dependency, lineage[position_in(lineage, dependency.parent)]);
    }
  }
  for (const int partition : partitions) check_partition(lineage.back(), partition);
}

Plan::Plan(Lineage lineage, std::shared_ptr<const void> keep_alive)
    : lineage_(std::move(lineage)), keep_alive_(std::move(keep_alive)) {
  for (const RddDescription& child : lineage_) {
    for (const DependencyDescription& dependency : child.dependencies) {
      if (const auto* edge = std::get_if<ShuffleEdge>(&dependency.edge)) {
        shuffles_.push_back({&rdd(dependency.parent), edge});
      }
    }
  }
  // A shuffle's ancestors are all written by RDDs with lower ids than its own writer's.
  std::ranges::sort(shuffles_, {}, order_of);
  const auto same = [](const Shuffle& left, const Shuffle& right) {
    return order_of(left) == order_of(right);
  };
  shuffles_.erase(std::unique(shuffles_.begin(), shuffles_.end(), same), shuffles_.end());
}

const Plan::Shuffle* Plan::find_shuffle(ShuffleId id) const {
  const auto found = std::ranges::find(shuffles_, id, [](const Shuffle& each) { return each.edge->shuffle; });
  return found == shuffles_.end() ? nullptr : &*found;
}

Plan::Reach Plan::reach(RddId from, const std::function<bool(const RddDescription&)>& is_leaf) const {
  Reach reach;
  // Highest id first: all paths to an RDD are queued before it comes up, so its repeats are adjacent.
  std::priority_queue<RddId> frontier;
  for (frontier.push(from); !frontier.empty();) {
    const RddId id = frontier.top();
    frontier.pop();
    if (!reach.rdds.empty() && reach.rdds.back()->id == id) continue;
    const RddDescription& next = *reach.rdds.emplace_back(&rdd(id));
    if (is_leaf && is_leaf(next)) continue;
    for (const DependencyDescription& dependency : next.dependencies) {
      if (const auto* edge = std::get_if<ShuffleEdge>(&dependency.edge)) {
        reach.shuffles.push_back(edge->shuffle);
      } else {
        frontier.push(dependency.parent);
      }
    }
  }
  std::ranges::reverse(reach.rdds);
  std::ranges::sort(reach.shuffles);
  reach.shuffles.erase(std::unique(reach.shuffles.begin(), reach.shuffles.end()), reach.shuffles.end());
  return reach;
}

}  // namespace iskra::scheduling
