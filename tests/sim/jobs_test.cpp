#include <doctest/doctest.h>

#include <iskra/actors/this_thread.hpp>
#include <iskra/iskra.hpp>
#include <iskra/scheduler/driver_messages.hpp>
#include <iskra/sim/explore.hpp>
#include <iskra/storage/block_messages.hpp>

#include <cstdio>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include "support/paths.hpp"
#include "support/program.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;
using Counts = std::map<std::string, long>;
using Lines = std::vector<std::string>;

const Counts expected{{"to", 2}, {"be", 2}, {"or", 1}, {"not", 1}};

Rdd<std::pair<std::string, long>> word_counts(const Rdd<std::string_view>& lines) {
  return lines.flat_map([](std::string_view line) { return words(line); })
      .map([](std::string_view word) {
        return std::pair{word, 1L};
      })
      .reduce_by_key(std::plus{});
}

Counts count_words(Context& context) {
  context.driver()->files().write_file("/hamlet", "to be or not\nto be\n");
  const auto counts = word_counts(context.text_file("/hamlet", 2)).collect();
  return {counts.begin(), counts.end()};
}

TEST_CASE("real text gives the same counts as coreutils") {
  const std::string text = source_path("LICENSE");
  Simulation cluster{{.seed = 1}};
  cluster.copy_in(text, "/input");
  cluster.run(
      [](Context& context) { word_counts(context.text_file("/input", 3)).save_as_text_file("/counts"); });

  const ProgramOptions plain{.environment = {"LC_ALL=C"}, .input = cluster.read_output("/counts")};
  const char* coreutils = R"(tr -s '[:space:]' '\n' < "$0" | sed '/^$/d' | sort | uniq -c |)"
                          R"( while read -r count word; do printf '%s\t%s\n' "$word" "$count"; done | sort)";
  CHECK(plain.input.size() > 1000);
  CHECK(run_program({"sort"}, plain).output == run_program({"sh", "-c", coreutils, text}, plain).output);
  CHECK(cluster.left_overs() == Lines{});
  cluster.stop();
  CHECK(cluster.left_overs() == Lines{});
  CHECK(cluster.running_nodes() == Lines{});
  CHECK_THROWS_WITH(cluster.run(count_words), Contains("has ended"));
}

TEST_CASE("the transcript of a word count") {
  Simulation cluster{{.seed = 1}};
  cluster.wait_for_executors();
  CHECK(cluster.run(count_words) == expected);
  const Trace trace = cluster.trace();
  CHECK(trace.contains_in_order<RegisterExecutor, JobSubmitted, ReviveOffers, LaunchTask, StatusUpdate,
                                GetMapOutputStatuses, FetchBlocks, CompletionEvent>());
  check_transcript(source_path("tests/transcripts/word_count.txt"),
                   trace.text({.times = false, .contents = false}));
}

TEST_CASE("neither a trace nor the log of messages shows a job's local properties, but for its labels") {
  Simulation cluster{{.conf = Conf().set("spark.iskra.rpc.logMessages", "true")}};
  cluster.run([](Context& context) {
    context.set_local_property("colour", "vermilion");
    context.set_local_property(pool_property, "nightly");
    return context.range(10).count();
  });
  // The lines that the setting logs are a part of the trace.
  std::istringstream text(cluster.trace().text({.times = false}));
  std::map<bool, int> shown_by_being_logged;
  for (std::string line; std::getline(text, line);) {
    CHECK(line.find("vermilion") == std::string::npos);
    if (line.find("LaunchTask") == std::string::npos || line.find("colour") == std::string::npos) continue;
    CHECK(line.find("nightly") != std::string::npos);
    ++shown_by_being_logged[line.starts_with("##")];
  }
  CHECK(shown_by_being_logged[true] > 0);
  CHECK(shown_by_being_logged[false] > 0);
}

// With one executor, causes alone decide the order of these messages.
TEST_CASE("the transcript of a word count that loses its map outputs") {
  const TraceFormat format{
      .times = false,
      .contents = false,
      .logs = false,
      .only = {message<RegisterExecutor>(), message<SubmitTasks>(), message<LaunchTask>(),
               message<StatusUpdate>(), message<ResubmitFailedStages>()}};
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Simulation cluster{{.seed = seed, .executors = 1}};
    cluster.wait_for_executors();
    cluster.before<LaunchTask>(4, crash_receiver);
    CHECK(cluster.run(count_words) == expected);
    check_transcript(source_path("tests/transcripts/lost_executor.txt"), cluster.trace().text(format));
    CHECK(cluster.left_overs() == Lines{});
  }
}

TEST_CASE("the job survives a lost executor") {
  Simulation cluster{{.seed = 7, .executors = 3}};
  cluster.after<LaunchTask>(5, crash_receiver);
  CHECK(cluster.run(count_words) == expected);
  CHECK(
      cluster.trace().contains_in_order<JobSubmitted, ReviveOffers, LaunchTask, ExecutorLost, LaunchTask>());
  CHECK(cluster.left_overs() == Lines{});
  CHECK(cluster.is_running("executor-3"));
}

std::string hashes_of_seeds() {
  std::string hashes;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Simulation cluster{{.seed = seed, .executors = 3}};
    cluster.add_random_faults({.kinds = {Fault::Kind::crash, Fault::Kind::pause}, .within_messages = 30});
    cluster.start(count_words).wait();
    cluster.stop();
    hashes += concat(cluster.trace().hash(), "\n");
  }
  return hashes;
}

TEST_CASE("prints trace hashes for another test" * doctest::skip()) {
  std::fputs(hashes_of_seeds().c_str(), stderr);
}

TEST_CASE("one seed gives one trace, also in another process") {
  const std::string hashes = hashes_of_seeds();
  CHECK(hashes_of_seeds() == hashes);
  CHECK(run_program({program_path("sim_tests"), "--no-skip", "--test-case=prints trace hashes*"}).errors ==
        hashes);
  std::istringstream lines(hashes);
  CHECK(std::set<std::string>(std::istream_iterator<std::string>(lines), {}).size() == 8);
}

TEST_CASE("simulations on two threads do not disturb each other") {
  std::string beside;
  std::thread other([&] { beside = hashes_of_seeds(); });
  const std::string here = hashes_of_seeds();
  other.join();
  CHECK(here == beside);
}

TEST_CASE("a crash that lasts a moment brings a successor, though the driver asks for one only later") {
  Simulation cluster{{.executors = 1, .replace_executors = false}};
  cluster.after<LaunchTask>(1, crash_receiver.lasting(1ns));
  CHECK(cluster.run(count_words) == expected);
  CHECK(cluster.running_nodes() == Lines{"driver", "executor-1"});
}

TEST_CASE("a simulation may be destroyed in the middle of a job") {
  for (int messages = 0; messages < 45; messages += 2) {
    Future<Counts> counts;
    {
      Simulation cluster{{.seed = static_cast<std::uint64_t>(messages)}};
      counts = cluster.start(count_words);
      for (int left = messages; left > 0; --left) cluster.step_message();
    }
    CHECK(counts.is_ready());
  }
}

TEST_CASE("a task that crashes its process is blamed, and its neighbours are not") {
  Simulation cluster{{.executors = 1, .cores = 4, .conf = {{"spark.task.maxFailures", "2"}}}};
  const auto job = [](Context& context) {
    context.range(0, 4, 1, 4).for_each([](std::int64_t number) {
      if (number == 2) crash_process();
      this_thread::sleep_for(1min);
    });
  };
  CHECK_THROWS_WITH(cluster.run(job), Contains("task 2 of stage 0 failed 2 times"));
  CHECK(doctest::String(cluster.trace().text().c_str()) == Contains("!! task 2 crashes executor-0"));
  CHECK(cluster.run(count_words) == expected);
  CHECK(cluster.left_overs() == Lines{});
}

TEST_CASE("tasks run stand-ins for programs, and real ones otherwise") {
  Simulation cluster;
  cluster.program("greet", [](const Lines& argv, const std::string& input) { return argv.at(1) + input; });
  const auto pipe = [&](const Lines& argv) {
    return cluster.run(
        [&](Context& context) { return context.parallelize(Lines{"you"}, 1).pipe(Command{argv}).collect(); });
  };
  CHECK(pipe({"greet", "hello, "}) == Lines{"hello, you"});
  CHECK(pipe({"tr", "a-z", "A-Z"}) == Lines{"YOU"});
  CHECK_THROWS_WITH(pipe({"greet"}), Contains("the command greet failed"));
}

TEST_CASE("without executors the driver runs the tasks") {
  Simulation cluster{{.executors = 0, .cores = 2}};
  CHECK(cluster.run(count_words) == expected);
  CHECK(cluster.running_nodes() == Lines{"driver"});
  CHECK(cluster.left_overs() == Lines{});
}

TEST_CASE("executors spread over hosts and racks") {
  Simulation cluster{{.executors = 4, .hosts = 2, .racks = 2, .replace_executors = false}};
  cluster.wait_for_executors();
  Lines places;
  for (const TraceEvent& event : cluster.trace().find_all(message<RegisterExecutor>())) {
    const auto executor = event.as<RegisterExecutor>();
    places.push_back(concat(executor.executor, " ", executor.host, " ", executor.rack));
  }
  std::ranges::sort(places);
  CHECK(places == Lines{"0 host-0 rack-0", "1 host-1 rack-1", "2 host-0 rack-0", "3 host-1 rack-1"});

  cluster.inject(fault::crash("rack-1"));
  CHECK(cluster.run(count_words) == expected);
  CHECK(cluster.running_nodes() == Lines{"driver", "executor-0", "executor-2"});
  cluster.heal();
  CHECK(cluster.running_nodes() == Lines{"driver", "executor-0", "executor-2", "executor-4", "executor-5"});
}

TEST_CASE("a slow executor makes a job take longer") {
  const auto time_with = [](double factor) {
    Simulation cluster{{.executors = 1}};
    cluster.wait_for_executors();
    cluster.inject(fault::slow_down("executor-0", factor));
    CHECK(cluster.run(count_words) == expected);
    return cluster.elapsed();
  };
  CHECK(time_with(100) > 20 * time_with(1));
}

TEST_CASE("an executor that stays paused is killed and replaced") {
  Simulation cluster{{.executors = 1}};
  cluster.before<LaunchTask>(1, fault::pause(fault::receiver));
  CHECK(cluster.run(count_words) == expected);
  CHECK(cluster.elapsed() > 1min);
  CHECK(cluster.running_nodes() == Lines{"driver", "executor-1"});
}

TEST_CASE("when the driver crashes, the job ends and so do the executors") {
  Simulation cluster;
  cluster.after<StatusUpdate>(1, crash_receiver);
  CHECK_THROWS_WITH(cluster.run(count_words), "the driver has crashed");
  CHECK(cluster.left_overs() == Lines{});
  CHECK(cluster.running_nodes() == Lines{});
}

TEST_CASE("what a job keeps is reported as left over") {
  Simulation cluster;
  auto kept = cluster.run([](Context& context) {
    auto numbers = std::make_optional(context.range(0, 100).cache());
    numbers->count();
    return numbers;
  });
  const Lines left = cluster.left_overs(1s);
  CHECK(std::ranges::any_of(left,
                            [](const std::string& line) { return line.starts_with("executor-0 holds"); }));
  kept.reset();
  CHECK(cluster.left_overs() == Lines{});
}

TEST_CASE("a job that cannot end is reported with who waits for what") {
  Simulation cluster{{.patience = 1min}};
  cluster.hold(message<StatusUpdate>());
  try {
    cluster.run(count_words);
    FAIL("the job ended");
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::timeout);
    CHECK(doctest::String(error.what()) == Contains("driver/job waits for "));
    CHECK(doctest::String(error.what()) == Contains("the test holds 2 of: StatusUpdate"));
  }
}

TEST_CASE("a bad setting is named by the first job") {
  Simulation cluster{{.conf = {{"spark.task.cpus", "4"}}}};
  CHECK_THROWS_WITH(cluster.run(count_words), Contains("spark.task.cpus"));
}

TEST_CASE("a word count under random faults is right or fails clearly, and leaves nothing behind") {
  int succeeded = 0;
  const ExploreOptions options{
      .seeds = 40, .cluster = {.executors = 3}, .faults = {.within = 100ms, .within_messages = 40}};
  const auto test = [&](Simulation& cluster) {
    try {
      cluster.check(cluster.run(count_words) == expected, "the counts are right");
      ++succeeded;
    } catch (const JobError&) {
      cluster.check(!cluster.drawn_faults().empty(), "a job fails only under faults");
    }
    cluster.heal();
    for (const std::string& line : cluster.left_overs()) cluster.check(false, line);
    cluster.stop();
    for (const std::string& line : cluster.left_overs()) cluster.check(false, line);
  };
  CHECK(explore(options, test));
  CHECK(succeeded >= 30);
}

}  // namespace
}  // namespace iskra::test
