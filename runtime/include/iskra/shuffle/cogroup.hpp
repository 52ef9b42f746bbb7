#pragma once

#include <iskra/shuffle/dependency.hpp>
#include <iskra/shuffle/piece_queue.hpp>
#include <iskra/shuffle/record_list.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

// group_by_key and cogroup.
namespace iskra::detail {

template <class... Values>
struct GroupsOf {
  using Type = std::tuple<std::vector<Values>...>;
};
template <class V>
struct GroupsOf<V> {
  using Type = std::vector<V>;
};
template <class V, class W>
struct GroupsOf<V, W> {
  using Type = std::pair<std::vector<V>, std::vector<W>>;
};

/// A key with its values from each input.
template <class K, class... Values>
using Grouped = std::pair<K, typename GroupsOf<Values...>::Type>;

template <class K, class... Values>
class CogroupStream final : public Stream<Grouped<K, Values...>> {
 public:
  using Output = Grouped<K, Values...>;

  CogroupStream(const Partition& partition, int pieces) : task_(partition.task()), memory_(task_.blocks()) {
    queue_.add_inputs<K, Values...>(partition, pieces);
  }

  std::span<Output> next() override {
    task_.check_cancelled();
    while (next_key_ == index_.size()) {
      if (queue_.empty()) return {};
      load(queue_.pop(), Sides{});
    }
    const std::span<Output> slots = batch_.start(index_.size() - next_key_);
    std::size_t used = 0;
    for (bool has_room = true; has_room && used < slots.size(); ++used) {
      emit(next_key_++, slots[used], Sides{});
      has_room = batch_.has_room_after(slots[used]);
    }
    return slots.first(used);
  }

 private:
  using Sides = std::index_sequence_for<Values...>;

  template <std::size_t... sides>
  void load(PieceQueue::Item item, std::index_sequence<sides...>) {
    next_key_ = 0;
    index_.clear();
    (std::get<sides>(inputs_).clear(), ...);
    if ((load_side(std::get<sides>(inputs_), item.sides[sides], item.level) && ...)) {
      (std::get<sides>(inputs_).groups.seal(index_.size()), ...);
      return;
    }
    index_ = KeyIndex(key_form<K>);
    inputs_ = {};
    memory_.resize(0);
    queue_.split<K, Values...>(task_, std::move(item));
  }

  template <class V>
  bool load_side(GroupedValues<V>& input, const Piece& piece, int level) {
    DecodedStream<std::pair<KeyView<K>, V>> records(task_, piece);
    for (auto batch = records.next(); !batch.empty(); batch = records.next()) {
      input.add(batch, keys_, index_);
      if (!claim(memory_, memory_bytes(), index_.size(), level, "the values of one key")) return false;
    }
    return true;
  }

  /// With room to hand out the largest group that there can be.
  std::size_t memory_bytes() const {
    const auto bytes_of = []<class V>(const GroupedValues<V>& input) {
      const std::size_t decoded = holds_heap<V> ? input.values.size() * (sizeof(V) + 16) : 0;
      return input.memory_bytes() + decoded;
    };
    return index_.memory_bytes() +
           std::apply([&](const auto&... input) { return (bytes_of(input) + ...); }, inputs_);
  }

  template <std::size_t... sides>
  void emit(KeyId key, Output& output, std::index_sequence<sides...>) const {
    index_.load_key(key, output.first);
    if constexpr (sizeof...(Values) == 1) {
      copy_group(std::get<0>(inputs_), key, output.second);
    } else {
      (copy_group(std::get<sides>(inputs_), key, std::get<sides>(output.second)), ...);
    }
  }

  template <class V>
  static void copy_group(const GroupedValues<V>& input, KeyId key, std::vector<V>& group) {
    std::uint32_t position = input.groups.begin(key);
    group.resize(input.groups.end(key) - position);
    for (auto&& value : group) input.values.copy_to(input.groups.record(position++), value);
  }

  TaskContext& task_;
  MemoryReservation memory_;
  PieceQueue queue_;
  KeyBatch keys_;
  KeyIndex index_{key_form<K>};
  std::tuple<GroupedValues<Values>...> inputs_;
  KeyId next_key_ = 0;
  Batch<Output> batch_;
};

/// Opens a stream that is made from a partition and its number of pieces.
template <class PiecewiseStream>
struct Piecewise {
  StreamPtr<typename PiecewiseStream::Output> compute(const Partition& partition) const {
    return std::make_unique<PiecewiseStream>(partition, pieces);
  }

  int pieces = 1;
};

template <class>
using NodeOfSide = NodePtr;

/// The RDD that such a stream makes of `parents`, whose records are pairs of K and each of `Values`.
template <class PiecewiseStream, class K, class... Values>
NodePtr piecewise_node(std::string name, const Partitioner& partitioner,
                       const NodeOfSide<Values>&... parents) {
  const std::shared_ptr<Driver>& driver = std::get<0>(std::tie(parents...))->driver();
  const int pieces = pieces_per_partition(*driver, partitioner.partitions());
  return make_node<typename PiecewiseStream::Output>(
      driver,
      keyed_shape(std::move(name), partitioner,
                  {partitioned_input<K, Values>(parents, partitioner, pieces)...}),
      Piecewise<PiecewiseStream>{pieces});
}

}  // namespace iskra::detail
