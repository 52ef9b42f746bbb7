#pragma once

#include <iskra/shuffle/combine_table.hpp>
#include <iskra/shuffle/dependency.hpp>
#include <iskra/shuffle/piece_queue.hpp>
#include <iskra/shuffle/routing.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

// combine_by_key, on both sides of the shuffle.
namespace iskra::detail {

struct Identity {
  template <class T>
  T&& operator()(T&& value) const noexcept {
    return std::forward<T>(value);
  }
};

template <class Create, class MergeValue, class MergeCombiners>
struct Aggregator {
  Create create;
  MergeValue merge_value;
  MergeCombiners merge_combiners;
};

/// Decides when a map task stops combining because its keys hardly repeat, and when it tries again. Each
/// try allows a larger table, so keys that repeat only from afar are found in the end.
class CombineTrial {
 public:
  /// After a batch that left the table with that many keys: whether the table is to be written out.
  bool flushes_after(std::size_t records, std::size_t keys, bool is_out_of_memory) noexcept;
  /// True while these records should go past the table.
  bool bypasses(std::size_t records) noexcept;

 private:
  std::size_t records_ = 0;
  std::size_t keys_to_judge_ = std::size_t{1} << 13;
  std::size_t records_to_bypass_ = 0;
};

template <class K, class C>
void flush_table(CombineTable<K, C>& table, PairWriter<K, C>& writer) {
  Batch<std::pair<K, C>> batch;
  for (auto entries = table.drain(batch); !entries.empty(); entries = table.drain(batch))
    writer.write(entries);
}

template <class K, class V, class C, class Functions>
struct CombineAndWrite {
  struct Work {
    Work(TaskContext& task, const Layout& layout) : memory(task.blocks()), writer(task, layout) {}

    MemoryReservation memory;
    CombineTable<K, C> table;
    PairWriter<K, C> writer;
    Batch<std::pair<K, C>> singles;
  };

  MapOutput operator()(Stream<std::pair<K, V>>& records, TaskContext& task) const {
    const auto work = std::make_unique<Work>(task, layout);
    CombineTrial trial;
    for (auto batch = pull(records); !batch.empty(); batch = pull(records)) {
      if (trial.bypasses(batch.size())) {
        write_singly(batch, *work);
        continue;
      }
      work->table.add(batch, functions.create, functions.merge_value);
      const bool is_out_of_memory = !work->memory.try_resize(work->table.memory_bytes());
      if (trial.flushes_after(batch.size(), work->table.size(), is_out_of_memory)) {
        flush_table(work->table, work->writer);
        work->table.shrink();
        work->memory.resize(0);
      }
    }
    flush_table(work->table, work->writer);
    return {work->writer.finish(), layout.pieces};
  }

  void write_singly(std::span<Pulled<std::pair<K, V>>> records, Work& work) const {
    if constexpr (std::is_same_v<decltype(functions.create), Identity>) {
      work.writer.write(records);
    } else {
      while (!records.empty()) {
        const auto slots = work.singles.start(records.size());
        std::size_t used = 0;
        for (bool has_room = true; has_room && used < slots.size(); ++used) {
          slots[used].first = std::move(records[used].first);
          assign(slots[used].second, functions.create(std::move(writable(records[used].second))));
          has_room = work.singles.has_room_after(slots[used]);
        }
        work.writer.write(slots.first(used));
        records = records.subspan(used);
      }
    }
  }

  Functions functions;
  Layout layout;
};

/// Combines one piece at a time. What does not fit goes, half combined, into smaller pieces.
template <class K, class V, class C, class Functions>
class AggregateStream final : public Stream<std::pair<Owned<K>, C>> {
 public:
  AggregateStream(const Partition& partition, const Functions& functions, int pieces, bool is_combined)
      : task_(partition.task()), functions_(functions), is_combined_(is_combined), memory_(task_.blocks()) {
    if (partition.is_shuffle(0)) {
      queue_.add({partition.fetch(0, pieces)}, 0);
    } else {
      fill(*partition.stream<std::pair<K, V>>(), functions_.create, functions_.merge_value, 0);
    }
  }

  std::span<std::pair<Owned<K>, C>> next() override {
    while (true) {
      task_.check_cancelled();
      if (const auto entries = table_.drain(batch_); !entries.empty()) return entries;
      if (queue_.empty()) return {};
      auto [sides, level] = queue_.pop();
      if (is_combined_ || level > 0) {
        DecodedStream<std::pair<KeyView<K>, C>> combiners(task_, std::move(sides[0]));
        fill(combiners, Identity{}, functions_.merge_combiners, level);
      } else {
        DecodedStream<std::pair<KeyView<K>, V>> values(task_, std::move(sides[0]));
        fill(values, functions_.create, functions_.merge_value, level);
      }
    }
  }

 private:
  template <class Record, class Create, class Merge>
  void fill(Stream<Record>& records, const Create& create, const Merge& merge, int level) {
    std::unique_ptr<PairWriter<K, C>> overflow;
    for (auto batch = pull(records); !batch.empty(); batch = pull(records)) {
      if (!claim(memory_, table_.memory_bytes(), table_.size(), level, "the combined value of one key")) {
        if (!overflow) overflow = std::make_unique<PairWriter<K, C>>(task_, split_layout(level));
        spill(*overflow);
      }
      table_.add(batch, create, merge);
    }
    if (!overflow) return;
    spill(*overflow);
    queue_.add({pieces_of(overflow->finish())}, level + 1);
  }

  void spill(PairWriter<K, C>& overflow) {
    flush_table(table_, overflow);
    table_.shrink();
    memory_.resize(0);
  }

  TaskContext& task_;
  const Functions& functions_;
  bool is_combined_;
  MemoryReservation memory_;
  PieceQueue queue_;
  CombineTable<K, C> table_;
  Batch<std::pair<Owned<K>, C>> batch_;
};

template <class K, class V, class C, class Functions>
struct Aggregate {
  StreamPtr<std::pair<Owned<K>, C>> compute(const Partition& partition) const {
    return std::make_unique<AggregateStream<K, V, C, Functions>>(partition, functions, pieces, is_combined);
  }

  Functions functions;
  int pieces = 1;
  bool is_combined = false;
};

template <class K, class V, class C, class Functions>
NodePtr aggregate_node(const NodePtr& parent, std::string name, const Partitioner& partitioner,
                       Functions functions, bool map_side_combine, bool ignores_order) {
  const int pieces = pieces_per_partition(*parent->driver(), partitioner.partitions());
  const bool is_combined = map_side_combine && parent->partitioner() != partitioner;
  Dependency input = is_combined
                         ? shuffle_with<std::pair<K, V>>(
                               parent, partitioner,
                               CombineAndWrite<K, V, C, Functions>{functions, layout_of(partitioner, pieces)})
                         : partitioned_input<K, V>(parent, partitioner, pieces);
  RddShape shape = keyed_shape(std::move(name), partitioner, {std::move(input)});
  shape.has_distinct_keys = ignores_order;
  return make_node<std::pair<Owned<K>, C>>(
      parent->driver(), std::move(shape),
      Aggregate<K, V, C, Functions>{std::move(functions), pieces, is_combined});
}

}  // namespace iskra::detail
