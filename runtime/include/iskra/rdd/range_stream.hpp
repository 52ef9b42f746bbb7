#pragma once

#include <iskra/executor/task_context.hpp>
#include <iskra/rdd/generator.hpp>
#include <iskra/rdd/stream.hpp>

#include <cstddef>
#include <iterator>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

// Turns what users' functions return (a container, a lazy range, a Generator or an optional) into batches.
namespace iskra::detail {

template <class R>
inline constexpr bool is_optional_result = false;
template <class T>
inline constexpr bool is_optional_result<std::optional<T>> = true;

template <class R>
inline constexpr bool is_generator = false;
template <class T>
inline constexpr bool is_generator<Generator<T>> = true;

template <class R>
auto begin_of(R& range) {
  if constexpr (is_optional_result<std::remove_const_t<R>>) {
    return range ? &*range : nullptr;
  } else {
    return std::ranges::begin(range);
  }
}

template <class R>
auto end_of(R& range) {
  if constexpr (is_optional_result<std::remove_const_t<R>>) {
    return range ? &*range + 1 : nullptr;
  } else {
    return std::ranges::end(range);
  }
}

template <class R>
concept RecordRange = is_optional_result<std::remove_cvref_t<R>> || std::ranges::input_range<R>;

template <class R>
using IteratorOf = decltype(begin_of(std::declval<std::remove_reference_t<R>&>()));

/// The record type that holds a value of T: a map's entries lose their const.
template <class T>
struct RecordOfValue {
  using Type = T;
};
template <class K, class V>
struct RecordOfValue<std::pair<K, V>> {
  using Type = std::pair<std::remove_cvref_t<K>, std::remove_cvref_t<V>>;
};
template <class T>
using RecordOf = typename RecordOfValue<std::remove_cvref_t<T>>::Type;

template <class R>
using OwnedElement = Owned<RecordOf<std::iter_value_t<IteratorOf<R>>>>;

/// Text stays borrowed unless the range itself may own it, since a batch outlives the range.
template <class R>
using ElementOf = std::conditional_t<std::is_trivially_destructible_v<R> ||
                                         (std::is_lvalue_reference_v<std::iter_reference_t<IteratorOf<R>>> &&
                                          !is_generator<R>),
                                     RecordOf<std::iter_value_t<IteratorOf<R>>>, OwnedElement<R>>;

struct AssignElement {
  template <class T, class Element>
  void operator()(T& slot, Element&& element) const {
    assign(slot, std::forward<Element>(element));
  }
};

/// A range that a function returned, by value or by reference, and how far it has been read.
template <RecordRange R>
class RangeCursor {
 public:
  template <class Make>
  explicit RangeCursor(const Make& make)
      : range_(make()), position_(begin_of(range_)), end_(end_of(range_)) {}
  RangeCursor(const RangeCursor&) = delete;
  RangeCursor& operator=(const RangeCursor&) = delete;

  /// Fills `slots` from `used` on. False once the range has ended, true if the batch has.
  template <class T, class Store = AssignElement>
  bool fill(Batch<T>& batch, std::span<T> slots, std::size_t& used, const Store& store = {}) {
    // Locals stay in registers, where members would be stored after each record.
    auto position = std::move(position_);
    T* slot = slots.data() + used;
    T* const last = slots.data() + slots.size() - 1;
    bool is_full = false;
    while (!is_full && position != end_) {
      if constexpr (owns_elements) {
        store(*slot, std::ranges::iter_move(position));
      } else {
        store(*slot, *position);
      }
      is_full = !batch.has_room_after(*slot) || slot == last;
      ++slot;
      ++position;
    }
    used = static_cast<std::size_t>(slot - slots.data());
    position_ = std::move(position);
    return is_full;
  }

 private:
  static constexpr bool owns_elements =
      !std::is_reference_v<R> && !std::ranges::enable_borrowed_range<R> && !std::ranges::enable_view<R>;

  R range_;
  IteratorOf<R> position_;
  decltype(end_of(std::declval<std::remove_reference_t<R>&>())) end_;
};

/// The elements of the range that `make(state)` returns. The range may refer to the state.
template <class T, class State, class Make>
class RangeStream final : public Stream<T> {
 public:
  RangeStream(TaskContext& task, State state, Make make)
      : task_(task), state_(std::move(state)), make_(std::move(make)) {}

  std::span<T> next() override {
    task_.check_cancelled();
    if (!cursor_) cursor_.emplace([this]() -> Range { return make_(state_); });
    const std::span<T> slots = batch_.start(wanted_);
    wanted_ = std::min(wanted_ * 4, batch_records);
    std::size_t used = 0;
    cursor_->fill(batch_, slots, used);
    return slots.first(used);
  }

 private:
  using Range = std::invoke_result_t<Make&, State&>;

  TaskContext& task_;
  State state_;
  Make make_;
  std::optional<RangeCursor<Range>> cursor_;
  Batch<T> batch_;
  std::size_t wanted_ = 8;  // Many ranges hold one summary of a partition.
};

template <class T, class State, class Make>
StreamPtr<T> range_stream(TaskContext& task, State state, Make make) {
  return std::make_unique<RangeStream<T, State, Make>>(task, std::move(state), std::move(make));
}

}  // namespace iskra::detail
