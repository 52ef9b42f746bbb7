#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/map_status.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace iskra {

class Partition;
class TaskContext;

namespace detail {

class Action;
class AnyStream;
class CacheFormat;
class Computation;
class MapWriter;

/// A stage's lineage, decoded and ready to run. Its tasks may share it across threads.
class StagePlan {
 public:
  /// Throws ErrorKind::corrupt if the lineage is not one that this program made.
  explicit StagePlan(const StageLineage& lineage);

  /// Computes the task's partition. Gives the action's result, or in a map stage the status of the output.
  std::variant<Bytes, MapStatus> run(TaskContext& task) const;

 private:
  friend class iskra::Partition;

  struct Input {
    std::variant<RangeEdge, NarrowEdge, ShuffleEdge> edge;
    std::size_t parent = 0;  ///< Its place in rdds_, unless the edge is a shuffle.
  };

  struct Step {
    RddId id = 0;
    int partitions = 0;
    std::vector<Input> inputs;
    std::shared_ptr<const Computation> computation;
    std::shared_ptr<const CacheFormat> cache_format;
    CacheId cache = -1;
    StorageLevel storage = StorageLevel::none;
    bool poisons_batches = false;
    bool has_inputs_in_a_row = true;  ///< Each is a range of partitions after the one before, as in a union.
    std::size_t depth = 1;
  };

  void add_step(const Lineage& rdds);
  const Input& input(std::size_t rdd, int dependency) const;
  std::unique_ptr<AnyStream> open(std::size_t rdd, int partition, TaskContext& task) const;
  std::variant<Bytes, MapStatus> run_here(TaskContext& task) const;

  std::vector<Step> rdds_;
  std::optional<ShuffleId> shuffle_;
  std::shared_ptr<const MapWriter> writer_;
  std::shared_ptr<const Action> action_;
};

}  // namespace detail
}  // namespace iskra
