#include <iskra/rdd/stage_plan.hpp>

#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rdd/cache_format.hpp>
#include <iskra/rdd/job.hpp>
#include <iskra/shuffle/dependency.hpp>
#include <iskra/storage/block_manager.hpp>

#include <algorithm>

#include "rdd/recipes.hpp"

namespace iskra {
namespace detail {
namespace {

/// Each RDD of a chain calls its parent, so a long chain runs on a stack of its own.
constexpr std::size_t deepest_on_own_stack = 64;
constexpr std::size_t stack_bytes_per_rdd = std::size_t{16} << 10;
constexpr std::size_t stack_bytes_for_users = std::size_t{8} << 20;

[[noreturn]] void throw_bad_lineage(const char* cause) {
  throw Error(ErrorKind::corrupt, concat("a stage's lineage is malformed: ", cause));
}

}  // namespace

StagePlan::StagePlan(const StageLineage& lineage) {
  if (lineage.rdds.empty()) throw_bad_lineage("it has no RDD");
  while (rdds_.size() < lineage.rdds.size()) add_step(lineage.rdds);
  const auto work = decode<WorkRecipe>(lineage.work);
  shuffle_ = work.shuffle;
  if (shuffle_) {
    writer_ = receive_object<MapWriter>(work.body);
  } else {
    action_ = receive_object<Action>(work.body);
  }
}

void StagePlan::add_step(const Lineage& rdds) {
  const auto earlier = std::span(rdds).first(rdds_.size());
  const RddDescription& rdd = rdds[rdds_.size()];
  const auto recipe = decode<RddRecipe>(rdd.computation);
  Step step{.id = rdd.id,
            .partitions = rdd.partitions,
            .computation = receive_object<Computation>(recipe.computation),
            .cache = rdd.cache,
            .storage = rdd.storage,
            .poisons_batches = recipe.poisons_batches};
  if (rdd.storage != StorageLevel::none) step.cache_format = receive_object<CacheFormat>(recipe.cache_format);
  std::int64_t row_end = 0;
  for (const DependencyDescription& dependency : rdd.dependencies) {
    const auto* range = std::get_if<RangeEdge>(&dependency.edge);
    step.has_inputs_in_a_row &= range != nullptr && range->first_child == row_end && range->length >= 0;
    if (range != nullptr) row_end += range->length;
    Input& input = step.inputs.emplace_back(Input{dependency.edge});
    if (std::holds_alternative<ShuffleEdge>(dependency.edge)) continue;
    const auto parent = std::ranges::lower_bound(earlier, dependency.parent, {}, &RddDescription::id);
    if (parent == earlier.end() || parent->id != dependency.parent) throw_bad_lineage("a parent is missing");
    input.parent = static_cast<std::size_t>(parent - earlier.begin());
    step.depth = std::max(step.depth, rdds_[input.parent].depth + 1);
  }
  rdds_.push_back(std::move(step));
}

std::variant<Bytes, MapStatus> StagePlan::run(TaskContext& task) const {
  const std::size_t depth = rdds_.back().depth;
  if (depth <= deepest_on_own_stack) return run_here(task);
  std::variant<Bytes, MapStatus> output;
  run_on_stack(stack_bytes_for_users + depth * stack_bytes_per_rdd, [&] { output = run_here(task); });
  return output;
}

std::variant<Bytes, MapStatus> StagePlan::run_here(TaskContext& task) const {
  const std::unique_ptr<AnyStream> records = open(rdds_.size() - 1, task.partition(), task);
  if (!shuffle_) return action_->run(*records, task);
  MapOutput output = writer_->write(*records, task);
  return task.blocks().put_map_output(*shuffle_, task, std::move(output.block), output.pieces_per_partition);
}

std::unique_ptr<AnyStream> StagePlan::open(std::size_t rdd, int partition, TaskContext& task) const {
  const Step& step = rdds_[rdd];
  if (partition < 0 || partition >= step.partitions) {
    throw Error(ErrorKind::invalid_argument,
                concat("partition ", partition, " was asked of an RDD with ", step.partitions));
  }
  const Partition wanted(*this, rdd, partition, task);
  const Random random = task.random_of(step.id, partition);
  if (!step.cache_format) return step.computation->open(wanted, random, step.poisons_batches);

  std::shared_ptr<const Block> block = task.blocks().find_cached(step.cache, partition, task);
  if (!block) {
    block = step.cache_format->write(*step.computation->open(wanted, random, step.poisons_batches), task);
    task.blocks().put_cached(step.cache, partition, block, step.storage);
  }
  return step.cache_format->read(std::move(block), task, step.poisons_batches);
}

const StagePlan::Input& StagePlan::input(std::size_t rdd, int dependency) const {
  const std::vector<Input>& inputs = rdds_[rdd].inputs;
  if (dependency < 0 || static_cast<std::size_t>(dependency) >= inputs.size()) {
    throw Error(ErrorKind::invalid_argument,
                concat("dependency ", dependency, " was asked of an RDD with ", inputs.size()));
  }
  return inputs[static_cast<std::size_t>(dependency)];
}

void throw_wrong_record_type() {
  throw Error(ErrorKind::invalid_argument, "a parent RDD was read as records of another type than it has");
}

}  // namespace detail

int Partition::dependencies() const { return static_cast<int>(plan_->rdds_[rdd_].inputs.size()); }

bool Partition::is_shuffle(int dependency) const {
  return std::holds_alternative<ShuffleEdge>(plan_->input(rdd_, dependency).edge);
}

std::vector<int> Partition::parent_partitions(int dependency) const {
  const auto& edge = plan_->input(rdd_, dependency).edge;
  if (const auto* narrow = std::get_if<NarrowEdge>(&edge))
    return narrow->parents.at(static_cast<std::size_t>(index_));
  const auto* range = std::get_if<RangeEdge>(&edge);
  if (range == nullptr || index_ < range->first_child || index_ - range->first_child >= range->length)
    return {};
  return {index_ - range->first_child};
}

std::vector<std::pair<int, int>> Partition::all_parent_partitions() const {
  const auto& step = plan_->rdds_[rdd_];
  int first = 0;
  int end = dependencies();
  if (step.has_inputs_in_a_row) {
    const auto after = std::ranges::upper_bound(step.inputs, index_, {}, [](const auto& input) {
      return std::get<RangeEdge>(input.edge).first_child;
    });
    end = static_cast<int>(after - step.inputs.begin());
    first = std::max(end - 1, 0);
  }
  std::vector<std::pair<int, int>> parents;
  for (int dependency = first; dependency < end; ++dependency) {
    for (const int parent : parent_partitions(dependency)) parents.emplace_back(dependency, parent);
  }
  return parents;
}

std::unique_ptr<detail::AnyStream> Partition::open(int dependency, int partition) const {
  if (is_shuffle(dependency)) {
    throw Error(ErrorKind::invalid_argument, "read a ShuffleDependency with shuffled(), not with parent()");
  }
  return plan_->open(plan_->input(rdd_, dependency).parent, partition, *task_);
}

std::vector<detail::Piece> Partition::fetch(int dependency, int pieces) const {
  const auto* edge = std::get_if<ShuffleEdge>(&plan_->input(rdd_, dependency).edge);
  if (edge == nullptr)
    throw Error(ErrorKind::invalid_argument, "read a narrow dependency with parent(), not with shuffled()");
  return task_->blocks().fetch_shuffle(edge->shuffle, index_, pieces, *task_);
}

}  // namespace iskra
