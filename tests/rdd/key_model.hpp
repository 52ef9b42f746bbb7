#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace iskra {
class Context;
}

// What the operations on keys should give, worked out in plain memory. The model knows a key only by its
// rank among the keys of its type, so it shares neither hashing nor ordering with Iskra.
namespace iskra::test {

using Number = std::int64_t;
/// Pairs of a key's rank and a value.
using Table = std::vector<std::pair<Number, Number>>;
/// A record of any shape. A list is its length and then its sorted elements, and an optional is a list.
using Row = std::vector<Number>;
using Rows = std::vector<Row>;

inline constexpr Number key_count = 6000;

struct Trial {
  Table left;
  Table right;
  int left_partitions = 1;
  int right_partitions = 1;
  int partitions = 1;  ///< Of results.
  Number probe = 0;    ///< A key to look up.
};

/// Takes the name of an operation, and a function that runs it.
using Compare = std::function<void(const std::string& operation, const std::function<Rows()>& run)>;
using RunOperations = void(Context& context, const Trial& trial, const Compare& compare);

/// Runs seeded trials from empty to a few thousand rows.
void check_in_memory(RunOperations* run);

/// Runs large trials in a small budget, and checks that each operation with a shuffle spilled.
void check_spilling(RunOperations* run);

}  // namespace iskra::test
