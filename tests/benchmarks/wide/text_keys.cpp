#include "benchmarks/wide/keyed.hpp"

namespace bench::wide {

void add_text_keys(Suite& suite) {
  const std::int64_t rows = suite.rows;
  add_keyed<ShortText>(suite, "key/short_text", {rows});
  add_keyed<ShortText>(suite, "key/few_short_texts", {rows, 8, Spread::few});
  add_keyed<LongText>(suite, "key/long_text", {rows / 2});
  add_keyed<LongText>(suite, "key/skewed_long_text", {rows / 2, 8, Spread::skewed});
  add_keyed<LongText>(suite, "spill/long_text", {rows});
  add_keyed<LongText>(suite, "cluster/long_text", {rows / 2});
}

}  // namespace bench::wide
