#pragma once

#include <iskra/iskra.hpp>

#include "io/checks.hpp"

namespace iskra::test {

/// A context with two threads, and a directory for its files.
struct LocalContext {
  explicit LocalContext(Conf conf = {}) : context(conf.fill_from({{"spark.master", "local[2]"}})) {}

  TemporaryDirectory root;
  Context context;
};

}  // namespace iskra::test
