#pragma once

#include <iskra/rdd/actions.hpp>
#include <iskra/rdd/partitioner.hpp>
#include <iskra/rdd/range_partitioner.hpp>
#include <iskra/shuffle/aggregate.hpp>
#include <iskra/shuffle/cogroup.hpp>
#include <iskra/shuffle/join.hpp>
#include <iskra/shuffle/key_filter.hpp>
#include <iskra/shuffle/sorter.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace iskra {

/// Whether a map task combines the values of each key before the shuffle.
enum class MapSideCombine : std::uint8_t { on, off };

/// A std::map, in the order of iskra::Less where operator< is missing or cannot place a NaN.
template <class K, class V>
using KeyMap =
    std::map<K, V,
             std::conditional_t<detail::HasLess<K> && !detail::contains<K>(detail::holds::floating_point),
                                std::less<K>, Less>>;

/// Another RDD's key type fits if it differs only in borrowing text.
template <class L, class K>
concept SameKey = std::same_as<Owned<L>, Owned<K>>;

namespace detail {

/// A tree is several times quicker to fill in order. Equal keys are merged in the order in which they come.
template <class K, class V, class Merge>
KeyMap<K, V> to_key_map(std::vector<std::pair<K, V>> pairs, const Merge& merge) {
  KeyMap<K, V> map;
  for (const SortEntry& entry : sorted_by_prefix(pairs, Order::ascending)) {
    auto& [key, value] = pairs[entry.record];
    const std::size_t size_before = map.size();
    const auto place = map.try_emplace(map.end(), std::move(key), std::move(value));
    if (map.size() == size_before) merge(place->second, value);
  }
  return map;
}

template <class V, class C, class Fn>
struct StartFromZero {
  C operator()(V&& value) const {
    C total = zero;
    fold_into(function, total, std::move(value));
    return total;
  }

  C zero;
  Fn function;
};

}  // namespace detail

/// Only an RDD of pairs has the operations on keys.
template <class T>
class PairOperations : public RddActions<T> {
 public:
  using RddActions<T>::RddActions;
};

/// Keys are equal when their fields are; -0.0 equals 0.0, and all NaNs are one key. An input that has the
/// chosen partitioner already is not shuffled. Results have that partitioner, and own their text.
template <class K, class V>
class PairOperations<std::pair<K, V>> : public RddActions<std::pair<K, V>> {
  using Pair = std::pair<K, V>;

 public:
  using RddActions<Pair>::RddActions;
  using Key = Owned<K>;
  using Value = Owned<V>;

  Rdd<K> keys() const {
    return Rdd<K>(detail::map_node<Pair, K>(detail::child_shape(this->node(), "keys"), detail::First{}));
  }

  Rdd<V> values() const {
    return Rdd<V>(detail::map_node<Pair, V>(detail::child_shape(this->node(), "values"), detail::Second{}));
  }

  /// This and flat_map_values keep the partitioner.
  template <UserFunction F, std::copy_constructible... Extra>
  auto map_values(F function, Extra... extra) const {
    auto shipped = with(function, std::move(extra)...);
    if constexpr (detail::NeedsOwned<decltype(shipped), V>) {
      return this->owned().map_values(shipped);
    } else {
      detail::check_call<V>(shipped);
      using OnValue = detail::OnValue<K, V, decltype(shipped)>;
      using Output = typename OnValue::Output;
      detail::check_borrowing<typename Output::second_type, V>(shipped);
      RddShape shape = detail::child_shape(this->node(), "map_values", true);
      shape.has_distinct_keys = this->node()->has_distinct_keys();
      return Rdd<Output>(detail::map_node<Pair, Output>(std::move(shape), OnValue{std::move(shipped)}));
    }
  }

  template <UserFunction F, std::copy_constructible... Extra>
  auto flat_map_values(F function, Extra... extra) const {
    auto shipped = with(function, std::move(extra)...);
    using Fn = decltype(shipped);
    if constexpr (detail::NeedsOwned<Fn, V>) {
      return this->owned().flat_map_values(shipped);
    } else {
      detail::check_call<V>(shipped);
      using Output = std::pair<K, detail::ElementOf<detail::ResultOf<Fn, V>>>;
      detail::check_borrowing<typename Output::second_type, V>(shipped);
      using Operator = detail::Unary<Pair, detail::FlatMapStream<Pair, Output, Fn, detail::ValueOfPair>, Fn>;
      return this->template make<Output>(detail::child_shape(this->node(), "flat_map_values", true),
                                         Operator{std::move(shipped)});
    }
  }

  /// `create` makes a key's combiner from its first value in a task, `merge_value` adds a value to one, and
  /// `merge_combiners` joins two.
  template <UserFunction Create, UserFunction MergeValue, UserFunction MergeCombiners>
  auto combine_by_key(Create create, MergeValue merge_value, MergeCombiners merge_combiners,
                      const Partitioning<Key>& partitioning = {},
                      MapSideCombine combine = MapSideCombine::on) const {
    using Combiner = Owned<detail::RecordOf<std::invoke_result_t<decltype(with(create)), Value>>>;
    return combine_with<Combiner>("combine_by_key", with(create), with(merge_value), with(merge_combiners),
                                  partitioning, combine, false);
  }

  /// The function must be associative and commutative.
  template <UserFunction F>
  Rdd<std::pair<Key, Value>> reduce_by_key(F function, const Partitioning<Key>& partitioning = {},
                                           MapSideCombine combine = MapSideCombine::on) const {
    return combine_with<Value>("reduce_by_key", detail::Identity{}, with(function), with(function),
                               partitioning, combine, true);
  }

  /// `zero` may be used any number of times for a key.
  template <UserFunction F>
  Rdd<std::pair<Key, Value>> fold_by_key(Value zero, F function, const Partitioning<Key>& partitioning = {},
                                         MapSideCombine combine = MapSideCombine::on) const {
    const detail::StartFromZero<Value, Value, decltype(with(function))> create{std::move(zero),
                                                                               with(function)};
    return combine_with<Value>("fold_by_key", create, with(function), with(function), partitioning, combine,
                               false);
  }

  template <Encodable C, UserFunction Add, UserFunction Merge>
  Rdd<std::pair<Key, Owned<C>>> aggregate_by_key(C zero, Add add, Merge merge,
                                                 const Partitioning<Key>& partitioning = {},
                                                 MapSideCombine combine = MapSideCombine::on) const {
    const detail::StartFromZero<Value, Owned<C>, decltype(with(add))> create{Owned<C>(std::move(zero)),
                                                                             with(add)};
    return combine_with<Owned<C>>("aggregate_by_key", create, with(add), with(merge), partitioning, combine,
                                  false);
  }

  /// Each group must fit in memory.
  Rdd<std::pair<Key, std::vector<Value>>> group_by_key(const Partitioning<Key>& partitioning = {}) const {
    return piecewise<detail::CogroupStream<Key, Value>>("group_by_key", partitioning);
  }

  template <SameKey<K> L, class W>
  Rdd<detail::Grouped<Key, Value, Owned<W>>> cogroup(const Rdd<std::pair<L, W>>& other,
                                                     const Partitioning<Key>& partitioning = {}) const {
    return piecewise<detail::CogroupStream<Key, Value, Owned<W>>>("cogroup", partitioning, other);
  }

  template <SameKey<K> L, class W, SameKey<K> M, class X>
  Rdd<detail::Grouped<Key, Value, Owned<W>, Owned<X>>> cogroup(
      const Rdd<std::pair<L, W>>& second, const Rdd<std::pair<M, X>>& third,
      const Partitioning<Key>& partitioning = {}) const {
    return piecewise<detail::CogroupStream<Key, Value, Owned<W>, Owned<X>>>("cogroup", partitioning, second,
                                                                            third);
  }

  /// Records are `(key, (value, other's value))`. In the outer joins, a value that may be missing is
  /// optional.
  template <SameKey<K> L, class W>
  auto join(const Rdd<std::pair<L, W>>& other, const Partitioning<Key>& partitioning = {}) const {
    return join_as<detail::JoinKind{false, false}>("join", other, partitioning);
  }

  template <SameKey<K> L, class W>
  auto left_outer_join(const Rdd<std::pair<L, W>>& other, const Partitioning<Key>& partitioning = {}) const {
    return join_as<detail::JoinKind{true, false}>("left_outer_join", other, partitioning);
  }

  template <SameKey<K> L, class W>
  auto right_outer_join(const Rdd<std::pair<L, W>>& other, const Partitioning<Key>& partitioning = {}) const {
    return join_as<detail::JoinKind{false, true}>("right_outer_join", other, partitioning);
  }

  template <SameKey<K> L, class W>
  auto full_outer_join(const Rdd<std::pair<L, W>>& other, const Partitioning<Key>& partitioning = {}) const {
    return join_as<detail::JoinKind{true, true}>("full_outer_join", other, partitioning);
  }

  /// The pairs whose key `other` lacks. By default it keeps this RDD's partitioner or number of partitions.
  template <SameKey<K> L, class W>
  Rdd<std::pair<Key, Value>> subtract_by_key(const Rdd<std::pair<L, W>>& other,
                                             const Partitioning<Key>& partitioning = {}) const {
    return piecewise<detail::KeyFilterStream<Key, Value, detail::KeyFilter::subtract>>(
        "subtract_by_key", partitioning.or_else(detail::own_partitioner(*this->node())),
        other.map_values([](const W&) { return std::monostate{}; }));
  }

  Rdd<std::pair<Key, Value>> partition_by(const Partitioning<Key>& partitioning) const {
    const Partitioner partitioner = partitioning.choose({this->node().get()});
    if (this->partitioner() == partitioner) return this->owned();
    return this->template make<std::pair<Key, Value>>(
        detail::keyed_shape("partition_by", partitioner,
                            {detail::partitioned_input<K, V>(this->node(), partitioner, 1)}),
        detail::ReadShuffle<std::pair<Key, Value>>{});
  }

  /// Sorts across partitions, by iskra::Less. It runs a job at once, to sample the keys.
  Rdd<std::pair<Key, Value>> sort_by_key(Order order = Order::ascending,
                                         std::optional<int> partitions = std::nullopt,
                                         CallSite site = CallSite::current()) const {
    const RangePartitioner ranges(partitions.value_or(std::max(this->num_partitions(), 1)),
                                  Rdd<Pair>(this->node()), order, site);
    detail::Layout layout = detail::layout_of(ranges, ranges.ranges_per_partition());
    layout.pieces_are_ranges = true;
    return sort_with("sort_by_key", ranges, layout, order);
  }

  Rdd<std::pair<Key, Value>> repartition_and_sort_within_partitions(const Partitioning<Key>& partitioning,
                                                                    Order order = Order::ascending) const {
    const Partitioner partitioner = partitioning.choose({this->node().get()});
    return sort_with("repartition_and_sort_within_partitions", partitioner, detail::layout_of(partitioner, 1),
                     order);
  }

  KeyMap<Key, std::int64_t> count_by_key(CallSite site = CallSite::current()) const {
    const auto ones = map_values([](const V&) { return std::int64_t{1}; });
    // A key's own operator< may tie distinct keys, whose counts must not be lost.
    return detail::to_key_map(ones.reduce_by_key(std::plus{}).collect(site),
                              [](std::int64_t& total, std::int64_t more) { total += more; });
  }

  /// Of a key's values it keeps the last.
  KeyMap<Key, Value> collect_as_map(CallSite site = CallSite::current()) const {
    return detail::to_key_map(this->collect(site),
                              [](Value& value, Value& later) { value = std::move(later); });
  }

  /// The values of a key. With a partitioner, only that key's partition is computed.
  std::vector<Value> lookup(const Key& key, CallSite site = CallSite::current()) const {
    const auto has_key = [](const Pair& record, const std::string& wanted) {
      return detail::has_key_bytes(record.first, wanted);
    };
    const Rdd<V> found = Rdd<Pair>(this->node()).filter(has_key, detail::key_bytes(key)).values();
    detail::JobPlan plan = detail::plan_job<V>(
        detail::Collect<V>{.max_bytes = detail::max_result_bytes(*this->node()->driver())}, "lookup", site);
    if (this->partitioner()) plan.partitions.emplace(1, partition_of(*this->partitioner(), key));
    return detail::decode_collected<Value>(detail::run_job(found.node(), std::move(plan)));
  }

 private:
  template <class C, class Create, class MergeValue, class MergeCombiners>
  Rdd<std::pair<Key, C>> combine_with(const char* name, Create create, MergeValue merge_value,
                                      MergeCombiners merge_combiners, const Partitioning<Key>& partitioning,
                                      MapSideCombine combine, bool ignores_order) const {
    // The table copies borrowed keys itself, and only those that are new.
    using InputKey = std::conditional_t<is_borrowed<V>, Key, K>;
    detail::NodePtr input = this->node();
    if constexpr (is_borrowed<V>) input = this->owned().node();
    return Rdd<std::pair<Key, C>>(detail::aggregate_node<InputKey, Value, C>(
        input, name, partitioning.choose({input.get()}),
        detail::Aggregator<Create, MergeValue, MergeCombiners>{std::move(create), std::move(merge_value),
                                                               std::move(merge_combiners)},
        combine == MapSideCombine::on, ignores_order));
  }

  template <class PiecewiseStream, class... Others>
  auto piecewise(const char* name, const Partitioning<Key>& partitioning, const Others&... others) const {
    return Rdd<typename PiecewiseStream::Output>(
        detail::piecewise_node<PiecewiseStream, Key, Value, typename Others::Value...>(
            name, partitioning.choose({this->node().get(), others.node().get()...}), this->owned().node(),
            others.owned().node()...));
  }

  template <detail::JoinKind kind, class L, class W>
  auto join_as(const char* name, const Rdd<std::pair<L, W>>& other,
               const Partitioning<Key>& partitioning) const {
    return piecewise<detail::JoinStream<Key, Value, Owned<W>, kind>>(name, partitioning, other);
  }

  Rdd<std::pair<Key, Value>> sort_with(const char* name, const Partitioner& partitioner,
                                       const detail::Layout& layout, Order order) const {
    RddShape shape = detail::keyed_shape(
        name, partitioner,
        {detail::shuffle_with<Pair>(this->node(), partitioner, detail::WritePairs<K, V>{layout})});
    shape.has_distinct_keys = this->node()->has_distinct_keys();
    // A user's operator< may leave distinct keys tied.
    shape.fixes_order = shape.has_distinct_keys && (Number<Key> || detail::is_text<Key>);
    return this->template make<std::pair<Key, Value>>(std::move(shape),
                                                      detail::Sort<Key, Value>{layout.pieces, order});
  }
};

}  // namespace iskra
