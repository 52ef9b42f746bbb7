#pragma once

#include <doctest/doctest.h>
#include <iskra/iskra.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "key_model.hpp"

namespace iskra::test {

/// Runs the operations on keys for the model to judge. `Keys` has the types `Key` and `Value` (a Number or
/// a string); `make(rank, variation)`, which may spell one key in several ways; and `rank(key)`.
template <class Keys>
class KeyedOperations {
 public:
  static void run(Context& context, const Trial& trial, const Compare& compare) {
    const Pairs left = load(context, trial.left, trial.left_partitions);
    const Pairs right = load(context, trial.right, trial.right_partitions);
    const int n = trial.partitions;
    const auto add = [](const V& x, const V& y) { return value_of(number_of(x) + number_of(y)); };
    const auto check = [&](const char* operation, const auto& rdd) {
      compare(operation, [&] { return rows_of(rdd.collect()); });
    };

    check("reduce_by_key", left.reduce_by_key(add));
    check("reduce_by_key", left.reduce_by_key(add, n, MapSideCombine::off));
    check("reduce_by_key", left.partition_by(n).reduce_by_key(add));
    check("group_by_key", left.group_by_key(n));
    check("cogroup", left.cogroup(right));
    check("cogroup", left.partition_by(n).cogroup(right));
    check("join", left.join(right, n));
    check("join", left.sort_by_key(Order::descending, n).join(right));
    check("left_outer_join", left.left_outer_join(right));
    check("right_outer_join", left.right_outer_join(right.partition_by(n)));
    check("full_outer_join", left.full_outer_join(right, n));
    check("subtract_by_key", left.subtract_by_key(right));
    check("partition_by", left.partition_by(n));
    check("sort_by_key", left.sort_by_key());
    check("sort_by_key", left.repartition_and_sort_within_partitions(RangePartitioner(n, right)));
    check("sort_by_key descending", left.sort_by_key(Order::descending, n));

    const Rdd<K> keys = left.keys();
    check("distinct", keys.distinct(n));
    check("intersection", keys.intersection(right.keys()));
    check("subtract", keys.subtract(right.keys(), n));
    compare("count_by_value", [&] { return rows_of(keys.count_by_value()); });

    const K probe = Keys::make(trial.probe, 1);
    compare("lookup", [&] { return rows_of<V>(left.lookup(probe)); });
    compare("lookup", [&] { return rows_of<V>(left.partition_by(n).lookup(probe)); });
    compare("lookup", [&] { return rows_of<V>(left.sort_by_key().lookup(probe)); });
    compare("collect_as_map", [&] { return rows_of(left.collect_as_map()); });
    compare("take_ordered", [&] { return rows_of(keys.take_ordered(70)); });
    compare("top", [&] { return rows_of(keys.top(70)); });
  }

 private:
  using K = typename Keys::Key;
  using V = typename Keys::Value;
  using Pairs = Rdd<std::pair<K, V>>;

  static V value_of(Number number) {
    if constexpr (std::is_same_v<V, Number>) {
      return number;
    } else {
      return std::to_string(number) + std::string(static_cast<std::size_t>(number % 40), ' ');
    }
  }
  static Number number_of(Number value) { return value; }
  static Number number_of(const std::string& value) { return std::stoll(value); }

  /// Keys are made in the tasks, since encoding them for parallelize would drop their padding.
  static Pairs load(Context& context, const Table& table, int partitions) {
    return context.parallelize(table, partitions).map([](Table::value_type row) {
      return std::pair{Keys::make(row.first, row.second), value_of(row.second)};
    });
  }

  template <class T>
  static void append(Row& row, const T& value) {
    if constexpr (requires { value.first; }) {
      append(row, value.first);
      append(row, value.second);
    } else if constexpr (std::is_same_v<T, std::optional<V>>) {
      append(row, value ? std::vector<V>{*value} : std::vector<V>());
    } else if constexpr (std::is_same_v<T, std::vector<V>>) {
      row.push_back(std::ssize(value));
      for (const V& element : value) append(row, element);
      std::sort(row.end() - std::ssize(value), row.end());
    } else {
      row.push_back(number_of(value));
    }
  }

  /// Records are keys or start with one, unless they are said to be values.
  template <class Leading = K, class Range>
  static Rows rows_of(const Range& records) {
    Rows rows;
    for (const auto& record : records) {
      Row& row = rows.emplace_back();
      if constexpr (!std::is_same_v<Leading, K>) {
        append(row, record);
      } else if constexpr (std::is_same_v<typename Range::value_type, K>) {
        row.push_back(Keys::rank(record));
      } else {
        row.push_back(Keys::rank(record.first));
        append(row, record.second);
      }
    }
    return rows;
  }
};

/// Keys that the standard library can order, from a function that draws them.
template <class K, class V, K (*draw)(Random&)>
struct DrawnKeys {
  using Key = K;
  using Value = V;

  static K make(Number rank, Number) { return all().at(static_cast<std::size_t>(rank)); }

  static Number rank(const K& key) {
    const auto found = std::lower_bound(all().begin(), all().end(), key);
    return found != all().end() && *found == key ? found - all().begin() : -1;
  }

  static const std::vector<K>& all() {
    static const std::vector<K> keys = [] {
      Random random(1);
      std::set<K> drawn;
      while (std::ssize(drawn) < key_count) drawn.insert(draw(random));
      return std::vector<K>(drawn.begin(), drawn.end());
    }();
    return keys;
  }
};

}  // namespace iskra::test
