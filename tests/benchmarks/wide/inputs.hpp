#pragma once

#include <fmt/core.h>

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "benchmarks/wide/cases.hpp"

// Inputs and checks, each defined in C++ and in SQL. Both engines hold their input before the clock starts.
namespace bench::wide {

/// 31 well-mixed bits, by arithmetic that SQL can do without overflow.
constexpr std::int64_t scatter(std::int64_t i) {
  const std::int64_t x = (i * 1103515245 + 12345) % 2147483647;
  return (x ^ x >> 15) * 1540483477 % 2147483647;
}

/// How the keys' numbers are spread. `uniform` has a quarter as many keys as rows; `each_once` has them all.
enum class Spread : std::uint8_t { uniform, few, few_far_apart, skewed, sorted, equal, multiples, each_once };

struct Input {
  std::int64_t key_number(std::int64_t row) const;
  std::string key_number_sql() const;
  /// The other side of a join: one row for each key that this input may have.
  Input dimension() const;

  std::int64_t rows = 0;
  int partitions = 8;
  Spread spread = Spread::uniform;
  int shift = 0;  ///< Of the keys of `each_once`.
};

// A kind makes a key or a value from a number. In its SQL, {0} is the number and {1} the columns' prefix.
// A weight is a small number that depends on the value, from which checks are summed.

struct Number {
  static std::int64_t make(std::int64_t n) { return n; }
  static constexpr std::string_view columns = "{0} AS {1}", names = "{1}", weight = "({1} & 1023)";
};

struct ShortText {
  static std::string make(std::int64_t n) { return "k" + std::to_string(n); }
  static constexpr std::string_view columns = "'k' || {0} AS {1}", names = "{1}", weight = "strlen({1})";
};

struct LongText : ShortText {
  static std::string make(std::int64_t n) {
    return "https://example.org/catalogue/departments/" + std::to_string(n) + "/reviews/index.html";
  }
  static constexpr std::string_view columns =
      "'https://example.org/catalogue/departments/' || {0} || '/reviews/index.html' AS {1}";
};

struct Place {
  std::int32_t region;
  std::int32_t shop;
  std::int64_t item;
};

struct Struct {
  static Place make(std::int64_t n) {
    return {static_cast<std::int32_t>(n % 10), static_cast<std::int32_t>(n % 1000), n};
  }
  static constexpr std::string_view columns =
                                        "({0} % 10)::INT AS {1}1, ({0} % 1000)::INT AS {1}2, {0} AS {1}3",
                                    names = "{1}1, {1}2, {1}3", weight = "({1}1 + {1}2 + ({1}3 & 1023))";
};

/// Has an order of its own, into which the engine cannot look.
struct OrderedPlace {
  auto operator<=>(const OrderedPlace&) const = default;

  std::int32_t region;
  std::int32_t shop;
  std::int64_t item;
};

struct OrderedStruct : Struct {
  static OrderedPlace make(std::int64_t n) { return std::bit_cast<OrderedPlace>(Struct::make(n)); }
};

struct Tuple {
  static std::tuple<std::string, std::int64_t> make(std::int64_t n) { return {ShortText::make(n % 50), n}; }
  static constexpr std::string_view columns = "'k' || ({0} % 50) AS {1}1, {0} AS {1}2", names = "{1}1, {1}2",
                                    weight = "(strlen({1}1) + ({1}2 & 1023))";
};

struct Vector {
  static std::vector<std::int64_t> make(std::int64_t n) { return {n % 10, n % 1000, n}; }
  static constexpr std::string_view columns = "[{0} % 10, {0} % 1000, {0}] AS {1}", names = "{1}",
                                    weight = "({1}[3] & 1023)";
};

inline std::int64_t weight(std::int64_t number) { return number & 1023; }
inline std::int64_t weight(std::string_view text) { return std::ssize(text); }
inline std::int64_t weight(const Place& place) { return place.region + place.shop + weight(place.item); }
inline std::int64_t weight(const OrderedPlace& place) { return weight(std::bit_cast<Place>(place)); }
inline std::int64_t weight(const std::tuple<std::string, std::int64_t>& tuple) {
  return weight(std::get<0>(tuple)) + weight(std::get<1>(tuple));
}
inline std::int64_t weight(const std::vector<std::int64_t>& vector) { return weight(vector.back()); }

/// A kind's SQL for the columns of that prefix.
std::string sql_of(std::string_view pattern, std::string_view prefix, std::string_view number = {});

template <class Kind>
using TypeOf = decltype(Kind::make(0));

template <class KeyKind, class ValueKind>
using PairOf = std::pair<TypeOf<KeyKind>, TypeOf<ValueKind>>;

using NumberPair = PairOf<Number, Number>;

/// Computes the RDD and keeps it.
template <class T>
iskra::Rdd<T> loaded(const iskra::Rdd<T>& rdd) {
  rdd.persist(iskra::StorageLevel::memory_and_disk).count();
  return rdd;
}

template <class KeyKind, class ValueKind>
iskra::Rdd<PairOf<KeyKind, ValueKind>> load_pairs(iskra::Context& context, const Input& input) {
  const auto make = [](std::int64_t row, const Input& same) {
    return std::pair{KeyKind::make(same.key_number(row)), ValueKind::make(row % 100)};
  };
  return loaded(context.range(0, input.rows, 1, input.partitions).map(make, input));
}

/// The same pairs as a table, whose columns start with k and v.
template <class KeyKind = Number, class ValueKind = Number>
std::string table_sql(std::string_view table, const Input& input) {
  return fmt::format("CREATE TABLE {} AS SELECT {}, {} FROM (SELECT i, {} AS n FROM range({}) r(i));", table,
                     sql_of(KeyKind::columns, "k", "n"), sql_of(ValueKind::columns, "v", "(i % 100)"),
                     input.key_number_sql(), input.rows);
}

iskra::Rdd<NumberPair> load_number_pairs(iskra::Context& context, const Input& input);

/// `scatter` of each row's number, as an RDD, as the table t(x), and as two halves for a plain loop.
iskra::Rdd<std::int64_t> load_numbers(iskra::Context& context, std::int64_t rows, int partitions = 8);
std::string numbers_sql(std::int64_t rows);
using Halves = std::array<std::vector<std::int64_t>, 2>;
std::shared_ptr<const Halves> number_halves(std::int64_t rows);

struct Digest {
  std::string text() const { return fmt::format("{}/{}", count, total); }

  std::int64_t count = 0;
  std::int64_t total = 0;
};

/// COUNT/TOTAL: the number of records and the sum of their weights.
template <class T, class Weigh>
std::string digest(const iskra::Rdd<T>& rdd, Weigh) {
  const auto add = [](Digest& all, const T& record) {
    ++all.count;
    all.total += Weigh{}(record);
  };
  const auto merge = [](Digest& all, const Digest& more) {
    all.count += more.count;
    all.total += more.total;
  };
  return rdd.aggregate(Digest{}, add, merge).text();
}

std::string digest(const iskra::Rdd<std::int64_t>& numbers);
std::string digest(const iskra::Rdd<NumberPair>& pairs);
std::string digest_sql(std::string_view weight, std::string_view from);

inline constexpr std::string_view number_weight_sql = "x & 1023";
inline constexpr std::string_view pair_weight_sql = "(k & 1023) * (v & 1023)";

inline constexpr auto weigh_pair = [](const auto& pair) { return weight(pair.first) * weight(pair.second); };

}  // namespace bench::wide
