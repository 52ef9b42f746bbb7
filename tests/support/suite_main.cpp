#include <doctest/doctest.h>

// The header is there for the suites that link the runtime. Under local-cluster they are their own executors.
#if __has_include(<iskra/context/run.hpp>)
#include <iskra/context/run.hpp>
#define ISKRA_SUITE_HAS_RUNTIME
#endif

int main(int argc, char** argv) {
#ifdef ISKRA_SUITE_HAS_RUNTIME
  iskra::serve_if_executor();
#endif
  return doctest::Context(argc, argv).run();
}
