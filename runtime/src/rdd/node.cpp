#include <iskra/rdd/node.hpp>

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/rdd/computation.hpp>
#include <iskra/rdd/rdd_base.hpp>

#include <algorithm>
#include <utility>

#include "rdd/node_state.hpp"
#include "rdd/recipes.hpp"

namespace iskra::detail {
namespace {

[[noreturn]] void throw_bad_shape(const RddShape& shape, std::string_view cause) {
  throw Error(ErrorKind::invalid_argument, concat("the RDD ", shape.name, " ", cause));
}

void check_dependency(const RddShape& shape, const Dependency& dependency) {
  const int parent_partitions = dependency.parent->partitions();
  if (const auto* range = std::get_if<RangeEdge>(&dependency.edge)) {
    if (range->first_child < 0 || range->length != parent_partitions ||
        range->length > shape.partitions - range->first_child) {
      throw_bad_shape(shape, "has fewer partitions than its one-to-one parent");
    }
  } else if (const auto* narrow = std::get_if<NarrowEdge>(&dependency.edge)) {
    if (std::ssize(narrow->parents) != shape.partitions) {
      throw_bad_shape(shape, "needs one list of parent partitions for each of its own");
    }
    for (const std::vector<int>& parents : narrow->parents) {
      if (std::ranges::any_of(parents,
                              [&](int parent) { return parent < 0 || parent >= parent_partitions; })) {
        throw_bad_shape(shape, "depends on a partition that its parent does not have");
      }
    }
  } else if (std::get<ShuffleEdge>(dependency.edge).reduce_partitions != shape.partitions) {
    throw_bad_shape(shape, "must have as many partitions as its shuffle's partitioner");
  }
}

void check_shape(const RddShape& shape, const std::shared_ptr<Driver>& driver) {
  check_partition_count(shape.partitions, 0);
  if (!shape.preferred_locations.empty() && std::ssize(shape.preferred_locations) != shape.partitions) {
    throw_bad_shape(shape, "needs one list of preferred locations for each partition, or none");
  }
  if (shape.partitioner && shape.partitioner->partitions() != shape.partitions) {
    throw_bad_shape(shape, "must have as many partitions as its partitioner");
  }
  for (const Dependency& dependency : shape.dependencies) {
    if (dependency.parent->driver() != driver) throw_bad_shape(shape, "has a parent from another context");
    check_dependency(shape, dependency);
  }
}

}  // namespace

void check_partition_count(std::int64_t partitions, int least) {
  if (partitions < least) {
    throw Error(ErrorKind::invalid_argument,
                concat("the number of partitions must be at least ", least, ", not ", partitions));
  }
  if (partitions > max_partitions) {
    throw Error(ErrorKind::limit,
                concat("an RDD has at most ", max_partitions, " partitions, not ", partitions));
  }
}

RddNode::RddNode(std::shared_ptr<Driver> driver, RddShape shape, Bytes computation,
                 std::shared_ptr<const void> keep_alive)
    : driver_(std::move(driver)),
      id_(driver_->new_rdd_id()),
      partitions_(shape.partitions),
      partitioner_(shape.partitioner),
      has_distinct_keys_(shape.has_distinct_keys) {
  check_shape(shape, driver_);
  State state{.shape = std::move(shape),
              .recipe = {std::move(computation), {}, driver_->conf().get_bool("spark.iskra.poisonBatches")},
              .keep_alive = std::move(keep_alive)};
  state.encoded_recipe = encode(state.recipe);
  state_ = std::make_shared<const State>(std::move(state));
}

RddNode::~RddNode() {
  if (state_->was_persisted) driver_->remove_cached(id_);
  // A state owns the parents, which own theirs. Only the outermost destructor lets go of states, so that
  // a long lineage does not recurse. Destructors never wait, so fibers may share the thread's list.
  thread_local std::vector<std::shared_ptr<const State>>* released = nullptr;
  if (released != nullptr) {
    released->push_back(std::move(state_));
    return;
  }
  std::vector<std::shared_ptr<const State>> states;
  released = &states;
  state_.reset();
  while (!states.empty()) {
    const std::shared_ptr<const State> last = std::move(states.back());
    states.pop_back();
  }
  released = nullptr;
}

std::shared_ptr<const RddNode::State> RddNode::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void RddNode::update(const std::function<void(State&)>& change) {
  std::shared_ptr<const State> old;  // Let go of outside the lock.
  const std::lock_guard lock(mutex_);
  State changed = *state_;
  change(changed);
  changed.encoded_recipe = encode(changed.recipe);
  old = std::exchange(state_, std::make_shared<const State>(std::move(changed)));
}

std::string RddNode::name() const { return state()->shape.name; }

void RddNode::set_name(std::string name) {
  update([&](State& state) { state.shape.name = std::move(name); });
}

StorageLevel RddNode::storage_level() const { return state()->storage; }

void RddNode::persist(StorageLevel level, Bytes format) {
  update([&](State& state) {
    if (state.storage != StorageLevel::none && state.storage != level) {
      throw Error(
          ErrorKind::invalid_argument,
          concat("the RDD ", state.shape.name, " has another storage level already: unpersist it first"));
    }
    state.storage = level;
    state.was_persisted = true;
    state.recipe.cache_format = std::move(format);
  });
}

void RddNode::unpersist() {
  if (storage_level() == StorageLevel::none) return;
  update([](State& state) { state.storage = StorageLevel::none; });
  driver_->remove_cached(id_);
}

void RddNode::checkpoint_after_action(std::function<void(const NodePtr&)> write) {
  update([&](State& state) {
    if (!state.is_checkpointed) state.write_checkpoint = std::move(write);
  });
}

void RddNode::replace_with(const RddNode& source) {
  const std::shared_ptr<const State> replacement = source.state();
  invariant(source.partitions_ == partitions_ && replacement->shape.dependencies.empty(),
            "a checkpoint has its RDD's partitions and no parent");
  update([&](State& state) {
    state.shape = {.name = state.shape.name,
                   .partitions = partitions_,
                   .preferred_locations = replacement->shape.preferred_locations};
    state.recipe.computation = replacement->recipe.computation;
    state.keep_alive = replacement->keep_alive;
    state.write_checkpoint = nullptr;
    state.is_checkpointed = true;
  });
}

bool RddNode::is_checkpointed() const { return state()->is_checkpointed; }

void RddNode::write_checkpoints(const Snapshot& snapshot) {
  // Ancestors first, so that their descendants' jobs read them instead of computing them again.
  for (const auto& [node, described] : snapshot.nodes) {
    if (!described->write_checkpoint) continue;
    std::function<void(const NodePtr&)> write;
    node->update([&write](State& state) { write = std::exchange(state.write_checkpoint, nullptr); });
    if (!write) continue;
    try {
      write(node);
    } catch (...) {
      node->checkpoint_after_action(write);
      throw;
    }
  }
}

NodePtr make_node(std::shared_ptr<Driver> driver, RddShape shape, Bytes computation,
                  std::shared_ptr<const void> keep_alive) {
  return std::make_shared<RddNode>(std::move(driver), std::move(shape), std::move(computation),
                                   std::move(keep_alive));
}

RddShape child_shape(const NodePtr& parent, std::string name, bool keeps_partitioner) {
  return {.name = std::move(name),
          .partitions = parent->partitions(),
          .dependencies = {OneToOneDependency(RddBase(parent))},
          .partitioner = keeps_partitioner ? parent->partitioner() : std::nullopt};
}

}  // namespace iskra::detail
