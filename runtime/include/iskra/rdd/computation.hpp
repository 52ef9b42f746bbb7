#pragma once

#include <iskra/rdd/function_table.hpp>
#include <iskra/rdd/node.hpp>
#include <iskra/rdd/partition.hpp>
#include <iskra/rdd/poison.hpp>
#include <iskra/rdd/range_stream.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace iskra::detail {

/// How an executor computes the partitions of one RDD. Its tasks share one.
class Computation {
 public:
  virtual ~Computation() = default;
  virtual std::unique_ptr<AnyStream> open(const Partition& partition, bool poison) const = 0;
};

/// An encodable struct whose `compute(partition)` gives a stream, or a range, of that partition's records.
template <class Operator>
concept RddOperator = requires(const Operator& op, const Partition& partition) {
  op.compute(partition);
};

template <class T, RddOperator Operator>
struct ComputationOf final : Computation {
  std::unique_ptr<AnyStream> open(const Partition& partition, bool poison) const override {
    StreamPtr<T> stream;
    if constexpr (std::is_convertible_v<decltype(state.compute(partition)), StreamPtr<T>>) {
      stream = state.compute(partition);
    } else {
      stream = range_stream<T>(partition.task(), partition, [this](const Partition& kept) -> decltype(auto) {
        return state.compute(kept);
      });
    }
    return poisoned_if(poison, std::move(stream));
  }

  Operator state;
};

NodePtr make_node(std::shared_ptr<Driver> driver, RddShape shape, Bytes computation,
                  std::shared_ptr<const void> keep_alive);

/// Something that lives as long as the handles in `state` should.
template <class State>
std::shared_ptr<const void> keep(State state) {
  if constexpr (std::is_trivially_destructible_v<State>) {
    return nullptr;
  } else {
    return std::make_shared<const State>(std::move(state));
  }
}

/// The node of an Rdd<T> that `op` computes. The streams that it opens may refer to it.
template <class T, RddOperator Operator>
NodePtr make_node(std::shared_ptr<Driver> driver, RddShape shape, Operator op) {
  check_record<T>();
  Bytes computation = ship_object<Computation, ComputationOf<T, Operator>>(op);
  return make_node(std::move(driver), std::move(shape), std::move(computation), keep(std::move(op)));
}

/// The shape of an RDD with one parent, partition for partition.
RddShape child_shape(const NodePtr& parent, std::string name, bool keeps_partitioner = false);

}  // namespace iskra::detail
