#pragma once

#include <cstdint>
#include <string>

#include "benchmarks/wide/inputs.hpp"

// Cases on one column of numbers.
namespace bench::wide {

using Numbers = iskra::Rdd<std::int64_t>;
using JobOnNumbers = std::string (*)(iskra::Context&, const Numbers&);

inline void add_beside_sql(Suite& suite, const std::string& name, std::int64_t rows, const std::string& query,
                           JobOnNumbers job) {
  suite.cases.push_back({name, {numbers_sql(rows), query}, [=](iskra::Context& context) {
                           return Jobs{[job, &context, numbers = load_numbers(context, rows)] {
                             return job(context, numbers);
                           }};
                         }});
}

inline void add_beside_loop(Suite& suite, const std::string& name, std::int64_t rows,
                            std::string (*loop)(const Halves&), JobOnNumbers job) {
  suite.cases.push_back(
      {name, {}, [=](iskra::Context& context) {
         return Jobs{[job, &context, numbers = load_numbers(context, rows)] { return job(context, numbers); },
                     [loop, halves = number_halves(rows)] { return loop(*halves); }};
       }});
}

template <class Range>
std::int64_t total_weight(Range&& numbers) {
  std::int64_t total = 0;
  for (const std::int64_t number : numbers) total += weight(number);
  return total;
}

inline std::string digest(const std::vector<std::int64_t>& numbers) {
  return Digest{std::ssize(numbers), total_weight(numbers)}.text();
}

/// The digest of all numbers, from `total(half)` of each half on a thread of its own.
template <class Total>
std::string digest_halves(const Halves& halves, const Total& total) {
  return Digest{std::ssize(halves[0]) + std::ssize(halves[1]),
                on_two_threads([&](int half) { return total(halves[static_cast<std::size_t>(half)]); })}
      .text();
}

}  // namespace bench::wide
