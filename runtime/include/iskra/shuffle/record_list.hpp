#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/shuffle/combine_table.hpp>
#include <iskra/shuffle/key_index.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Values held for sorting, grouping or joining. Those that own heap are kept encoded, which takes no
/// allocation for each and makes their size known exactly.
template <class T>
class RecordList {
 public:
  /// Appends `field(record)` of each record.
  template <class Record, class Field>
  void append(std::span<Record> records, Field Record::*field) {
    const std::size_t start = entries_.size();
    entries_.resize(start + records.size());
    auto* entry = entries_.data() + start;
    if constexpr (holds_heap<T>) {
      std::size_t end = encoded_.size();
      for (const Record& record : records)
        (entry++)->value = std::exchange(end, end + encoded_size(record.*field));
      encoded_.resize(end);
      char* out = encoded_.data() + entries_[start].value;
      for (const Record& record : records) out = encode_to(out, record.*field);
    } else {
      for (const Record& record : records) (entry++)->value = record.*field;
    }
  }

  /// `Target` is T, or what stands for a T in a vector.
  template <class Target>
  void copy_to(std::size_t index, Target& target) const {
    if constexpr (holds_heap<T>) {
      Reader reader(std::string_view(encoded_).substr(entries_[index].value));
      decode_into(reader, target);
    } else {
      target = entries_[index].value;
    }
  }

  std::size_t size() const noexcept { return entries_.size(); }
  std::size_t encoded_bytes() const noexcept { return encoded_.size(); }
  /// What it may take at the height of its next growth: a copy, and room that is not touched yet.
  std::size_t memory_bytes() const noexcept {
    return 2 * (entries_.size() * sizeof(Entry) + encoded_.size());
  }

  void clear() noexcept {
    entries_.clear();
    encoded_.clear();
  }

 private:
  using Entry = Cell<std::conditional_t<holds_heap<T>, std::size_t, T>>;

  std::vector<Entry> entries_;
  std::string encoded_;
};

/// Which of a list's records belong to each key of an index.
class KeyGroups {
 public:
  /// Room for the key numbers of that many more records.
  KeyId* extend(std::size_t records);
  /// Call it once all records are in.
  void seal(std::size_t keys);
  void clear() noexcept { ids_.clear(); }

  /// A key's records are `record(position)` for the positions from `begin(key)` up to `end(key)`, in the
  /// order in which they came.
  std::uint32_t begin(KeyId key) const noexcept { return is_one_to_one_ ? key : starts_[key]; }
  std::uint32_t end(KeyId key) const noexcept { return begin(key + 1); }
  std::uint32_t record(std::uint32_t position) const noexcept {
    return is_in_order_ ? position : order_[position];
  }
  /// Then each key's number is that of its one record.
  bool is_one_to_one() const noexcept { return is_one_to_one_; }
  KeyId key_of(std::size_t record) const noexcept { return ids_[record]; }

  std::size_t memory_bytes() const noexcept { return 4 * sizeof(KeyId) * ids_.size(); }

 private:
  std::vector<KeyId> ids_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> order_;
  bool is_in_order_ = false;
  bool is_one_to_one_ = false;
};

/// The values of one side of a piece, by key.
template <class V>
struct GroupedValues {
  template <class K>
  void add(std::span<std::pair<K, V>> records, KeyBatch& keys, KeyIndex& index) {
    keys.load(records);
    index.insert(keys, groups.extend(records.size()));
    values.append(records, &std::pair<K, V>::second);
  }

  std::size_t memory_bytes() const noexcept { return values.memory_bytes() + groups.memory_bytes(); }

  void clear() noexcept {
    values.clear();
    groups.clear();
  }

  RecordList<V> values;
  KeyGroups groups;
};

}  // namespace iskra::detail
