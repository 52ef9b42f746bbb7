// The example programs give the right results, whether or not an executor is killed.

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <sstream>

#include "deploy/process_table.hpp"
#include "deploy/run.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

#ifdef NDEBUG
constexpr int speed_of_build = 8;
#else
constexpr int speed_of_build = 1;
#endif

/// An example with as much work as `size` says.
struct Example {
  std::string program;
  std::vector<std::string> arguments;
  std::vector<std::string> options;
  std::function<void(const std::string& output)> check_result;
  std::string busy_thread = "task";     ///< An executor starts this thread for its first piece of work.
  long sleeps_when_busy = 0;            ///< How often that thread has waited by the middle of the job.
  std::string recovery = "task retry";  ///< What the driver logs if the executor dies with work in hand.
};

Example pi_example(int size) {
  const std::string partitions = std::to_string(4 * size);
  return {"pi", {partitions}, {}, [partitions](const std::string& output) {
            const std::string expected = run_program({program_path("pi"), partitions}).output;
            REQUIRE(expected.starts_with("Pi is roughly 3.14"));
            CHECK(mentions(output, expected));
          }};
}

Example wordcount_example(int size) {
  const std::string directory = fresh_name();
  std::map<std::string, long> expected;
  std::string text;
  for (long number = 0; number < 100'000; ++number) {
    const std::string word = "word" + std::to_string(number * number % 1009);
    text += word + (number % 10 == 9 ? '\n' : ' ');
    expected[word] += 4L * size;
  }
  cluster().write(directory + "/input.txt", text);
  std::string inputs = cluster().shared_path(directory + "/input.txt");
  for (int copy = 1; copy < 4 * size; ++copy) inputs += "," + cluster().shared_path(directory + "/input.txt");

  const auto check = [expected, saved = directory + "/output"](const std::string&) {
    const std::vector<std::string> names = cluster().list(saved);
    CHECK(std::ranges::count(names, "_SUCCESS") == 1);
    std::map<std::string, long> counts;
    const std::string folder = saved + "/";
    for (const std::string& name : names) {
      if (!name.starts_with("part-")) continue;
      std::istringstream lines(cluster().read(folder + name));
      for (std::string word; lines >> word;) {
        REQUIRE(!counts.contains(word));
        lines >> counts[word];
      }
    }
    CHECK((counts == expected));
  };
  return {"wordcount", {inputs, cluster().shared_path(directory + "/output")}, {}, check};
}

Example bank_example(int size) {
  // It checks every balance itself. Its pace is set by the store, not by the build.
  const int rounds = 5 * std::max(1, size / speed_of_build);
  return {"bank",
          {std::to_string(rounds)},
          {"--conf=spark.checkpoint.dir=" + cluster().shared_path(fresh_name())},
          [rounds](const std::string& output) {
            CHECK(mentions(output, " of " + std::to_string(20 * rounds) +
                                       " transfers were covered, and every balance adds up"));
          },
          "snapshots",
          20,
          "actor 'accounts' restarts"};
}

/// Returns the output.
std::string run_example(Mode mode, const Example& example, bool kill_an_executor) {
  Run run(mode, example.program, example.arguments, example.options);
  const auto kill_a_busy_one = [&] {
    return std::ranges::any_of(run.executors(), [&](int executor) {
      return has_thread(executor, example.busy_thread, example.sleeps_when_busy) &&
             ::kill(executor, SIGKILL) == 0;
    });
  };
  if (kill_an_executor) eventually([&] { return kill_a_busy_one() || run.has_ended(); });
  const int exit_code = run.wait();
  std::string output = run.output();
  INFO(output);
  REQUIRE(exit_code == 0);
  example.check_result(output);
  run.check_nothing_remains();
  return output;
}

/// A kill may come too late, which the driver's log shows. Then the job is run again with more work.
void check_survives_a_kill(Mode mode, Example (*make)(int size)) {
  std::string output;
  for (const int size : {1, 2, 8, 16}) {
    const Example example = make(size * speed_of_build);
    output = run_example(mode, example, true);
    if (mentions(output, "executor lost") && mentions(output, example.recovery)) return;
  }
  FAIL("no kill made the driver recover any work. The last output:\n", output);
}

TEST_CASE("pi, wordcount and bank give the right results") {
  in_both_modes([](Mode mode) {
    for (const auto make : {pi_example, wordcount_example, bank_example}) {
      const std::string output = run_example(mode, make(1), false);
      CHECK_MESSAGE(!mentions(output, "executor lost"), output);
    }
  });
}

TEST_CASE("pi survives an executor that is killed mid-job") {
  in_both_modes([](Mode mode) { check_survives_a_kill(mode, pi_example); });
}

TEST_CASE("wordcount survives an executor that is killed mid-job") {
  in_both_modes([](Mode mode) { check_survives_a_kill(mode, wordcount_example); });
}

TEST_CASE("bank survives an executor that is killed mid-job") {
  in_both_modes([](Mode mode) { check_survives_a_kill(mode, bank_example); });
}

}  // namespace
}  // namespace iskra::test
