#include <iskra/base/error.hpp>

#include <cstdio>
#include <cstdlib>

#include "actors/thread_state.hpp"

namespace iskra {

void invariant_broken(const char* what, const char* file, int line) {
  std::fprintf(stderr, "iskra: broken invariant at %s:%d: %s\n", file, line, what);
  if (const detail::Simulator* simulator = detail::thread_state.simulator) {
    std::fprintf(stderr, "iskra: in a simulation with %s\n", simulator->whereabouts().c_str());
  }
  std::abort();
}

}  // namespace iskra
