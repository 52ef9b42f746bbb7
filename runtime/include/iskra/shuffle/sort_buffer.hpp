#pragma once

#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/prefix_sort.hpp>
#include <iskra/shuffle/record_list.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Takes pairs, and after sort() gives them back in order. It is stable.
template <class K, class V>
class SortBuffer final : public Stream<std::pair<K, V>> {
 public:
  explicit SortBuffer(Order order) : order_(order) {}

  void add(std::span<std::pair<KeyView<K>, V>> records) {
    const std::size_t start = entries_.size();
    entries_.resize(start + records.size());
    for (std::size_t i = 0; i < records.size(); ++i) {
      entries_[start + i] = {has_sort_text<K> ? 0 : sort_prefix(records[i].first, order_), start + i};
    }
    values_.append(records, &std::pair<KeyView<K>, V>::second);
    if constexpr (has_sort_text<K>) {
      for (std::size_t i = 0; i < records.size() && uses_texts_; ++i) texts_.add(records[i].first);
    }
    if constexpr (sorts_as_text<K>) {
      if constexpr (!is_text<K>) keys_.append(records, &std::pair<K, V>::first);
    } else if constexpr (!std::is_integral_v<K> || !has_exact_prefix<K>) {
      keys_.resize(start + records.size());
      for (std::size_t i = 0; i < records.size(); ++i) {
        key_heap_bytes_ += heap_bytes(keys_[start + i].value = std::move(records[i].first));
      }
    }
  }

  std::size_t memory_bytes() const noexcept {
    const std::size_t others =
        values_.memory_bytes() + texts_.memory_bytes() + 3 * sizeof(SortEntry) * entries_.size();
    if constexpr (sorts_as_text<K>) {
      return others + keys_.memory_bytes();
    } else {
      return others + 2 * sizeof(K) * keys_.size() + key_heap_bytes_;
    }
  }

  void sort() {
    if (scratch_.size() < entries_.size()) scratch_.resize(entries_.size());
    const std::span<SortEntry> scratch(scratch_.data(), entries_.size());
    if constexpr (has_sort_text<K>) {
      if (uses_texts_) sort_by_text(entries_, scratch, order_, texts_);
    }
    if constexpr (guesses_by_text<K>) {
      if (uses_texts_ && is_stably_sorted()) return;
      uses_texts_ = false;
      for (std::size_t i = 0; i < entries_.size(); ++i)
        entries_[i] = {sort_prefix(keys_[i].value, order_), i};
    }
    if constexpr (!sorts_as_text<K>) {
      sort_by_prefix(entries_, scratch);
      if constexpr (!has_exact_prefix<K>) {
        break_ties(entries_,
                   [this](std::size_t left, std::size_t right) { return comes_first(left, right); });
      }
    }
  }

  /// Once none are left, the buffer is empty and takes new pairs.
  std::span<std::pair<K, V>> next() override {
    const auto slots = batch_.start(entries_.size() - given_);
    if (slots.empty()) clear();
    const SortEntry* entry = entries_.data() + given_;
    std::size_t used = 0;
    for (bool has_room = true; has_room && used < slots.size(); ++used, ++entry) {
      take_key(*entry, slots[used].first);
      values_.copy_to(entry->record, slots[used].second);
      has_room = batch_.has_room_after(slots[used]);
    }
    given_ += used;
    return slots.first(used);
  }

 private:
  bool comes_first(std::size_t record, std::size_t other) const {
    return precedes(keys_[record].value, keys_[other].value, order_);
  }

  bool is_stably_sorted() const {
    for (std::size_t i = 1; i < entries_.size(); ++i) {
      const std::size_t before = entries_[i - 1].record;
      const std::size_t after = entries_[i].record;
      if (before < after ? comes_first(after, before) : !comes_first(before, after)) return false;
    }
    return true;
  }

  void take_key(const SortEntry& entry, K& key) {
    if constexpr (is_text<K>) {
      set_text(key, texts_[entry.record], SortTexts::padding);
    } else if constexpr (sorts_as_text<K>) {
      keys_.copy_to(entry.record, key);
    } else if constexpr (std::is_integral_v<K> && has_exact_prefix<K>) {
      key = static_cast<K>(entry.prefix ^ sort_prefix(K{}, order_));
    } else {
      key = std::move(keys_[entry.record].value);
    }
  }

  void clear() {
    entries_.clear();
    texts_.clear();
    keys_.clear();
    values_.clear();
    key_heap_bytes_ = 0;
    given_ = 0;
  }

  Order order_;
  std::vector<SortEntry> entries_;
  std::vector<SortEntry> scratch_;
  SortTexts texts_;
  bool uses_texts_ = true;  ///< Until a guess by them has proved wrong.
  /// Empty for text and integers, which their sort texts and prefixes give back.
  std::conditional_t<sorts_as_text<K>, RecordList<K>, std::vector<Cell<K>>> keys_;
  RecordList<V> values_;
  std::size_t key_heap_bytes_ = 0;
  std::size_t given_ = 0;
  Batch<std::pair<K, V>> batch_;
};

}  // namespace iskra::detail
