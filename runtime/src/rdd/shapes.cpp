#include <iskra/rdd/per_partition.hpp>

#include <iskra/base/text.hpp>
#include <iskra/rdd/sources.hpp>

#include <algorithm>
#include <numeric>

#include "rdd/recipes.hpp"

// How the partitions of union, coalesce, cartesian and zip follow from their parents'.
namespace iskra::detail {

RddShape union_shape(const std::vector<NodePtr>& parents) {
  std::vector<NodePtr> used = parents;
  std::erase_if(used, [](const NodePtr& parent) { return parent->partitions() == 0; });
  const auto has_same_partitioner = [&used](const NodePtr& parent) {
    return parent->partitioner() && parent->partitioner() == used.front()->partitioner();
  };
  if (!used.empty() && std::ranges::all_of(used, has_same_partitioner)) {
    return zipped_shape("union", used, {.preserves_partitioning = true});
  }
  RddShape shape{.name = "union"};
  for (const NodePtr& parent : used) {
    check_partition_count(std::int64_t{shape.partitions} + parent->partitions());
    shape.dependencies.push_back({parent, RangeEdge{shape.partitions, parent->partitions()}, nullptr});
    shape.partitions += parent->partitions();
  }
  return shape;
}

RddShape coalesce_shape(const NodePtr& parent, int partitions) {
  check_partition_count(partitions);
  partitions = std::min(partitions, parent->partitions());
  const auto start = [&](int group) {
    return static_cast<int>(slice_start(static_cast<std::uint64_t>(parent->partitions()), partitions, group));
  };
  std::vector<std::vector<int>> groups;
  for (int group = 0; group < partitions; ++group) {
    auto& members = groups.emplace_back(start(group + 1) - start(group));
    std::iota(members.begin(), members.end(), start(group));
  }
  return {.name = "coalesce",
          .partitions = partitions,
          .dependencies = {NarrowDependency(RddBase(parent), std::move(groups))}};
}

RddShape cartesian_shape(const NodePtr& left, const NodePtr& right) {
  check_partition_count(std::int64_t{left->partitions()} * right->partitions(), 0);
  const int partitions = left->partitions() * right->partitions();
  std::vector<std::vector<int>> from_left;
  std::vector<std::vector<int>> from_right;
  for (int partition = 0; partition < partitions; ++partition) {
    from_left.push_back({partition / right->partitions()});
    from_right.push_back({partition % right->partitions()});
  }
  return {.name = "cartesian",
          .partitions = partitions,
          .dependencies = {NarrowDependency(RddBase(left), std::move(from_left)),
                           NarrowDependency(RddBase(right), std::move(from_right))}};
}

RddShape zipped_shape(std::string name, const std::vector<NodePtr>& parents, PartitionOptions options) {
  RddShape shape = child_shape(parents.front(), std::move(name), options.preserves_partitioning);
  shape.is_order_sensitive = options.is_order_sensitive;
  for (const NodePtr& parent : std::span(parents).subspan(1)) {
    if (parent->partitions() != shape.partitions) {
      throw Error(ErrorKind::invalid_argument,
                  concat(shape.name, " needs RDDs with equally many partitions, not ", shape.partitions,
                         " and ", parent->partitions()));
    }
    shape.dependencies.push_back(OneToOneDependency(RddBase(parent)));
  }
  return shape;
}

void throw_recounted(const char* call, int partition) {
  throw Error(ErrorKind::invalid_argument,
              concat("partition ", partition, " has another number of records than when ", call,
                     " counted them: checkpoint the RDD first"));
}

void throw_unequal_zip(int partition) {
  throw Error(ErrorKind::invalid_argument,
              concat("zip needs equally many records in both RDDs' partitions, but those of number ",
                     partition, " differ"));
}

}  // namespace iskra::detail
