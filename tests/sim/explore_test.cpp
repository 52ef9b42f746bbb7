#include <doctest/doctest.h>

#include <cstdlib>

#include "sim/services.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;

const FaultMix many_faults{
    .most_faults = 8,
    .kinds = {Fault::Kind::crash, Fault::Kind::pause, Fault::Kind::slow_down, Fault::Kind::delay},
    .within = 50ms,
    .within_messages = 10,
    .longest = 1s};

/// Writes to two journals, and expects that one of them at least keeps each write that both acknowledged.
SimulatedTest replicated_writes(bool sync) {
  return [sync](Simulation& cluster) {
    const auto a = add_journal(cluster, "a");
    const auto b = add_journal(cluster, "b");
    std::string acknowledged;
    for (const char letter : std::string("pqrs")) {
      auto first = a.ask(Append{{letter}, sync});
      auto second = b.ask(Append{{letter}, sync});
      first.wait();
      second.wait();
      if (!first.error() && !second.error()) acknowledged += letter;
    }
    cluster.run_for(1s);
    cluster.heal();
    cluster.run_for(0s);
    const std::string kept = journal_on(cluster, "a").text + journal_on(cluster, "b").text;
    cluster.check(acknowledged.find_first_not_of(kept) == std::string::npos, "no acknowledged write is lost");
  };
}

TEST_CASE("a correct protocol passes every seed, twice alike") {
  const Exploration result =
      explore({.seeds = 40, .faults = many_faults, .check_determinism = true}, replicated_writes(true));
  CHECK(result);
  CHECK(result.passed == 40);
}

TEST_CASE("a failure is shrunk to the faults that it needs, and replays") {
  const ExploreOptions options{.seeds = 500, .faults = many_faults, .print = false};
  const Exploration result = explore(options, replicated_writes(false));
  REQUIRE(result.failure);
  const ExploredFailure& failure = *result.failure;
  CHECK(failure.seed == result.passed);
  CHECK(failure.faults_at_first > 2);
  REQUIRE(failure.faults.size() == 2);
  CHECK(failure.faults[0].fault.kind == Fault::Kind::crash);
  CHECK(failure.faults[1].fault.kind == Fault::Kind::crash);
  CHECK(failure.faults[0].fault.node != failure.faults[1].fault.node);
  for (const std::string& part : {failure.error, failure.replay, failure.faults[0].fault.to_text()}) {
    CHECK(failure.report().find(part) != std::string::npos);
  }

  const std::size_t start = failure.replay.find('=') + 1;
  setenv("ISKRA_REPLAY", failure.replay.substr(start, failure.replay.find(' ') - start).c_str(), 1);
  const Exploration replayed = explore(options, replicated_writes(false));
  setenv("ISKRA_REPLAY", concat(failure.seed, ":").c_str(), 1);
  const Exploration without_faults = explore(options, replicated_writes(false));
  for (const char* bad : {"x", "1:2,", "1,2", "1:x", "-1"}) {
    setenv("ISKRA_REPLAY", bad, 1);
    CHECK_THROWS_WITH(explore(options, replicated_writes(false)), Contains("ISKRA_REPLAY must be"));
  }
  unsetenv("ISKRA_REPLAY");
  REQUIRE(replayed.failure);
  CHECK(replayed.failure->trace.hash() == failure.trace.hash());
  CHECK(without_faults.passed == 1);
}

TEST_CASE("a test that catches every error still fails by a broken invariant or a stuck wait") {
  const auto error_of = [](const SimulatedTest& risky) {
    const Exploration result = explore({.seeds = 1, .print = false},
                                       [&](Simulation& cluster) { CHECK_THROWS_AS(risky(cluster), Error); });
    return doctest::String(result.failure ? result.failure->error.c_str() : "none");
  };
  CHECK(error_of([](Simulation& cluster) {
          cluster.add_invariant("broken just once", [steps = 0]() mutable { return ++steps != 3; });
          add_journal(cluster, "a").ask(Append{}).get();
        }) == Contains("broken just once"));
  CHECK(error_of([](Simulation&) {
          Promise<void> never;
          never.future().get("a miracle");
        }) == Contains("stuck in a wait for a miracle"));
}

TEST_CASE("the printed command replays the example's race in another process") {
  const ProgramResult found = run_program({program_path("race_test")});
  REQUIRE(found.exit_code == 0);
  const std::size_t start = found.errors.find("ISKRA_REPLAY=");
  REQUIRE(start != std::string::npos);
  const ProgramResult replayed =
      run_program({"sh", "-c", found.errors.substr(start, found.errors.find('\n', start) - start)});
  CHECK(found.output.starts_with("sequenceDiagram"));
  CHECK(replayed.output == found.output);
}

TEST_CASE("the self-check names the first difference between two runs") {
  int leak = 0;
  const SimulatedTest leaky = [&](Simulation& cluster) {
    const auto journal = add_journal(cluster, "a");
    journal.send(Note{7});
    journal.send(Note{++leak});
    cluster.run_for(1s);
  };
  const std::string difference = find_nondeterminism({}, leaky).value_or("none");
  for (const char* part : {"differ at event 1", "Note {1}\n", "Note {2}"}) {
    CHECK(doctest::String(difference.c_str()) == Contains(part));
  }
  CHECK_FALSE(explore({.faults = {.most_faults = 0}, .check_determinism = true, .print = false}, leaky));
  CHECK(find_nondeterminism({}, [&](Simulation& cluster) { cluster.check(++leak % 2 == 0, "even"); }));
  CHECK_FALSE(find_nondeterminism({}, replicated_writes(true)));
}

}  // namespace
}  // namespace iskra::test
