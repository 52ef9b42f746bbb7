#pragma once

#include <iskra/rdd/reservoir.hpp>
#include <iskra/shuffle/block_streams.hpp>
#include <iskra/shuffle/key_order.hpp>
#include <iskra/shuffle/key_ranges.hpp>
#include <iskra/shuffle/sort_buffer.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// The one sorter. It is stable, and merges sorted runs where a piece is larger than memory.
namespace iskra::detail {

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
      : task_(partition.task()), order_(order), memory_(task_.blocks()) {
    add(partition.fetch(0, pieces), ~std::uint64_t{0});
  }

  std::span<std::pair<K, V>> next() override {
    task_.check_cancelled();
    while (true) {
      if (const auto batch = sorted_ ? sorted_->next() : buffer_->next(); !batch.empty()) return batch;
      sorted_.reset();
      if (waiting_.empty()) return {};
      auto [piece, most_to_split] = std::move(waiting_.back());
      waiting_.pop_back();
      const std::uint64_t records = count_records(piece);
      if (records > cached_records && is_in_order(piece)) {
        sorted_ = read_piece<std::pair<K, V>>(task_, std::move(piece));
      } else if (records > cached_records && records <= most_to_split) {
        split(std::move(piece), records);
      } else {
        sort(std::move(piece));
      }
    }
  }

 private:
  struct Waiting {
    Piece piece;
    /// A piece that kept most of its parent's records has a key that fills it, so no split will help.
    std::uint64_t most_to_split;
  };

  /// A piece with more is slow to sort as a whole.
  static constexpr std::uint64_t cached_records = std::uint64_t{1} << 18;
  /// What reading one run holds: a segment and a batch.
  static constexpr std::size_t bytes_per_run = 3 * batch_bytes;

  void add(std::vector<Piece> pieces, std::uint64_t most_to_split) {
    for (std::size_t i = pieces.size(); i-- > 0;) {
      if (!pieces[i].empty()) waiting_.push_back({std::move(pieces[i]), most_to_split});
    }
  }

  bool is_in_order(const Piece& piece) const {
    DecodedStream<std::pair<K, V>> records(task_, piece);
    std::optional<K> last;
    for (auto batch = records.read(); !batch.empty(); batch = records.read()) {
      const K* previous = last ? &*last : &batch.front().first;
      for (const auto& [key, value] : batch) {
        if (precedes(key, *previous, order_)) return false;
        previous = &key;
      }
      last = *previous;
    }
    return true;
  }

  void split(Piece piece, std::uint64_t records) {
    const std::uint64_t ranges = std::min<std::uint64_t>(records / 16'384, 256);
    const std::uint64_t affordable = memory_.share() / 16 / (count_bytes(piece) / records + sizeof(K));
    const std::size_t size = std::clamp<std::uint64_t>(affordable, 2, 30 * ranges);
    const double weight = static_cast<double>(records) / static_cast<double>(size);
    const auto sample = sample_stream<std::pair<K, double>>(
        *read_piece<std::pair<K, V>>(task_, piece), size, Random(records),
        [weight](const std::pair<K, V>& record) { return std::pair<K, double>(record.first, weight); });
    const RangeBounds<K> bounds = cut_into_ranges(sample.second, 1, static_cast<int>(ranges), order_);
    const Layout layout{
        .router = ship_router(bounds), .pieces = bounds.ranges_per_partition, .pieces_are_ranges = true};
    add(pieces_of(write_pairs(task_, layout, *read_piece<std::pair<K, V>>(task_, std::move(piece)))),
        records / 2);
  }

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
    sorted_ = std::make_unique<MergedStream<K, V>>(task_, runs, order_);
  }

  TaskContext& task_;
  Order order_;
  MemoryReservation memory_;
  std::vector<Waiting> waiting_;  ///< The last comes first.
  std::unique_ptr<SortBuffer<K, V>> buffer_ = std::make_unique<SortBuffer<K, V>>(order_);
  StreamPtr<std::pair<K, V>> sorted_;  ///< In place of the buffer.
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
