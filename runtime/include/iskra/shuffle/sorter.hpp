#pragma once

#include <iskra/shuffle/block_streams.hpp>
#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/prefix_sort.hpp>
#include <iskra/shuffle/record_list.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// The one sorter. It is stable, and merges sorted runs where a piece is larger than memory.
namespace iskra::detail {

/// Takes pairs, and after sort() gives them back in order.
template <class K, class V>
class SortBuffer final : public Stream<std::pair<K, V>> {
 public:
  explicit SortBuffer(Order order) : order_(order) {}

  void add(std::span<std::pair<KeyView<K>, V>> records) {
    const std::size_t start = entries_.size();
    entries_.resize(start + records.size());
    for (std::size_t i = 0; i < records.size(); ++i) {
      entries_[start + i] = {sorts_as_text<K> ? 0 : sort_prefix(records[i].first, order_), start + i};
    }
    values_.append(records, &std::pair<KeyView<K>, V>::second);
    if constexpr (sorts_as_text<K>) {
      for (const auto& record : records) texts_.add(record.first);
      if constexpr (!is_text<K>) keys_.append(records, &std::pair<K, V>::first);
    } else if constexpr (!std::is_integral_v<K> || !has_exact_prefix<K>) {
      keys_.resize(start + records.size());
      for (std::size_t i = 0; i < records.size(); ++i) {
        key_heap_bytes_ += heap_bytes(keys_[start + i].value = std::move(records[i].first));
      }
    }
  }

  std::size_t memory_bytes() const noexcept {
    const std::size_t others = values_.memory_bytes() + 3 * sizeof(SortEntry) * entries_.size();
    if constexpr (sorts_as_text<K>) {
      return others + texts_.memory_bytes() + keys_.memory_bytes();
    } else {
      return others + 2 * sizeof(K) * keys_.size() + key_heap_bytes_;
    }
  }

  void sort() {
    if (scratch_.size() < entries_.size()) scratch_.resize(entries_.size());
    const std::span<SortEntry> scratch(scratch_.data(), entries_.size());
    if constexpr (sorts_as_text<K>) {
      sort_by_text(entries_, scratch, order_, texts_);
    } else {
      sort_by_prefix(entries_, scratch);
      if constexpr (!has_exact_prefix<K>) {
        break_ties(entries_, [this](std::size_t left, std::size_t right) {
          return precedes(keys_[left].value, keys_[right].value, order_);
        });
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
  /// Empty for text and integers, which their sort texts and prefixes give back.
  std::conditional_t<sorts_as_text<K>, RecordList<K>, std::vector<Cell<K>>> keys_;
  RecordList<V> values_;
  std::size_t key_heap_bytes_ = 0;
  std::size_t given_ = 0;
  Batch<std::pair<K, V>> batch_;
};

using Run = std::shared_ptr<const Block>;

template <class K, class V>
class MergedStream final : public Stream<std::pair<K, V>> {
 public:
  MergedStream(const TaskContext& task, std::span<const Run> runs, Order order) : order_(order) {
    for (const Run& run : runs) {
      runs_.emplace_back(read_piece<std::pair<K, V>>(task, {{run, 0}}));
      if (!runs_.back().pull().empty()) heap_.push_back(runs_.size() - 1);
    }
    for (std::size_t place = heap_.size(); place-- > 0;) sink(place);
  }

  std::span<std::pair<K, V>> next() override {
    const auto slots = batch_.start();
    std::size_t used = 0;
    for (bool has_room = true; has_room && used < slots.size() && !heap_.empty(); ++used) {
      Upstream<std::pair<K, V>>& run = runs_[heap_.front()];
      std::swap(slots[used], run.rest().front());
      has_room = batch_.has_room_after(slots[used]);
      run.consume(1);
      if (run.pull().empty()) {
        heap_.front() = heap_.back();
        heap_.pop_back();
      }
      sink(0);
    }
    return slots.first(used);
  }

 private:
  /// Of equal keys, the earlier run's comes first.
  bool comes_first(std::size_t run, std::size_t other) const {
    const K& key = runs_[run].rest().front().first;
    const K& other_key = runs_[other].rest().front().first;
    return run < other ? !precedes(other_key, key, order_) : precedes(key, other_key, order_);
  }

  void sink(std::size_t place) {
    for (std::size_t child = 2 * place + 1; child < heap_.size(); place = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size() && comes_first(heap_[child + 1], heap_[child])) ++child;
      if (!comes_first(heap_[child], heap_[place])) return;
      std::swap(heap_[child], heap_[place]);
    }
  }

  Order order_;
  std::vector<Upstream<std::pair<K, V>>> runs_;
  std::vector<std::size_t> heap_;
  Batch<std::pair<K, V>> batch_;
};

/// Sorts a partition whose pieces are ordered ranges, one piece at a time.
template <class K, class V>
class SortedStream final : public Stream<std::pair<K, V>> {
 public:
  SortedStream(const Partition& partition, int pieces, Order order)
      : task_(partition.task()),
        order_(order),
        memory_(task_.blocks()),
        pieces_(partition.fetch(0, pieces)) {}

  std::span<std::pair<K, V>> next() override {
    task_.check_cancelled();
    while (true) {
      if (const auto batch = merged_ ? merged_->next() : buffer_->next(); !batch.empty()) return batch;
      merged_.reset();
      if (next_piece_ == pieces_.size()) return {};
      if (Piece& piece = pieces_[next_piece_++]; !piece.empty()) sort(std::move(piece));
    }
  }

 private:
  /// What reading one run holds: a segment and a batch.
  static constexpr std::size_t bytes_per_run = 3 * batch_bytes;

  void sort(Piece piece) {
    std::vector<Run> runs;
    DecodedStream<std::pair<KeyView<K>, V>> records(task_, std::move(piece));
    for (auto batch = records.next(); !batch.empty(); batch = records.next()) {
      if (buffer_->memory_bytes() > memory_.size() && !memory_.try_resize(buffer_->memory_bytes())) {
        runs.push_back(write_run());
      }
      buffer_->add(batch);
    }
    if (runs.empty()) return buffer_->sort();
    runs.push_back(write_run());
    buffer_ = std::make_unique<SortBuffer<K, V>>(order_);
    merge(std::move(runs));
  }

  Run write_run() {
    buffer_->sort();
    return write_block(task_.blocks(), *buffer_);
  }

  void merge(std::vector<Run> runs) {
    const std::size_t width = std::clamp<std::size_t>(memory_.share() / bytes_per_run, 4, 256);
    memory_.resize(std::min(memory_.share(), std::min(runs.size(), width) * bytes_per_run));
    while (runs.size() > width) {
      std::vector<Run> longer;
      for (std::span<Run> rest = runs; !rest.empty();) {
        const std::span<Run> group = rest.first(std::min(width, rest.size()));
        MergedStream<K, V> merged(task_, group, order_);
        std::ranges::fill(group, nullptr);
        longer.push_back(write_block(task_.blocks(), merged));
        rest = rest.subspan(group.size());
      }
      runs = std::move(longer);
    }
    merged_ = std::make_unique<MergedStream<K, V>>(task_, runs, order_);
  }

  TaskContext& task_;
  Order order_;
  MemoryReservation memory_;
  std::vector<Piece> pieces_;
  std::size_t next_piece_ = 0;
  std::unique_ptr<SortBuffer<K, V>> buffer_ = std::make_unique<SortBuffer<K, V>>(order_);
  StreamPtr<std::pair<K, V>> merged_;
};

template <class K, class V>
struct Sort {
  StreamPtr<std::pair<K, V>> compute(const Partition& partition) const {
    return std::make_unique<SortedStream<K, V>>(partition, pieces, order);
  }

  int pieces = 1;
  Order order = Order::ascending;
};

}  // namespace iskra::detail
