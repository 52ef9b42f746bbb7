#pragma once

#include <doctest/doctest.h>
#include <iskra/iskra.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "conformance/activity_log.hpp"
#include "context/jobs.hpp"
#include "io/checks.hpp"

namespace iskra::test {

using Number = std::int64_t;
using Numbers = std::vector<Number>;
using Pair = std::pair<Number, Number>;

/// A context, by default on two threads, that can tell what it has done.
struct Recorded {
  explicit Recorded(Conf conf = {}) : context(conf.fill_from(master("local[2]"))) {}

  Activity activity() { return log.take(); }

  Context context;
  ActivityLog log{context};
};

/// What `range(from, to)` holds.
inline Numbers from_to(Number from, Number to) {
  Numbers numbers;
  while (from < to) numbers.push_back(from++);
  return numbers;
}

template <class T>
std::vector<T> sorted(std::vector<T> records) {
  std::sort(records.begin(), records.end());
  return records;
}

/// `(i % keys, i)` for each `i` below `rows`.
inline Rdd<Pair> pairs(Context& context, Number rows, Number keys, int partitions) {
  return context.range(0, rows, 1, partitions).map([keys](Number i) { return Pair{i % keys, i}; });
}

}  // namespace iskra::test

template <>
struct doctest::StringMaker<iskra::test::Numbers> {
  static String convert(const iskra::test::Numbers& numbers) { return iskra::to_text(numbers).c_str(); }
};
