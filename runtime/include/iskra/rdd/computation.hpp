#pragma once

#include <iskra/base/random.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/rdd/function_table.hpp>
#include <iskra/rdd/node.hpp>
#include <iskra/rdd/partition.hpp>
#include <iskra/rdd/poison.hpp>
#include <iskra/rdd/range_stream.hpp>

#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace iskra::detail {

/// How an executor computes the partitions of one RDD. Its tasks share one.
class Computation {
 public:
  virtual ~Computation() = default;

  /// `random` is what TaskContext::random gives while this partition's records are computed.
  virtual std::unique_ptr<AnyStream> open(const Partition& partition, Random random, bool poison) const = 0;
};

/// Makes `own` the task's generator while it lives.
class RandomScope {
 public:
  RandomScope(TaskContext& task, Random& own) noexcept : current_(task.random()), own_(own) {
    std::swap(current_, own_);
  }
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;
  ~RandomScope() { std::swap(current_, own_); }

 private:
  Random& current_;
  Random& own_;
};

/// Keeps an RDD's draws apart from those of its parents and children, which differ from job to job.
template <class T>
class OwnRandomStream final : public Stream<T> {
 public:
  OwnRandomStream(TaskContext& task, Random random, StreamPtr<T> source)
      : task_(task), random_(random), source_(std::move(source)) {}

  std::span<T> next() override {
    const RandomScope scope(task_, random_);
    return source_->next();
  }

  std::span<const T> read() override {
    const RandomScope scope(task_, random_);
    return source_->read();
  }

 private:
  TaskContext& task_;
  Random random_;
  StreamPtr<T> source_;
};

/// An encodable struct whose `compute(partition)` gives a stream, or a range, of that partition's records.
template <class Operator>
concept RddOperator = requires(const Operator& op, const Partition& partition) {
  op.compute(partition);
};

template <class T, RddOperator Operator>
struct ComputationOf final : Computation {
  std::unique_ptr<AnyStream> open(const Partition& partition, Random random, bool poison) const override {
    StreamPtr<T> stream;
    if constexpr (std::is_convertible_v<decltype(state.compute(partition)), StreamPtr<T>>) {
      const RandomScope scope(partition.task(), random);
      stream = state.compute(partition);
    } else {
      stream = range_stream<T>(partition.task(), partition, [this](const Partition& kept) -> decltype(auto) {
        return state.compute(kept);
      });
    }
    return poisoned_if(poison,
                       StreamPtr<T>(new OwnRandomStream<T>(partition.task(), random, std::move(stream))));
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
