#pragma once

#include <iskra/rdd/call.hpp>
#include <iskra/rdd/computation.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>

// map, filter and flat_map. Each is one loop over a batch, with the user's function inlined.
namespace iskra::detail {

/// An operator whose stream is made of its parent's stream and its function.
template <class T, class OutputStream, class Fn>
struct Unary {
  auto compute(const Partition& partition) const {
    return std::make_unique<OutputStream>(partition, partition.stream<T>(), function);
  }

  Fn function;
};

struct First {
  template <class K, class V>
  K&& operator()(std::pair<K, V>&& record) const noexcept {
    return std::move(record.first);
  }
};

struct Second {
  template <class K, class V>
  V&& operator()(std::pair<K, V>&& record) const noexcept {
    return std::move(record.second);
  }
};

template <class T, class U, class Fn>
class MapStream final : public Stream<U> {
 public:
  MapStream(const Partition&, StreamPtr<T> input, const Fn& function)
      : input_(std::move(input)), function_(function) {}

  std::span<U> next() override {
    const std::span<Input> records = input_.pull();
    const std::span<U> slots = batch_.start(records.size());
    const std::size_t used = fill(records.data(), slots.data(), slots.size());
    input_.consume(used);
    return slots.first(used);
  }

 private:
  /// What borrows from its input must not borrow from a passing copy.
  using Input = std::conditional_t<is_borrowed<U>, T, Pulled<T>>;

  // With no aliasing, captures and extra arguments are loaded once.
  std::size_t fill(Input* __restrict records, U* __restrict slots, std::size_t count) {
    const Fn& function = function_;
    for (std::size_t i = 0; i < count; ++i) {
      auto&& record = writable(records[i]);
      if constexpr (holds_heap<U> && (std::is_same_v<Fn, First> || std::is_same_v<Fn, Second>)) {
        // The input's slot gets memory to reuse in return.
        U&& field = call_with(function, record);
        std::swap(slots[i], field);
      } else {
        assign(slots[i], call_with(function, record));
      }
      if (!batch_.has_room_after(slots[i])) return i + 1;
    }
    return count;
  }

  Upstream<Input> input_;
  const Fn& function_;
  Batch<U> batch_;
};

template <class T, class U, class Fn>
NodePtr map_node(RddShape shape, Fn function) {
  const std::shared_ptr<Driver> driver = shape.dependencies.front().parent->driver();
  return make_node<U>(driver, std::move(shape), Unary<T, MapStream<T, U, Fn>, Fn>{std::move(function)});
}

/// Gives the records of a stream that a predicate keeps.
template <class T>
class Sieve {
 public:
  explicit Sieve(StreamPtr<T> input) : input_(std::move(input)) {}

  template <class Predicate>
  std::span<T> next(const Predicate& keeps) {
    for (auto records = pull(*input_); !records.empty(); records = pull(*input_)) {
      T* const slots = room_for(records);
      std::size_t kept = 0;
      for (Pulled<T>& record : records) {
        const bool is_kept = static_cast<bool>(keeps(std::as_const(record)));
        if constexpr (!holds_heap<T> && sizeof(T) <= 32) {
          slots[kept] = record;  // Cheaper than a branch that cannot be predicted.
        } else if constexpr (is_read_in_place<T>) {
          if (is_kept) slots[kept] = record;
        } else if (is_kept && &slots[kept] != &record) {
          std::swap(slots[kept], record);
        }
        kept += is_kept ? 1 : 0;
      }
      if (kept != 0) return {slots, kept};
    }
    return {};
  }

 private:
  T* room_for(std::span<T> records) noexcept { return records.data(); }
  T* room_for(std::span<const T> records) { return batch_.start(records.size()).data(); }

  StreamPtr<T> input_;
  Batch<T> batch_;
};

template <class T, class Fn>
class FilterStream final : public Stream<T> {
 public:
  FilterStream(const Partition&, StreamPtr<T> input, const Fn& function)
      : input_(std::move(input)), function_(function) {}

  std::span<T> next() override { return input_.next(function_); }

 private:
  Sieve<T> input_;
  const Fn& function_;
};

/// What a flat_map applies its function to, and how an element of the result becomes a record.
struct WholeRecord {
  template <class T>
  static T& argument(T& record) {
    return record;
  }
  template <class T>
  static AssignElement store(const T&) {
    return {};
  }
};

struct ValueOfPair {
  template <class K, class V>
  static V& argument(std::pair<K, V>& record) {
    return record.second;
  }
  template <class K, class V>
  static auto store(const std::pair<K, V>& record) {
    return [&key = record.first](auto& slot, auto&& element) {
      slot.first = key;
      assign(slot.second, std::forward<decltype(element)>(element));
    };
  }
};

template <class T, class U, class Fn, class Part>
class FlatMapStream final : public Stream<U> {
 public:
  FlatMapStream(const Partition& partition, StreamPtr<T> input, const Fn& function)
      : task_(partition.task()), input_(std::move(input)), function_(function) {}

  std::span<U> next() override {
    task_.check_cancelled();
    const std::span<U> slots = batch_.start(wanted_);
    wanted_ = std::min(wanted_ * 4, batch_records);
    std::size_t used = 0;
    // Records that borrow from the input must be handed on before more input is pulled.
    while (!(is_borrowed<U> && used > 0 && input_.rest().empty()) && !input_.pull().empty()) {
      T& record = input_.rest().front();
      if (!range_) range_.emplace([&]() -> Range { return call_with(function_, Part::argument(record)); });
      if (range_->fill(batch_, slots, used, Part::store(record))) break;
      range_.reset();
      input_.consume(1);
    }
    return slots.first(used);
  }

 private:
  using Range = ResultOf<Fn, std::remove_reference_t<decltype(Part::argument(std::declval<T&>()))>>;

  TaskContext& task_;
  Upstream<T> input_;
  const Fn& function_;
  std::optional<RangeCursor<Range>> range_;
  Batch<U> batch_;
  std::size_t wanted_ = 32;
};

template <class K, class V, class Fn>
struct OnValue {
  using Output = std::pair<K, RecordOf<ResultOf<Fn, V>>>;

  Output operator()(std::pair<K, V>&& record) const {
    return {std::move(record.first), call_with(function, record.second)};
  }

  Fn function;
};

template <class T, class Fn>
struct KeyBy {
  using Key = RecordOf<std::invoke_result_t<const Fn&, const T&>>;

  std::pair<Key, T> operator()(T&& record) const {
    Key key = function(std::as_const(record));
    if constexpr (is_borrowed<Key>) {
      return {std::move(key), record};
    } else {
      return {std::move(key), std::move(record)};
    }
  }

  Fn function;
};

template <class T, class V>
struct WithValue {
  std::pair<T, V> operator()(T&& record) const { return {std::move(record), value}; }

  V value;
};

}  // namespace iskra::detail
