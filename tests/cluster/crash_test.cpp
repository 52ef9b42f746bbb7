#include <sys/mman.h>
#include <unistd.h>
#include <iskra/scheduler/job.hpp>
#include <iskra/scheduler/listener.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <future>
#include <set>
#include <stdexcept>

#include "cluster/processes.hpp"
#include "context/jobs.hpp"
#include "support/program.hpp"

using namespace iskra;
using namespace iskra::test;
using doctest::Contains;

namespace {

enum class Crash { segfault, abort, stack_overflow, terminate, exit };

[[gnu::noinline]] int recurse(int depth) {
  std::array<volatile char, 2000> frame{};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[static_cast<std::size_t>(depth) % frame.size()];
}

void throw_up() { throw std::runtime_error("through noexcept"); }

[[gnu::noinline]] void crash_here(Crash how) {
  if (how == Crash::segfault)
    *static_cast<volatile int*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
  if (how == Crash::abort) std::abort();
  if (how == Crash::stack_overflow) recurse(0);
  if (how == Crash::terminate) []() noexcept { throw_up(); }();
  if (how == Crash::exit) std::exit(0);
}

struct Recoveries : Listener {
  void on_event(const ListenerEvent& event) override {
    if (const auto* recovery = std::get_if<event::Recovery>(&event.what))
      ++counts.at(static_cast<std::size_t>(recovery->path));
  }
  int operator[](RecoveryPath path) const { return counts.at(static_cast<std::size_t>(path)); }

  std::array<std::atomic<int>, recovery_path_count> counts{};
};

Conf quiet(const char* name) { return master(name).set("spark.log.level", "OFF"); }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::set<int> worker_pids(Context& context) {
  const auto pids = numbers(context, 8, 8).map([](int) { return getpid(); }).collect();
  return {pids.begin(), pids.end()};
}

Rdd<std::pair<int, long>> counts_by_last_digit(Context& context) {
  return numbers(context, 1000, 4)
      .map([](int number) {
        return std::pair{number % 10, 1L};
      })
      .reduce_by_key(std::plus{});
}

}  // namespace

TEST_CASE("tasks run in processes of their own, which end with the context") {
  std::set<int> pids;
  {
    Context context(master("local-cluster[2,1,64]"));
    CHECK(context.default_parallelism() == 2);
    pids = worker_pids(context);
    CHECK(pids.size() == 2);
    CHECK_FALSE(pids.contains(getpid()));
  }
  for (const int pid : pids) CHECK(kill(pid, 0) != 0);
}

TEST_CASE("a task that crashes its process fails the job with the signal, the task and the stack") {
  Context context(quiet("local-cluster[1,1,64]")
                      .set("spark.task.maxFailures", "1")
                      .set("spark.executor.maxNumFailures", "1"));
  const auto report = [&](Crash how) {
    try {
      numbers(context, 2, 2).for_each([how](int number) {
        if (number == 1) crash_here(how);
      });
    } catch (const JobError& error) {
      REQUIRE(error.failure().task);
      CHECK(error.failure().task->partition == 1);
      CHECK(text_of(error) == Contains(("task " + std::to_string(error.failure().task->id)).c_str()));
      CHECK(text_of(error) == Contains(how == Crash::stack_overflow ? "recurse" : "crash_here"));
      return text_of(error);
    }
    return doctest::String("the job succeeded");
  };
  CHECK(report(Crash::segfault) == Contains("SIGSEGV"));
  CHECK(report(Crash::abort) == Contains("SIGABRT"));
  CHECK(report(Crash::stack_overflow) == Contains("SIGSEGV"));
  CHECK(report(Crash::terminate) == Contains("through noexcept"));
  CHECK(report(Crash::exit) == Contains("exited with status 0"));
  CHECK(numbers(context, 5, 2).count() == 5);
}

TEST_CASE("TSM-02 a task that only shared the executor is not charged for a crash") {
  // Each crashes once while the other runs, so both would be out of attempts if both were charged.
  const TemporaryDirectory directory;
  Context context(quiet("local-cluster[1,2,64]").set("spark.task.maxFailures", "2"));
  const auto recoveries = std::make_shared<Recoveries>();
  context.add_listener(recoveries);
  const auto attempts = numbers(context, 2, 2)
                            .map(
                                [](int number, const std::string& markers) {
                                  const int attempt = TaskContext::current().attempt();
                                  if (attempt == 2) return attempt;
                                  const std::string marker = markers + std::to_string(attempt);
                                  if (attempt == number) {
                                    eventually([&] { return exists(marker); });
                                    std::abort();
                                  }
                                  std::ofstream(marker).close();
                                  wait_until_cancelled();
                                },
                                directory / "running");
  CHECK(attempts.collect() == std::vector{2, 2});
  context.stop();
  CHECK((*recoveries)[RecoveryPath::executor_crash] == 2);
}

TEST_CASE("EXEC-05 a killed executor is noticed without any timeout, and its map output is rebuilt") {
  Context context(quiet("local-cluster[2,1,64]")
                      .set("spark.network.timeout", "1d")
                      .set("spark.iskra.executor.lossReasonTimeout", "1d"));
  const auto recoveries = std::make_shared<Recoveries>();
  context.add_listener(recoveries);
  const auto counts = counts_by_last_digit(context);
  const auto expected = counts.collect();
  for (const int pid : worker_pids(context)) kill(pid, SIGKILL);
  CHECK(eventually([&] { return (*recoveries)[RecoveryPath::executor_lost] == 2; }));
  CHECK(std::ranges::is_permutation(counts.collect(), expected));
  CHECK((*recoveries)[RecoveryPath::fetch_failure] == 0);
}

TEST_CASE("EXEC-06 a stopped executor is killed and replaced once its heartbeats are overdue") {
  Context context(quiet("local-cluster[2,1,64]")
                      .set("spark.executor.heartbeatInterval", "50ms")
                      .set("spark.network.timeout", "500ms")
                      .set("spark.rpc.askTimeout", "60s"));
  const auto counts = counts_by_last_digit(context);
  const auto expected = counts.collect();
  const int stopped = *worker_pids(context).begin();
  kill(stopped, SIGSTOP);
  CHECK(std::ranges::is_permutation(counts.collect(), expected));
  CHECK(eventually([&] { return !is_running(stopped) && worker_pids(context).size() == 2; }));
}

TEST_CASE("a cancelled task that will not stop gets its executor replaced") {
  const TemporaryDirectory directory;
  Context context(quiet("local-cluster[1,1,64]").set("spark.task.reaper.killTimeout", "100ms"));
  const std::set<int> before = worker_pids(context);
  auto job = std::async(std::launch::async, [&] {
    numbers(context, 1, 1)
        .for_each(
            [](int, const std::string& marker) {
              std::ofstream(marker).close();
              while (true) pause();
            },
            directory / "running");
  });
  REQUIRE(eventually([&] { return exists(directory / "running"); }));
  context.cancel_all_jobs();
  CHECK(error_of([&] { job.get(); }).kind() == ErrorKind::cancelled);
  CHECK(worker_pids(context) != before);
  CHECK_FALSE(is_running(*before.begin()));
}

TEST_CASE("TSM-09 a large result comes as a block, and accumulators too large to send fail the job") {
  Context context(quiet("local-cluster[1,1,64]").set("spark.rpc.message.maxSize", "1"));
  const std::string large(3 << 20, 'x');
  CHECK((numbers(context, 1, 1).map([](int) { return std::string(3 << 20, 'x'); }).collect().at(0) == large));
  const auto texts = context.accumulator<Collection<std::string>>();
  const Error error = error_of(
      [&] { numbers(context, 1, 1).for_each([texts](int) { texts.add(std::string(3 << 20, 'x')); }); });
  CHECK(text_of(error) == Contains("spark.rpc.message.maxSize"));
}

TEST_CASE(
    "each executor builds its own per_executor object, and has spark.executorEnv but not Iskra's variables") {
  Context context(master("local-cluster[2,1,64]").set("spark.executorEnv.GREETING", "hello $USER"));
  const auto greeting = context.per_executor([] {
    static int builds = 0;
    const char* text =
        std::getenv("ISKRA_LAUNCH_DESCRIPTOR") == nullptr ? std::getenv("GREETING") : "the role leaks";
    return text + (" " + TaskContext::current().executor_id() + " " + std::to_string(++builds));
  });
  const auto texts =
      numbers(context, 8, 8).map([](int, const std::string& text) { return text; }, greeting).collect();
  CHECK(std::set(texts.begin(), texts.end()) == std::set<std::string>{"hello $USER 0 1", "hello $USER 1 1"});
}
