#include "benchmarks/wide/keyed.hpp"

namespace bench::wide {

void add_values(Suite& suite) {
  KeyedCases<Number, ShortText>(suite, "value/short_text", {suite.rows}).group().sort().join();
  KeyedCases<Number, LongText>(suite, "value/long_text", {suite.rows / 2}).group().sort().join();
  KeyedCases<Number, Struct>(suite, "value/struct", {suite.rows}).group();
  KeyedCases<Number, Tuple>(suite, "value/tuple", {suite.rows / 2}).sort();
  KeyedCases<Number, Vector>(suite, "value/vector", {suite.rows / 2}).join();
}

}  // namespace bench::wide
