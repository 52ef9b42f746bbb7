#pragma once

#include <iskra/rdd/node.hpp>

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "rdd/recipes.hpp"

namespace iskra::detail {

/// Never changed, only replaced, so that a job sees one version of each RDD.
struct RddNode::State {
  RddShape shape;
  RddRecipe recipe;
  Bytes encoded_recipe;
  std::shared_ptr<const void> keep_alive;
  StorageLevel storage = StorageLevel::none;
  bool was_persisted = false;
  std::function<void(const NodePtr&)> write_checkpoint;
  bool is_checkpointed = false;
};

struct RddNode::Snapshot {
  /// In rising id order.
  std::vector<std::pair<NodePtr, std::shared_ptr<const State>>> nodes;
};

}  // namespace iskra::detail
