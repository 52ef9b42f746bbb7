// conformance [--simulate SEED] FILE: runs RDD programs, and compares what happens with what Spark did.
#include <iskra/context/context.hpp>
#include <iskra/sim/simulation.hpp>

#include <charconv>
#include <iostream>
#include <stdexcept>

#include "interpreter.hpp"

namespace iskra::conformance {
namespace {

constexpr const char* usage = "usage: conformance [--simulate SEED] FILE";

int run_file(Context& context, const std::string& path) {
  return run_programs(context, read_programs(path), std::cout) == 0 ? 0 : 1;
}

int simulate(const std::vector<std::string>& arguments) try {
  if (arguments.size() != 3) throw std::invalid_argument(usage);
  const std::string& text = arguments[1];
  std::uint64_t seed = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) throw std::invalid_argument(usage);

  Simulation cluster({.seed = seed, .executors = 3, .cores = 2});
  int status = cluster.run([&](Context& context) { return run_file(context, arguments[2]); });
  for (const std::string& left_over : cluster.left_overs()) {
    std::cerr << "left over: " << left_over << '\n';
    status = 1;
  }
  return status;
} catch (const std::exception& error) {
  std::cerr << "conformance: " << error.what() << '\n';
  return 1;
}

}  // namespace
}  // namespace iskra::conformance

int main(int argc, char** argv) {
  using namespace iskra::conformance;
  if (argc > 1 && std::string_view(argv[1]) == "--simulate") return simulate({argv + 1, argv + argc});
  return iskra::run(argc, argv, [](iskra::Context& context) {
    if (context.arguments().size() != 1) throw std::invalid_argument(usage);
    return run_file(context, context.arguments()[0]);
  });
}
