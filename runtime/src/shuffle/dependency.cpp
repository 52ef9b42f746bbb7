#include <iskra/shuffle/dependency.hpp>

#include "rdd/recipes.hpp"

namespace iskra::detail {
namespace {

struct ShuffleLease {
  ~ShuffleLease() { driver->remove_shuffle(shuffle); }

  std::shared_ptr<Driver> driver;
  ShuffleId shuffle;
  Partitioner partitioner;
  std::shared_ptr<const void> keep_alive;
};

}  // namespace

Dependency new_shuffle(const NodePtr& parent, const Partitioner& partitioner, const Bytes& writer,
                       std::shared_ptr<const void> keep_alive) {
  const ShuffleId shuffle = parent->driver()->new_shuffle_id();
  std::shared_ptr<const ShuffleLease> lease(
      new ShuffleLease{parent->driver(), shuffle, partitioner, std::move(keep_alive)});
  return {parent, ShuffleEdge{shuffle, partitioner.partitions(), encode(WorkRecipe{shuffle, writer})},
          std::move(lease)};
}

RddShape keyed_shape(std::string name, const Partitioner& partitioner, std::vector<Dependency> inputs) {
  // The order of the records depends on when memory ran out.
  return {.name = std::move(name),
          .partitions = partitioner.partitions(),
          .dependencies = std::move(inputs),
          .partitioner = partitioner,
          .determinism = Determinism::unordered};
}

}  // namespace iskra::detail
