#pragma once

#include <iskra/rdd/computation.hpp>
#include <iskra/shuffle/block_streams.hpp>
#include <iskra/shuffle/dependency.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

// Operators that see whole partitions, or several.
namespace iskra {

/// What map_partitions and its kin cannot tell from their function.
struct PartitionOptions {
  /// The function leaves each key in its partition, so the RDD's partitioner still holds.
  bool preserves_partitioning = false;
  /// The same records in another order would give other results. A loss may then cost more to repair.
  bool is_order_sensitive = false;
};

namespace detail {

template <class Fn, class... Inputs>
decltype(auto) call_with_records(const Fn& function, Inputs&... inputs) {
  if constexpr (std::is_invocable_v<const Fn&, Inputs&...>) {
    return function(inputs...);
  } else {
    static_assert(std::is_invocable_v<const Fn&, Inputs...>,
                  "this function must take iskra::Records<T>&, where T holds std::string rather than "
                  "std::string_view, and then the extra arguments");
    return function(std::move(inputs)...);
  }
}

/// Gives the function the partitions of the same number of all parents, after that number if `with_index`.
template <bool with_index, class Fn, class... Inputs>
struct MapPartitions {
  using Arguments = std::tuple<int, Records<Inputs>...>;

  static decltype(auto) apply(const Fn& function, Arguments& arguments) {
    return std::apply(
        [&function]([[maybe_unused]] int& index, Records<Inputs>&... inputs) -> decltype(auto) {
          if constexpr (with_index) {
            return call_with_records(function, index, inputs...);
          } else {
            return call_with_records(function, inputs...);
          }
        },
        arguments);
  }

  auto compute(const Partition& partition) const {
    using Range = decltype(apply(function, std::declval<Arguments&>()));
    return range_stream<OwnedElement<Range>>(
        partition.task(), open(partition, std::index_sequence_for<Inputs...>{}),
        [this](Arguments& arguments) -> Range { return apply(function, arguments); });
  }

  template <std::size_t... dependencies>
  static Arguments open(const Partition& partition, std::index_sequence<dependencies...>) {
    return {partition.index(), partition.parent<Inputs>(static_cast<int>(dependencies))...};
  }

  Fn function;
};

/// A stream from an object whose `produce(slot)` fills one record, or returns false at the end.
template <class T, class Producer>
class ProducedStream final : public Stream<T> {
 public:
  template <class... Arguments>
  explicit ProducedStream(const Partition& partition, Arguments&&... arguments)
      : task_(partition.task()), producer_(partition, std::forward<Arguments>(arguments)...) {}

  std::span<T> next() override {
    task_.check_cancelled();
    const std::span<T> slots = batch_.start();
    std::size_t used = 0;
    while (used < slots.size() && producer_.produce(slots[used])) {
      if (!batch_.has_room_after(slots[used++])) break;
    }
    return slots.first(used);
  }

 private:
  TaskContext& task_;
  Producer producer_;
  Batch<T> batch_;
};

/// An operator with no state, whose stream is made from the partition alone.
template <class OutputStream>
struct Stateless {
  auto compute(const Partition& partition) const { return std::make_unique<OutputStream>(partition); }
};

/// The next record, or null at the end. It is valid until the next call.
template <class T>
T* take_one(Upstream<T>& input) {
  const std::span<T> rest = input.pull();
  if (rest.empty()) return nullptr;
  input.consume(1);
  return rest.data();
}

template <class T>
class ChainedStream final : public Stream<T> {
 public:
  ChainedStream(const Partition& partition, std::vector<std::pair<int, int>> parents)
      : partition_(partition), parents_(std::move(parents)) {}

  std::span<T> next() override { return advance(&Stream<T>::next); }
  std::span<const T> read() override { return advance(&Stream<T>::read); }

 private:
  template <class Span>
  Span advance(Span (Stream<T>::*get)()) {
    while (true) {
      if (const Span batch = current_ ? (*current_.*get)() : Span(); !batch.empty()) return batch;
      current_.reset();
      if (opened_ == parents_.size()) return {};
      const auto [dependency, parent] = parents_[opened_++];
      current_ = partition_.stream<T>(dependency, parent);
    }
  }

  Partition partition_;
  std::vector<std::pair<int, int>> parents_;
  std::size_t opened_ = 0;
  StreamPtr<T> current_;
};

/// Every parent partition that this one depends on, one after another: union and coalesce.
template <class T>
struct Concatenate {
  StreamPtr<T> compute(const Partition& partition) const {
    auto parents = partition.all_parent_partitions();
    if (parents.size() == 1) return partition.stream<T>(parents[0].first, parents[0].second);
    return std::make_unique<ChainedStream<T>>(partition, std::move(parents));
  }
};

RddShape union_shape(const std::vector<NodePtr>& parents);
RddShape coalesce_shape(const NodePtr& parent, int partitions);
RddShape cartesian_shape(const NodePtr& left, const NodePtr& right);
/// Throws ErrorKind::invalid_argument unless the parents have equally many partitions.
RddShape zipped_shape(std::string name, const std::vector<NodePtr>& parents, PartitionOptions options);

[[noreturn]] void throw_unequal_zip(int partition);
/// A partition no longer has as many records as an earlier job of `call` counted.
[[noreturn]] void throw_recounted(const char* call, int partition);

template <class T, class U>
class Zipper {
 public:
  explicit Zipper(const Partition& partition)
      : index_(partition.index()), left_(partition.stream<T>(0)), right_(partition.stream<U>(1)) {}

  bool produce(std::pair<T, U>& slot) {
    T* left = take_one(left_);
    U* right = take_one(right_);
    if ((left == nullptr) != (right == nullptr)) throw_unequal_zip(index_);
    if (left == nullptr) return false;
    std::swap(slot.first, *left);
    std::swap(slot.second, *right);
    return true;
  }

 private:
  int index_;
  Upstream<T> left_;
  Upstream<U> right_;
};

template <class T>
struct ZipWithIndex {
  class Counter {
   public:
    Counter(const Partition& partition, const ZipWithIndex& plan)
        : partition_(partition.index()), input_(partition.stream<T>()), step_(plan.step) {
      const auto index = static_cast<std::size_t>(partition_);
      next_ = plan.first_indices.at(index);
      if (!plan.counts.empty()) end_ = next_ + plan.counts.at(index);
    }

    bool produce(std::pair<T, std::int64_t>& slot) {
      T* record = take_one(input_);
      // Otherwise indices would be missing or given twice.
      if (end_ && (record == nullptr) != (next_ == *end_)) throw_recounted("zip_with_index", partition_);
      if (record == nullptr) return false;
      std::swap(slot.first, *record);
      slot.second = std::exchange(next_, next_ + step_);
      return true;
    }

   private:
    int partition_;
    Upstream<T> input_;
    std::int64_t step_;
    std::int64_t next_ = 0;
    std::optional<std::int64_t> end_;
  };

  auto compute(const Partition& partition) const {
    return std::make_unique<ProducedStream<std::pair<T, std::int64_t>, Counter>>(partition, *this);
  }

  std::vector<std::int64_t> first_indices;
  std::int64_t step = 1;
  std::vector<std::int64_t> counts;  ///< Of each partition, if a job counted them.
};

/// Computes the right partition once, and reads it again for each record on the left.
template <class T, class U>
class Multiplier {
 public:
  explicit Multiplier(const Partition& partition)
      : task_(partition.task()),
        right_block_(
            write_block(task_.blocks(), *partition.stream<U>(1, partition.parent_partitions(1).at(0)))),
        left_(partition.stream<T>(0, partition.parent_partitions(0).at(0))) {}

  bool produce(std::pair<T, U>& slot) {
    if (position_ == right_.size() && !advance()) return false;
    slot.first = *current_;
    slot.second = right_[position_++];
    return true;
  }

 private:
  bool advance() {
    if (right_block_->records() == 0) return false;
    position_ = 0;
    const bool is_one_batch = right_.size() == right_block_->records();
    if (!is_one_batch && right_stream_ && !(right_ = right_stream_->next()).empty()) return true;
    current_ = take_one(left_);
    if (current_ == nullptr) {
      position_ = right_.size();
      return false;
    }
    if (!is_one_batch) {
      right_stream_ = read_piece<U>(task_, {{right_block_, 0}});
      right_ = right_stream_->next();
    }
    return true;
  }

  TaskContext& task_;
  std::shared_ptr<const Block> right_block_;
  Upstream<T> left_;
  const T* current_ = nullptr;
  StreamPtr<U> right_stream_;
  std::span<U> right_;
  std::size_t position_ = 0;
};

template <class T>
class GlomStream final : public Stream<std::vector<T>> {
 public:
  explicit GlomStream(const Partition& partition)
      : input_(partition.stream<T>()), memory_(partition.task().blocks()) {}

  std::span<std::vector<T>> next() override {
    if (!input_) return {};
    std::size_t bytes = 0;
    for (auto batch = input_->next(); !batch.empty(); batch = input_->next()) {
      for (T& record : batch) {
        bytes += 2 * sizeof(T) + heap_bytes(record);
        all_.push_back(std::move(record));
      }
      memory_.resize_or_fail(bytes, "one partition, as glom's vector,");
    }
    input_.reset();
    return {&all_, 1};
  }

 private:
  StreamPtr<T> input_;
  MemoryReservation memory_;
  std::vector<T> all_;
};

/// Deals the records out in turn, starting at a place that depends on the map partition.
template <class T>
struct WriteRoundRobin {
  MapOutput operator()(Stream<T>& records, TaskContext& task) const {
    BlockWriter writer(task.blocks(), partitions);
    auto target = static_cast<int>(Random(0, static_cast<std::uint64_t>(task.partition()))
                                       .below(static_cast<std::uint64_t>(partitions)));
    for (auto batch = pull(records); !batch.empty(); batch = pull(records)) {
      for (const T& record : batch) {
        encode_to(writer.append(target, encoded_size(record)), record);
        if (++target == partitions) target = 0;
      }
    }
    return {writer.finish(), 1};
  }

  int partitions = 1;
};

template <class T>
struct ReadShuffle {
  StreamPtr<T> compute(const Partition& partition) const {
    return read_piece<T>(partition.task(), concatenate(partition.fetch(0, 1)));
  }
};

}  // namespace detail
}  // namespace iskra
