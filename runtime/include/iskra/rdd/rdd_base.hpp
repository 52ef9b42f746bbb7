#pragma once

#include <iskra/rdd/node.hpp>

#include <optional>
#include <string>
#include <utility>

namespace iskra {

template <class T>
class Rdd;

namespace detail {

/// The part of an Rdd that does not depend on its record type.
class RddBase {
 public:
  explicit RddBase(NodePtr node) : node_(std::move(node)) {}

  RddId id() const noexcept { return node_->id(); }
  int num_partitions() const noexcept { return node_->partitions(); }
  /// What places this RDD's keys, if that is known.
  const std::optional<Partitioner>& partitioner() const noexcept { return node_->partitioner(); }

  std::string name() const { return node_->name(); }
  StorageLevel storage_level() const { return node_->storage_level(); }
  bool is_checkpointed() const { return node_->is_checkpointed(); }

  /// What computing a partition again may change. It decides how much is redone after a loss.
  Determinism determinism() const { return node_->describe().lineage.back().determinism; }

  /// The lineage as an indented tree, with a branch at each shuffle.
  std::string to_debug_string() const { return node_->to_debug_string(); }

  const NodePtr& node() const noexcept { return node_; }

 private:
  NodePtr node_;
};

}  // namespace detail

/// Each partition reads the parent's partition of the same number.
struct OneToOneDependency : Dependency {
  explicit OneToOneDependency(const detail::RddBase& rdd)
      : Dependency{rdd.node(), RangeEdge{0, rdd.num_partitions()}, nullptr} {}
};

/// Partition `i` reads the parent's partitions `parents[i]`.
struct NarrowDependency : Dependency {
  NarrowDependency(const detail::RddBase& rdd, std::vector<std::vector<int>> parents)
      : Dependency{rdd.node(), NarrowEdge{std::move(parents)}, nullptr} {}
};

}  // namespace iskra
