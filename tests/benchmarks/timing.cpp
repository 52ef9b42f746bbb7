#include "benchmarks/timing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <stdexcept>

namespace bench {

void time_job(const std::string& engine, const std::string& name, const Job& job, int runs,
              const Job& check) {
  double best = std::numeric_limits<double>::infinity();
  std::string answer;
  for (int run = 0; run < runs; ++run) {
    const auto began = std::chrono::steady_clock::now();
    const std::string latest = job();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    if (run > 0 && latest != answer)
      throw std::logic_error(fmt::format("{} gave {}, then {}", name, answer, latest));
    answer = latest;
  }
  fmt::print("{} {} {:.6f} {}\n", engine, name, best, check ? check() : answer);
  std::fflush(stdout);
}

}  // namespace bench
