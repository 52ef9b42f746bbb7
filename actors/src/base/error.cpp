#include <iskra/base/error.hpp>

#include <cstdio>
#include <cstdlib>

namespace iskra {

void invariant_broken(const char* what, const char* file, int line) {
  std::fprintf(stderr, "iskra: broken invariant at %s:%d: %s\n", file, line, what);
  std::abort();
}

}  // namespace iskra
