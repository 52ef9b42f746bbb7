#include "benchmarks/wide/keyed.hpp"

namespace bench::wide {

void add_number_keys(Suite& suite) {
  const std::int64_t rows = suite.rows;
  add_keyed<Number>(suite, "spread/uniform", {rows});
  add_keyed<Number>(suite, "spread/few", {rows, 8, Spread::few});
  KeyedCases<Number>(suite, "spread/few_far_apart", {rows, 8, Spread::few_far_apart}).reduce().group().sort();
  add_keyed<Number>(suite, "spread/skewed", {rows, 8, Spread::skewed});
  add_keyed<Number>(suite, "spread/sorted", {rows, 8, Spread::sorted});
  add_keyed<Number>(suite, "spread/equal", {rows, 8, Spread::equal});
  add_keyed<Number>(suite, "spread/multiples", {rows, 8, Spread::multiples});

  add_keyed<Number>(suite, "size/thousand", {1000});
  add_keyed<Number>(suite, "size/hundred_thousand", {100'000});
  KeyedCases<Number>(suite, "large/25_times", {25 * rows}).reduce().sort().join();
  KeyedCases<Number>(suite, "large/2000_partitions", {25 * rows, 2000}).reduce().sort().join();

  add_keyed<Number>(suite, "partitions/1", {rows, 1});
  add_keyed<Number>(suite, "partitions/200", {rows, 200});
  add_keyed<Number>(suite, "partitions/2000", {rows, 2000});

  add_keyed<Number>(suite, "spill/number", {4 * rows});
  KeyedCases<Number>(suite, "spill/2000_partitions", {4 * rows, 2000}).reduce();
  add_keyed<Number>(suite, "cluster/number", {rows});
  KeyedCases<Number>(suite, "cluster/2000_partitions", {rows, 2000}).reduce();
}

}  // namespace bench::wide
