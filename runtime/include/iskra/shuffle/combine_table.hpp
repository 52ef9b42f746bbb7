#pragma once

#include <iskra/rdd/stream.hpp>
#include <iskra/shuffle/key_index.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Whether a total would lose a fraction or high bits of a result, or take it for a size. Sums of small
/// integers are ints, which is no fault of their function.
template <class Total, class Result>
inline constexpr bool mangles_result = std::is_arithmetic_v<Result> &&
                                       (!std::is_convertible_v<Result, Total> ||
                                        (std::is_integral_v<Total> &&
                                         (std::is_floating_point_v<Result> ||
                                          (sizeof(Result) > sizeof(Total) && sizeof(Result) > sizeof(int)))));

template <class Total, class Result>
void set_total(Total& total, Result&& result) {
  static_assert(!mangles_result<Total, std::remove_cvref_t<Result>>,
                "give the total the type that its function returns: start from 0L or 0.0 rather than 0, "
                "or return nothing");
  assign(total, std::forward<Result>(result));
}

/// Folds `value` into `total`, by a function that returns the new total or one that changes it in place.
template <class F, class Total, class Value>
void fold_into(const F& function, Total& total, Value&& value) {
  if constexpr (!std::is_invocable_v<const F&, Total&, Value>) {
    set_total(total, function(std::move(total), std::forward<Value>(value)));
  } else if constexpr (std::is_void_v<std::invoke_result_t<const F&, Total&, Value>>) {
    static_assert(!std::is_invocable_v<const F&, Total, Value>,
                  "a function that returns nothing must take the total by reference: [](auto& total, ...)");
    function(total, std::forward<Value>(value));
  } else if constexpr (std::is_reference_v<std::invoke_result_t<const F&, Total&, Value>>) {
    // As std::max does. The result may be the total itself.
    const auto& result = function(total, std::forward<Value>(value));
    if (static_cast<const void*>(std::addressof(result)) != std::addressof(total)) set_total(total, result);
  } else if constexpr (std::is_invocable_v<const F&, Total, Value>) {
    set_total(total, function(std::move(total), std::forward<Value>(value)));
  } else {
    set_total(total, function(total, std::forward<Value>(value)));
  }
}

/// Follows the heap that a table's values hold. Measuring walks them all, so it is done only each time
/// the table may have grown by an eighth.
class HeapEstimate {
 public:
  void note_input(std::size_t records, std::size_t heap_bytes) noexcept;
  bool is_stale(std::size_t table_bytes) const noexcept;
  void note_measured(std::size_t heap_bytes) noexcept;
  std::size_t bytes() const noexcept;

 private:
  std::size_t measured_bytes_ = 0;
  std::size_t measured_records_ = 0;
  std::size_t new_records_ = 0;
  std::size_t new_input_bytes_ = 0;
};

/// An element that std::vector will not pack into bits.
template <class T>
struct Cell {
  T value;
};

/// One combiner for each key.
template <class K, class C>
class CombineTable {
 public:
  /// Moves from the values.
  template <class Record, class Create, class Merge>
  void add(std::span<Record> records, const Create& create, const Merge& merge) {
    if constexpr (holds_heap<C>) {
      std::size_t input_bytes = 0;
      for (const auto& record : records) input_bytes += heap_bytes(record.second);
      heap_.note_input(records.size(), input_bytes);
    }
    if constexpr (key_form<K> == KeyForm::word) {
      records = records.subspan(merge_in_window(records.data(), records.size(), combiners_.data(), merge));
      if (records.empty()) return;
    }
    keys_.load(records);
    index_.insert(keys_, ids_.data());
    if (index_.size() == combiners_.size()) {
      Cell<C>* const combiners = combiners_.data();
      for (std::size_t i = 0; i < records.size(); ++i) {
        fold_into(merge, combiners[ids_[i]].value, std::move(writable(records[i].second)));
      }
      return;
    }
    std::size_t known = combiners_.size();
    combiners_.resize(index_.size());
    Cell<C>* const combiners = combiners_.data();
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (ids_[i] == known) {
        C& combiner = combiners[known++].value;
        assign(combiner, create(std::move(writable(records[i].second))));
        // It may be far larger than its value, as a histogram is.
        if constexpr (holds_heap<C>) heap_.note_input(0, heap_bytes(combiner));
      } else {
        fold_into(merge, combiners[ids_[i]].value, std::move(writable(records[i].second)));
      }
    }
  }

  std::size_t size() const noexcept { return combiners_.size(); }

  /// What it may take at the height of its next growth.
  std::size_t memory_bytes() {
    const std::size_t table_bytes = index_.memory_bytes() + 3 * combiners_.size() * sizeof(C);
    if (holds_heap<C> && heap_.is_stale(table_bytes)) {
      std::size_t total = 0;
      for (const Cell<C>& combiner : combiners_) total += heap_bytes(combiner.value);
      heap_.note_measured(total);
    }
    return table_bytes + heap_.bytes();
  }

  /// Moves the next entries out. Once none are left, the table is empty and takes new ones.
  template <class OutputKey>
  std::span<std::pair<OutputKey, C>> drain(Batch<std::pair<OutputKey, C>>& batch) {
    if (drained_ == combiners_.size()) {
      index_.clear();
      combiners_.clear();
      heap_ = {};
      drained_ = 0;
      return {};
    }
    const auto slots = batch.start(combiners_.size() - drained_);
    std::size_t used = 0;
    for (bool has_room = true; has_room && used < slots.size(); ++used) {
      index_.load_key(static_cast<KeyId>(drained_ + used), slots[used].first);
      slots[used].second = std::move(combiners_[drained_ + used].value);
      has_room = batch.has_room_after(slots[used]);
    }
    drained_ += used;
    return slots.first(used);
  }

  /// Gives back the memory of a drained table.
  void shrink() {
    index_ = KeyIndex(key_form<K>);
    combiners_ = std::vector<Cell<C>>();
  }

 private:
  /// Merges records in one pass for as long as their keys are found without hashing. Gives how many.
  template <class Record, class Merge>
  std::size_t merge_in_window(Record* __restrict records, std::size_t count, Cell<C>* __restrict combiners,
                              const Merge& merge) {
    const KeyWindow window = index_.window();
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t entry = window.entry(pack_fixed<std::uint64_t>(records[i].first));
      if (entry == 0) return i;
      fold_into(merge, combiners[entry - 1].value, std::move(writable(records[i].second)));
    }
    return count;
  }

  KeyIndex index_{key_form<K>};
  std::vector<Cell<C>> combiners_;
  HeapEstimate heap_;
  std::size_t drained_ = 0;
  KeyBatch keys_;
  PerRecord<KeyId> ids_;
};

}  // namespace iskra::detail
