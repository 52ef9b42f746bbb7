// chaos RUNS [FIRST_SEED]: shuffling and saving jobs on real executor processes, which it kills and stops at
// random. A seed fixes the job and the faults, though not the operating system's timing.

#include <sys/wait.h>
#include <unistd.h>
#include <iskra/base/text.hpp>
#include <iskra/context/context.hpp>
#include <iskra/scheduler/job.hpp>
#include <iskra/scheduler/listener.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <future>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "cluster/processes.hpp"
#include "support/temporary_directory.hpp"

using namespace iskra;
using namespace std::chrono_literals;

namespace {

constexpr int records = 6000;
constexpr int keys = 500;
constexpr auto hang_time = 120s;

using Tally = std::map<std::string, int>;
using Sums = std::vector<std::pair<int, long>>;

void expect(bool holds, const std::string& problem) {
  if (!holds) throw std::runtime_error(problem);
}

class Progress final : public Listener {
 public:
  void on_event(const ListenerEvent& event) override {
    if (std::holds_alternative<event::TaskStart>(event.what)) ++tasks_started;
    if (const auto* recovery = std::get_if<event::Recovery>(&event.what)) {
      ++recoveries[std::string(name_of(recovery->path))];
      has_refused_rollback |= recovery->path == RecoveryPath::rollback_refused;
    }
  }

  std::atomic<int> tasks_started = 0;
  Tally recoveries;
  bool has_refused_rollback = false;
};

/// Strikes up to three times, each after a number of task starts, so faults land inside jobs on any machine.
Tally strike(Random random, int tasks, const Progress& progress, const std::stop_token& stop) {
  std::vector<int> moments(1 + random.below(3));
  for (int& moment : moments) moment = static_cast<int>(random.below(static_cast<std::uint64_t>(tasks)));
  std::ranges::sort(moments);
  Tally faults;
  for (const int moment : moments) {
    std::vector<int> executors;
    while (!stop.stop_requested() &&
           (progress.tasks_started < moment || (executors = test::executors_of(getpid())).empty())) {
      std::this_thread::sleep_for(200us);
    }
    if (executors.empty()) break;
    const int victim = executors[random.below(executors.size())];
    const std::uint64_t kind = random.below(4);
    kill(victim, kind < 2 ? SIGKILL : SIGSTOP);
    ++faults[std::array{"kill -9", "kill -9", "SIGSTOP for good", "SIGSTOP and SIGCONT"}.at(kind)];
    if (kind == 3) {
      std::this_thread::sleep_for(std::chrono::milliseconds(random.below(400)));
      if (std::ranges::count(test::executors_of(getpid()), victim) != 0) kill(victim, SIGCONT);
    }
  }
  return faults;
}

Sums expected_sums() {
  std::map<int, long> sums;
  for (int number = 0; number < records; ++number) sums[number % keys] += number;
  return {sums.begin(), sums.end()};
}

Sums read_output(const test::TemporaryDirectory& directory, int partitions) {
  Sums sums;
  int parts = 0;
  bool has_marker = false;
  for (const std::string& name : directory.entries("out")) {
    has_marker |= name == "_SUCCESS";
    if (name == "_SUCCESS" || name.starts_with('.')) continue;
    expect(name.starts_with("part-"), "the output holds " + name);
    ++parts;
    std::istringstream lines(directory.read("out/" + name));
    for (std::pair<int, long> sum; lines >> sum.first >> sum.second;) sums.push_back(sum);
  }
  expect(has_marker && parts == partitions, concat("the output has ", parts, " parts, or no _SUCCESS"));
  return sums;
}

enum class Shape { reduce, sort, join, repartition };

Rdd<std::pair<int, long>> sums_by_key(Context& context, Shape shape, int partitions) {
  std::vector<int> numbers(records);
  std::iota(numbers.begin(), numbers.end(), 0);
  auto pairs = context.parallelize(numbers, partitions).map([](int number) {
    if (number % 200 == 0) std::this_thread::sleep_for(1ms);
    return std::pair{number % keys, long{number}};
  });
  // Dealing out the records of a shuffle is what a rerun cannot repeat.
  if (shape == Shape::repartition) pairs = pairs.repartition(partitions + 1).repartition(partitions);
  auto sums = pairs.reduce_by_key(std::plus{}, partitions);
  if (shape == Shape::sort) return sums.sort_by_key();
  if (shape != Shape::join) return sums;
  return pairs.cache()
      .join(sums.map_values([](long) { return 0L; }), partitions + 1)
      .map_values([](const std::pair<long, long>& both) { return both.first + both.second; })
      .reduce_by_key(std::plus{}, partitions);
}

void run_jobs(Context& context, Shape shape, int partitions, const test::TemporaryDirectory& directory) {
  const auto sums = sums_by_key(context, shape, partitions);
  sums.save_as_text_file(directory / "out");
  Sums saved = read_output(directory, sums.num_partitions());
  if (shape != Shape::sort) std::ranges::sort(saved);
  expect(saved == expected_sums(), concat("wrong answer in the ", saved.size(), " lines saved"));

  const auto total = context.accumulator<long>();
  sums.for_each([total](const std::pair<int, long>& sum) { total.add(sum.second); });
  expect(total.value() == long{records} * (records - 1) / 2, concat("the accumulator says ", total.value()));
}

Conf chaos_conf(Random& random, const std::string& scratch) {
  Conf conf{{"spark.master", concat("local-cluster[", 2 + random.below(2), ",", 1 + random.below(2), ",32]")},
            {"spark.local.dir", scratch},
            {"spark.log.level", "ERROR"},
            {"spark.locality.wait", "20ms"},
            {"spark.executor.heartbeatInterval", "30ms"},
            {"spark.network.timeout", "250ms"},
            {"spark.network.timeoutInterval", "30ms"},
            {"spark.rpc.askTimeout", "10s"},
            {"spark.scheduler.maxRegisteredResourcesWaitingTime", "200ms"},
            {"spark.iskra.executor.registrationTimeout", "3s"},
            // With timeouts this short, a busy machine adds faults of its own.
            {"spark.task.maxFailures", "12"},
            {"spark.stage.maxConsecutiveAttempts", "12"}};
  // Small enough to spill, so that killed executors have scratch files.
  if (random.chance(0.5)) conf.set("spark.executor.memory", "64k");
  return conf;
}

void run_once(std::uint64_t seed, Tally& tally) {
  Random random(seed, 0);
  const auto shape = static_cast<Shape>(seed % 4);
  const int partitions = 3 + static_cast<int>(random.below(5));
  const test::TemporaryDirectory directory;
  const auto progress = std::make_shared<Progress>();
  Tally faults;
  {
    Context context(chaos_conf(random, directory / "scratch"));
    context.add_listener(progress);
    const std::jthread striker([&](const std::stop_token& stop) {
      faults = strike(random, partitions * (shape == Shape::reduce ? 3 : 5), *progress, stop);
    });
    try {
      run_jobs(context, shape, partitions, directory);
    } catch (const JobError&) {
      context.stop();
      if (shape != Shape::repartition || !progress->has_refused_rollback) throw;
      ++tally["runs that failed clearly, since delivered results could not be rolled back"];
    }
  }
  expect(waitpid(-1, nullptr, WNOHANG) < 0, "a child process is left");
  expect(directory.entries("scratch").empty(), "scratch files are left");
  for (const Tally* part : {&faults, &progress->recoveries}) {
    for (const auto& [name, count] : *part) tally[name] += count;
  }
}

}  // namespace

int main(int argc, char** argv) {
  serve_if_executor();
  const std::uint64_t runs = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0;
  const std::uint64_t first = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 1;
  if (runs == 0) {
    std::cerr << "Usage: chaos RUNS [FIRST_SEED]\n";
    return 2;
  }
  Tally tally;
  std::uint64_t failed = 0;
  for (std::uint64_t seed = first; seed < first + runs; ++seed) {
    auto run = std::async(std::launch::async, run_once, seed, std::ref(tally));
    if (run.wait_for(hang_time) != std::future_status::ready) {
      std::cout << "seed " << seed << " hangs" << std::endl;
      _exit(1);
    }
    try {
      run.get();
    } catch (const std::exception& error) {
      ++failed;
      std::cout << "seed " << seed << ": " << error.what() << std::endl;
    }
  }
  for (const auto& [name, count] : tally) std::cerr << count << '\t' << name << '\n';
  std::cout << runs - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
