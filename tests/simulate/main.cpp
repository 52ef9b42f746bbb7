// Random jobs under random faults. See docs/testing.md.
#include <unistd.h>

#include <iskra/base/text.hpp>
#include <iskra/sim/explore.hpp>

#include <charconv>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "actors/actor_job.hpp"
#include "harness.hpp"

namespace {

using simulate::Tally;

/// Written if a broken invariant ends the process.
std::string last_words;

void say_last_words(int /*signal*/) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words.data(), last_words.size());
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool run_seed(const char* program, std::uint64_t seed, bool prints_trace, Tally& tally,
              simulate::ActorTally& actor_tally) {
  const std::string replay = iskra::concat(program, " ", seed, " 1");
  last_words = iskra::concat("seed ", seed, " has ended the process. Replay it with:\n  ", replay, "\n");
  const bool has_actors = simulate::draws_actor_job(seed);
  const simulate::Scenario scenario =
      has_actors ? simulate::Scenario{simulate::draw_actor_cluster(seed)} : simulate::draw_scenario(seed);
  if (prints_trace) std::fputs(simulate::to_text(scenario).c_str(), stderr);

  // Shrinking runs the scenario again, but it is the first run that counts.
  std::optional<iskra::Trace> trace;
  const auto test = [&](iskra::Simulation& cluster) {
    const bool is_first = !trace;
    if (is_first) trace = cluster.trace();
    if (has_actors) {
      const simulate::ActorTally own = simulate::run_actor_job(cluster);
      if (is_first) actor_tally += own;
      return;
    }
    const Tally own = simulate::run_scenario(scenario, cluster);
    if (is_first) tally += own;
  };
  iskra::Exploration result = iskra::explore({.first_seed = seed,
                                              .seeds = 1,
                                              .cluster = scenario.cluster,
                                              .faults = {.most_faults = 0},
                                              .print = false},
                                             test);

  if (trace && prints_trace) std::fputs(trace->text().c_str(), stderr);
  std::printf("%" PRIu64 " %016" PRIx64 "\n", seed, trace ? trace->hash() : 0);
  std::fflush(stdout);
  if (auto& failure = result.failure) {
    failure->replay.replace(failure->replay.find(' ') + 1, std::string::npos, replay);
    std::fputs((simulate::to_text(scenario) + failure->report() + "\n").c_str(), stderr);
  }
  return static_cast<bool>(result);
}

int run(const char* program, std::vector<std::string_view> arguments) {
  const bool prints_trace = std::erase(arguments, "--trace") > 0;
  const auto first = arguments.size() == 2 ? parse_number(arguments[0]) : std::nullopt;
  const auto count = arguments.size() == 2 ? parse_number(arguments[1]) : std::nullopt;
  if (!first || !count || (*count > 0 && *count - 1 > UINT64_MAX - *first)) {
    std::fputs("usage: simulate [--trace] FIRST_SEED COUNT\n", stderr);
    return 2;
  }
  // The kit would run the variable's seed with the cluster and jobs of another.
  const char* variable = std::getenv("ISKRA_REPLAY");
  const std::string_view replayed = variable != nullptr ? variable : "";
  if (!replayed.empty() && (*count != 1 || parse_number(replayed.substr(0, replayed.find(':'))) != first)) {
    std::fputs("simulate: with ISKRA_REPLAY set, FIRST_SEED must be its seed and COUNT must be 1\n", stderr);
    return 2;
  }

  std::signal(SIGABRT, say_last_words);
  Tally tally;
  simulate::ActorTally actor_tally;
  std::uint64_t passed = 0;
  for (std::uint64_t done = 0; done < *count; ++done) {
    if (run_seed(program, *first + done, prints_trace, tally, actor_tally)) ++passed;
  }
  std::fputs((tally.to_text() + actor_tally.to_text()).c_str(), stderr);
  std::printf("%" PRIu64 " passed, %" PRIu64 " failed\n", passed, *count - passed);
  return passed == *count ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argv[0], {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "simulate: %s\n", error.what());
    return 1;
  }
}
