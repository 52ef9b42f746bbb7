#pragma once

#include <iskra/rdd/computation.hpp>
#include <iskra/rdd/rdd_base.hpp>
#include <iskra/shuffle/routing.hpp>

#include <memory>
#include <utility>

namespace iskra {
namespace detail {

struct MapOutput {
  std::shared_ptr<const Block> block;
  int pieces_per_partition = 1;
};

/// What each task of a map stage does with its partition.
class MapWriter {
 public:
  virtual ~MapWriter() = default;
  virtual MapOutput write(AnyStream& records, TaskContext& task) const = 0;
};

/// `Body` is an encodable struct, called as `body(Stream<T>&, TaskContext&)`.
template <class T, class Body>
struct MapWriterOf final : MapWriter {
  MapOutput write(AnyStream& records, TaskContext& task) const override {
    return state(stream_cast<T>(records), task);
  }

  Body state;
};

/// Registers a shuffle, whose output is removed with the last copy of the result.
Dependency new_shuffle(const NodePtr& parent, const Partitioner& partitioner, const Bytes& writer,
                       std::shared_ptr<const void> keep_alive);

template <class T, class Body>
Dependency shuffle_with(const NodePtr& parent, const Partitioner& partitioner, Body body) {
  const Bytes writer = ship_object<MapWriter, MapWriterOf<T, Body>>(body);
  return new_shuffle(parent, partitioner, writer, keep(std::move(body)));
}

inline Layout layout_of(const Partitioner& partitioner, int pieces) {
  return {.partitions = partitioner.partitions(), .router = partitioner.router(), .pieces = pieces};
}

template <class K, class V>
struct WritePairs {
  MapOutput operator()(Stream<std::pair<K, V>>& records, TaskContext& task) const {
    return {write_pairs(task, layout, records), layout.pieces};
  }

  Layout layout;
};

/// The pairs of `parent` under `partitioner`: through a shuffle, unless they are in place already.
template <class K, class V>
Dependency partitioned_input(const NodePtr& parent, const Partitioner& partitioner, int pieces) {
  if (parent->partitioner() == partitioner) return OneToOneDependency(RddBase(parent));
  return shuffle_with<std::pair<K, V>>(parent, partitioner, WritePairs<K, V>{layout_of(partitioner, pieces)});
}

/// The shape of an RDD that works through such inputs piece by piece.
RddShape keyed_shape(std::string name, const Partitioner& partitioner, std::vector<Dependency> inputs);

}  // namespace detail

/// Partition `i` reads the parent's pairs whose keys the partitioner puts in `i`.
struct ShuffleDependency : Dependency {
  template <class K, class V>
  ShuffleDependency(const Rdd<std::pair<K, V>>& rdd, const Partitioner& partitioner)
      : Dependency(detail::shuffle_with<std::pair<K, V>>(
            rdd.node(), partitioner, detail::WritePairs<K, V>{detail::layout_of(partitioner, 1)})) {}
};

}  // namespace iskra
