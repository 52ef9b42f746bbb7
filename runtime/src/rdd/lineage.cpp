#include <iskra/base/text.hpp>
#include <iskra/rdd/node.hpp>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "rdd/node_state.hpp"

// Walks of an RDD's ancestors. None recurses, and each visits an RDD once.
namespace iskra::detail {
namespace {

const RddDescription& find(const Lineage& lineage, RddId id) {
  return *std::ranges::lower_bound(lineage, id, {}, &RddDescription::id);
}

/// `earlier` holds the parents.
Determinism rate(const RddShape& shape, const Lineage& earlier) {
  Determinism input = Determinism::repeatable;
  for (const Dependency& dependency : shape.dependencies) {
    input = std::max(input, find(earlier, dependency.parent->id()).determinism);
    if (std::holds_alternative<ShuffleEdge>(dependency.edge)) input = std::max(input, Determinism::unordered);
  }
  if (input == Determinism::unordered && shape.is_order_sensitive) return Determinism::indeterminate;
  if (input == Determinism::unordered && shape.fixes_order) return Determinism::repeatable;
  return std::max(input, shape.determinism);
}

const char* describe_storage(StorageLevel level) {
  switch (level) {
    case StorageLevel::memory_only:
      return " [memory]";
    case StorageLevel::disk_only:
      return " [disk]";
    case StorageLevel::memory_and_disk:
      return " [memory and disk]";
    case StorageLevel::none:
      break;
  }
  return "";
}

}  // namespace

RddNode::Described RddNode::describe() {
  auto snapshot = std::make_shared<Snapshot>();
  auto& nodes = snapshot->nodes;
  nodes.emplace_back(shared_from_this(), state());
  std::unordered_set<RddId> seen;
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const State& visited = *nodes[next].second;
    for (const Dependency& dependency : visited.shape.dependencies) {
      if (seen.insert(dependency.parent->id()).second)
        nodes.emplace_back(dependency.parent, dependency.parent->state());
    }
  }
  std::ranges::sort(nodes, {}, [](const auto& entry) { return entry.first->id(); });

  Lineage lineage;
  lineage.reserve(nodes.size());
  for (const auto& [node, described] : nodes) {
    const RddShape& shape = described->shape;
    RddDescription rdd{.id = node->id(),
                       .name = shape.name,
                       .partitions = shape.partitions,
                       .preferred_locations = PreferredLocations::of(shape.preferred_locations),
                       .determinism = rate(shape, lineage),
                       .storage = described->storage,
                       .computation = described->encoded_recipe};
    rdd.basis_job = shape.basis_job;
    for (const Dependency& dependency : shape.dependencies) {
      rdd.dependencies.push_back({dependency.parent->id(), dependency.edge});
    }
    lineage.push_back(std::move(rdd));
  }
  return {std::move(lineage), std::move(snapshot)};
}

std::string RddNode::to_debug_string() {
  // Deeper shuffles are not indented further, or the text would grow with the square of their number.
  constexpr std::size_t deepest_indent = 20;
  struct Line {
    RddId rdd;
    std::size_t shuffles;
    bool starts_stage;
  };

  const Described described = describe();
  std::string text;
  std::set<RddId> shown;
  for (std::vector<Line> lines{{id_, 0, true}}; !lines.empty();) {
    const Line line = lines.back();
    lines.pop_back();
    const RddDescription& rdd = find(described.lineage, line.rdd);
    const RddNode& node =
        *described.snapshot->nodes[static_cast<std::size_t>(&rdd - described.lineage.data())].first;
    const bool is_first = shown.insert(rdd.id).second;
    text += concat(std::string(3 * std::min(line.shuffles, deepest_indent), ' '),
                   line.starts_stage ? concat(line.shuffles > 0 ? "+-(" : "(", rdd.partitions, ") ")
                                     : std::string(line.shuffles > 0 ? "   |  " : " |  "),
                   one_line(rdd.name), "[", rdd.id, "]", describe_storage(rdd.storage),
                   node.is_checkpointed() ? " [checkpointed]" : "", is_first ? "\n" : " (as above)\n");
    for (std::size_t i = is_first ? rdd.dependencies.size() : 0; i-- > 0;) {
      const bool is_shuffle = std::holds_alternative<ShuffleEdge>(rdd.dependencies[i].edge);
      lines.push_back({rdd.dependencies[i].parent, line.shuffles + (is_shuffle ? 1 : 0), is_shuffle});
    }
  }
  return text;
}

}  // namespace iskra::detail
