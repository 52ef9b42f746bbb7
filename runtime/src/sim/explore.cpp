#include <iskra/sim/explore.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace iskra {
namespace {

using FaultNumbers = std::vector<int>;

constexpr const char* replay_variable = "ISKRA_REPLAY";
constexpr std::size_t reported_events = 40;

struct Outcome {
  std::optional<std::string> error;
  std::vector<DrawnFault> faults;
  Trace trace;
};

Outcome run_once(const SimulationOptions& options, const SimulatedTest& test) {
  Simulation cluster(options);
  std::optional<std::string> error;
  try {
    test(cluster);
  } catch (...) {
    error = error_text(std::current_exception());
  }
  if (cluster.failure()) error = error_text(cluster.failure());
  return {std::move(error), cluster.drawn_faults(), cluster.trace()};
}

std::optional<std::string> difference(const Outcome& first, const Outcome& second) {
  if (auto in_trace = first.trace.first_difference(second.trace)) return in_trace;
  if (first.error == second.error) return std::nullopt;
  return concat("the runs have one trace but end differently:\n  first:  ", first.error.value_or("it passed"),
                "\n  second: ", second.error.value_or("it passed"));
}

FaultNumbers numbers_of(const std::vector<DrawnFault>& faults) {
  FaultNumbers numbers(faults.size());
  std::ranges::transform(faults, numbers.begin(), &DrawnFault::number);
  std::ranges::sort(numbers);
  return numbers;
}

/// Two errors are the same failure if their first lines differ only in numbers, such as times and ids.
std::string gist(const std::string& error) {
  std::string line = error.substr(0, std::min(error.find('\n'), error.find(" (seed ")));
  std::erase_if(line,
                [](char character) { return std::isdigit(static_cast<unsigned char>(character)) != 0; });
  return line;
}

/// Finds the fewest of a failing run's faults that fail in the same way.
class Shrinker {
 public:
  Shrinker(SimulationOptions options, const SimulatedTest& test, Outcome failed, int runs)
      : options_(std::move(options)),
        test_(test),
        best_(std::move(failed)),
        gist_(gist(*best_.error)),
        runs_(runs) {}

  void shrink() {
    const FaultNumbers all = numbers_of(best_.faults);
    // Dropping one at a time is quick, but stops at a local minimum, since each fault shifts all that
    // follows.
    while (drop_one()) {
    }
    for (std::size_t size = 0; size < best_.faults.size(); ++size) try_subsets(all, size);
  }

  Outcome& best() noexcept { return best_; }
  const std::optional<FaultNumbers>& kept() const noexcept { return kept_; }

 private:
  bool fails_with(const FaultNumbers& numbers) {
    if (runs_ <= 0 || !tried_.insert(numbers).second) return false;
    --runs_;
    options_.only_faults = numbers;
    Outcome outcome = run_once(options_, test_);
    if (!outcome.error || gist(*outcome.error) != gist_) return false;
    best_ = std::move(outcome);
    kept_ = numbers;
    return true;
  }

  bool drop_one() {
    const FaultNumbers numbers = numbers_of(best_.faults);
    return std::ranges::any_of(numbers, [&](int dropped) {
      FaultNumbers rest = numbers;
      std::erase(rest, dropped);
      return fails_with(rest);
    });
  }

  void try_subsets(const FaultNumbers& all, std::size_t size) {
    std::vector<char> is_in(all.size());
    std::fill_n(is_in.begin(), size, 1);
    do {
      FaultNumbers subset;
      for (std::size_t index = 0; index < all.size(); ++index) {
        if (is_in[index] != 0) subset.push_back(all[index]);
      }
      if (fails_with(subset)) return;
    } while (runs_ > 0 && std::ranges::prev_permutation(is_in).found);
  }

  SimulationOptions options_;
  const SimulatedTest& test_;
  Outcome best_;
  std::string gist_;
  int runs_;
  std::set<FaultNumbers> tried_;
  std::optional<FaultNumbers> kept_;
};

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 ||
           std::string_view("/._-=:,+").find(character) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char character : word) quoted += character == '\'' ? "'\\''" : concat(character);
  return quoted + '\'';
}

std::string replay_command(std::uint64_t seed, const std::optional<FaultNumbers>& faults) {
  std::string command = concat(replay_variable, "=", seed, faults ? ":" : "");
  for (const int number : faults.value_or(FaultNumbers()))
    command += concat(command.ends_with(':') ? "" : ",", number);
  const std::string arguments = local_file_system()->read_file("/proc/self/cmdline");
  for (std::size_t start = 0; start < arguments.size();) {
    const std::string_view word = arguments.c_str() + start;
    command += ' ' + shell_word(word);
    start += word.size() + 1;
  }
  return command;
}

/// Reads `SEED` or `SEED:FAULT,...` into `options`.
void read_replay(std::string_view request, SimulationOptions& options) {
  std::string_view rest = request;
  const auto refuse = [&] {
    throw Error(ErrorKind::invalid_argument,
                concat(replay_variable, " must be SEED or SEED:FAULT,..., not ", request));
  };
  const auto read = [&](auto& number) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc{}) refuse();
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  };
  read(options.seed);
  for (char separator = ':'; rest.starts_with(separator); separator = ',') {
    rest.remove_prefix(1);
    if (separator == ':') options.only_faults.emplace();
    if (separator == ',' || !rest.empty()) read(options.only_faults->emplace_back());
  }
  if (!rest.empty()) refuse();
}

ExploredFailure describe(const SimulationOptions& options, const SimulatedTest& test, Outcome failed,
                         int shrink_runs) {
  const std::size_t at_first = failed.faults.size();
  Shrinker shrinker(options, test, std::move(failed), shrink_runs);
  shrinker.shrink();
  Outcome& best = shrinker.best();
  return {.seed = options.seed,
          .error = std::move(*best.error),
          .faults_at_first = at_first,
          .faults = std::move(best.faults),
          .trace = best.trace,
          .replay = replay_command(options.seed, shrinker.kept() ? shrinker.kept() : options.only_faults)};
}

}  // namespace

std::string ExploredFailure::report() const {
  std::string text = concat("seed ", seed, " fails: ", error, "\nIt takes ", faults.size(), " of the ",
                            faults_at_first, " random faults that struck", faults.empty() ? ".\n" : ":\n");
  for (const DrawnFault& drawn : faults)
    text += concat("  at ", drawn.time, ": ", drawn.fault.to_text(), "\n");
  return concat(text, "The trace ends:\n", trace.text({.last = reported_events}), "Replay it with:\n  ",
                replay, "\n");
}

Exploration explore(const ExploreOptions& options, const SimulatedTest& test) {
  const SimulatedTest under_faults = [&](Simulation& cluster) {
    cluster.add_random_faults(options.faults);
    test(cluster);
  };
  SimulationOptions run = options.cluster;
  run.seed = options.first_seed;
  const char* request = std::getenv(replay_variable);
  const bool is_replay = request != nullptr && *request != '\0';
  if (is_replay) read_replay(request, run);

  Exploration result;
  for (const std::uint64_t seeds = is_replay ? 1 : options.seeds; result.passed < seeds;
       ++result.passed, ++run.seed) {
    Outcome outcome = run_once(run, under_faults);
    const auto differs =
        options.check_determinism ? difference(outcome, run_once(run, under_faults)) : std::nullopt;
    if (differs) outcome.error = differs;
    if (!outcome.error) continue;
    result.failure =
        describe(run, under_faults, std::move(outcome), is_replay || differs ? 0 : options.shrink_runs);
    if (options.print) std::fputs(result.failure->report().c_str(), stderr);
    break;
  }
  return result;
}

std::optional<std::string> find_nondeterminism(const SimulationOptions& options, const SimulatedTest& test) {
  const Outcome first = run_once(options, test);
  return difference(first, run_once(options, test));
}

}  // namespace iskra
