#pragma once

#include <iskra/base/random.hpp>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

// The records, and the arithmetic that jobs and the model both do on them.
namespace simulate {

using Number = std::int64_t;
using Row = std::pair<Number, Number>;
using Rows = std::vector<Row>;

/// Values stay below this, and keys below `key_limit`.
inline constexpr Number modulus = 1'000'003;
inline constexpr Number key_limit = Number{1} << 31;

constexpr Number mix(Number first, Number second, Number bound = modulus) {
  iskra::Random random(static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second));
  return static_cast<Number>(random.below(static_cast<std::uint64_t>(bound)));
}

struct Add {
  constexpr Number operator()(Number left, Number right) const { return (left + right) % modulus; }
};

struct AddRows {
  constexpr Row operator()(Row left, Row right) const {
    return {left.first ^ right.first, Add{}(left.second, right.second)};
  }
};

/// Stands for a group of values, whatever their order.
inline Number digest(const std::vector<Number>& values) {
  Number total = 0;
  for (const Number value : values) total = Add{}(total, mix(value, 1));
  return total;
}

constexpr Number joined(std::optional<Number> left, std::optional<Number> right) {
  return mix(left.value_or(-1), right.value_or(-1));
}

/// A step's functions of one record.
struct Formulas {
  constexpr Number value(Number old) const { return mix(salt, old); }
  constexpr Number key(Row row) const { return mix(salt ^ row.first, row.second, keys); }
  constexpr Row row(Row old) const { return {key(old), mix(salt ^ old.second, old.first)}; }
  constexpr Row source(Number index) const { return row({index, index}); }
  constexpr bool keeps(Row row) const { return mix(salt ^ row.first, row.second, 4) != 0; }

  std::vector<Number> values(Number old) const {
    std::vector<Number> made;
    for (Number left = mix(salt, old, 3); left > 0; --left) made.push_back(value(old + left));
    return made;
  }

  Rows rows(Row old) const {
    Rows made;
    for (const Number number : values(old.second)) made.push_back(row({old.first, number}));
    return made;
  }

  Number salt = 0;
  Number keys = 1;
};

}  // namespace simulate
