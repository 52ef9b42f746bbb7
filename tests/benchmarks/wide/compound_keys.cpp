#include "benchmarks/wide/keyed.hpp"

namespace bench::wide {

void add_compound_keys(Suite& suite) {
  add_keyed<Struct>(suite, "key/struct", {suite.rows});
  KeyedCases<OrderedStruct>(suite, "key/struct_with_own_order", {suite.rows}).sort();
  KeyedCases<Tuple>(suite, "key/tuple", {suite.rows / 2}).reduce().sort().join();
  KeyedCases<Vector>(suite, "key/vector", {suite.rows / 2}).reduce().sort();
}

}  // namespace bench::wide
