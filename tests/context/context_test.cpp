#include <iskra/scheduler/job.hpp>
#include <iskra/scheduler/listener.hpp>
#include <iskra/storage/block_manager.hpp>

#include <unistd.h>

#include <future>
#include <mutex>
#include <stdexcept>

#include "context/jobs.hpp"
#include "support/program.hpp"
#include "support/temporary_directory.hpp"

using namespace iskra;
using namespace iskra::test;
using doctest::Contains;

namespace {

// Under a local master, tasks share the test's globals.
std::atomic<int> started;
std::atomic<bool> released;
std::mutex log_mutex;
std::vector<std::string> task_log;

void note(std::string line) {
  const std::lock_guard lock(log_mutex);
  task_log.push_back(std::move(line));
}

void run_until_cancelled(Context& context) {
  numbers(context, 1, 1).for_each([](int) {
    ++started;
    wait_until_cancelled();
  });
}

struct Fresh {
  Fresh() {
    started = 0;
    released = false;
    task_log.clear();
  }
};

}  // namespace

TEST_CASE("the master sets cores, attempts and memory") {
  const Context three(master("local[3]"));
  CHECK(three.default_parallelism() == 3);
  CHECK(three.conf().get_int("spark.task.maxFailures") == 1);
  CHECK(three.conf().get_bytes("spark.driver.memory") <=
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2));

  const Context retrying(
      master("local[1,5]").set("spark.default.parallelism", "9").set("spark.driver.memory", "64m"));
  CHECK(retrying.default_parallelism() == 9);
  CHECK(retrying.conf().get_int("spark.task.maxFailures") == 5);
  CHECK(retrying.conf().get_bytes("spark.driver.memory") == 64U << 20);
}

TEST_CASE("EXEC-09 and other settings that cannot work are refused at the start") {
  const TemporaryDirectory directory;
  const auto refusal = [](const char* name, const std::string& key, const std::string& value) {
    return text_of(error_of([&] { const Context context(master(name).set(key, value)); }));
  };
  CHECK(refusal("local", "spark.executor.heartbeatInterval", "121s") == Contains("spark.network.timeout"));
  CHECK(refusal("local[2]", "spark.task.cpus", "3") == Contains("spark.task.cpus"));
  CHECK(refusal("local", "spark.submit.deployMode", "cluster") == Contains("deploy mode"));
  CHECK(refusal("local", "spark.driver.memory", "10b") == Contains("spark.driver.memory"));
  CHECK(refusal("local", "spark.rpc.message.maxSize", "4g") == Contains("spark.rpc.message.maxSize"));
  CHECK(refusal("local", "spark.local.dir", directory.write("file", "") + "/below") ==
        Contains("spark.local.dir"));
  CHECK(refusal("local", "spark.scheduler.allocation.file", directory / "none.xml") == Contains("none.xml"));
  CHECK(refusal("local-cluster[1,1,64]", "spark.executor.memory", "1g") == Contains("spark.executor.memory"));
}

TEST_CASE_FIXTURE(Fresh,
                  "EXEC-11 a task that throws names its place, frees its memory, and harms no later job") {
  Context context(master("local[2]"));
  try {
    numbers(context, 4, 4).for_each([](int number) {
      MemoryReservation memory(TaskContext::current().blocks());
      memory.resize(1 << 20);
      if (number == 2) throw std::runtime_error("two is too many");
    });
    FAIL("the job succeeded");
  } catch (const JobError& error) {
    CHECK(text_of(error) == Contains("two is too many"));
    CHECK(error.failure().stage == 0);
    REQUIRE(error.failure().task);
    CHECK(error.failure().task->partition == 2);
    CHECK(error.failure().task->executor == "driver");
  }
  CHECK(eventually([&] { return context.driver()->blocks().usage() == StorageUsage{}; }));
  CHECK(error_of([&] { numbers(context, 1, 1).for_each([](int) { throw 7; }); }).kind() ==
        ErrorKind::job_failed);
  CHECK(numbers(context, 10, 3).count() == 10);
}

TEST_CASE_FIXTURE(Fresh, "EXEC-11 an error after a kill request is reported as a kill") {
  struct Ends : Listener {
    void on_event(const ListenerEvent& event) override {
      if (const auto* end = std::get_if<event::TaskEnd>(&event.what)) {
        ++(std::holds_alternative<TaskKilled>(end->reason) ? kills : others);
      }
    }
    std::atomic<int> kills = 0;
    std::atomic<int> others = 0;
  };
  Context context(master("local[1]"));
  const auto ends = std::make_shared<Ends>();
  context.add_listener(ends);
  auto job = std::async(std::launch::async, [&] {
    numbers(context, 1, 1).for_each([](int) {
      ++started;
      while (!TaskContext::current().is_cancelled()) std::this_thread::yield();
      throw std::runtime_error("interrupted");
    });
  });
  REQUIRE(eventually([] { return started == 1; }));
  context.cancel_all_jobs();
  CHECK(error_of([&] { job.get(); }).kind() == ErrorKind::cancelled);
  CHECK(eventually([&] { return ends->kills == 1; }));
  CHECK(ends->others == 0);
}

TEST_CASE_FIXTURE(
    Fresh, "a retry is the next attempt, with the same random stream, after the callbacks of the first") {
  Context context(master("local[1,2]"));
  const auto draws = numbers(context, 2, 2)
                         .map([](int number) {
                           TaskContext& task = TaskContext::current();
                           const std::uint64_t drawn = task.random()();
                           if (number == 1) return drawn;
                           note(std::to_string(task.attempt()) + " drew " + std::to_string(drawn));
                           task.on_completion([] { note("added first"); });
                           task.on_completion([] { note("added last"); });
                           if (task.attempt() == 0) throw std::runtime_error("once");
                           return drawn;
                         })
                         .collect();
  REQUIRE(draws.size() == 2);
  CHECK(draws[0] != draws[1]);
  const std::string drew = " drew " + std::to_string(draws[0]);
  CHECK(task_log == std::vector<std::string>{"0" + drew, "added last", "added first", "1" + drew,
                                             "added last", "added first"});
  CHECK(TaskContext::find() == nullptr);
  CHECK_THROWS_AS(TaskContext::current(), Error);
}

TEST_CASE("spark.iskra.seed fixes the tasks' random streams") {
  const auto draw = [](const char* seed) {
    Context context(master("local").set("spark.iskra.seed", seed));
    return numbers(context, 2, 2).map([](int) { return TaskContext::current().random()(); }).collect();
  };
  CHECK(draw("1") == draw("1"));
  CHECK(draw("1") != draw("2"));
}

TEST_CASE_FIXTURE(Fresh, "a completion callback that throws fails the task, and the others still run") {
  Context context(master("local"));
  const Error error = error_of([&] {
    numbers(context, 1, 1).for_each([](int) {
      TaskContext::current().on_completion([] { note("ran"); });
      TaskContext::current().on_completion([] { throw std::runtime_error("cannot close"); });
    });
  });
  CHECK(text_of(error) == Contains("cannot close"));
  CHECK(task_log.size() == 1);
}

TEST_CASE("threads share a context, each with its own local properties") {
  Context context(master("local[2]"));
  const Context other(master("local"));
  context.set_local_property("who", "main");
  const auto who = numbers(context, 2, 2).map([](int) {
    return TaskContext::current().local_property("who").value_or("");
  });
  std::vector<std::future<bool>> threads;
  for (const char* name : {"a", "b", "c", "d"}) {
    threads.push_back(std::async(std::launch::async, [&, name] {
      bool right = !context.local_property("who");
      context.set_local_property("who", name);
      for (int round = 0; round < 20; ++round) right &= who.collect() == std::vector<std::string>{name, name};
      return right;
    }));
  }
  for (auto& thread : threads) CHECK(thread.get());
  CHECK(who.collect().at(0) == "main");
  CHECK_FALSE(other.local_property("who"));
  context.set_local_property("who", std::nullopt);
  CHECK(who.collect().at(0).empty());
}

TEST_CASE_FIXTURE(Fresh, "DAG-37 cancelling a group spares other jobs") {
  Context context(master("local[2]"));
  const auto in_group = [&](const char* group) {
    return std::async(std::launch::async, [&context, group] {
      context.set_job_group(group);
      return error_of([&] { run_until_cancelled(context); });
    });
  };
  auto first = in_group("first");
  auto second = in_group("second");
  REQUIRE(eventually([] { return started == 2; }));
  context.cancel_job_group("first", "too slow");
  CHECK(text_of(first.get()) == Contains("too slow"));
  context.set_job_group("first");
  CHECK(numbers(context, 3, 1).count() == 3);

  context.cancel_job_group_and_future_jobs("second", "never again");
  CHECK(text_of(second.get()) == Contains("never again"));
  CHECK(in_group("second").get().kind() == ErrorKind::cancelled);
}

TEST_CASE_FIXTURE(Fresh,
                  "DAG-40 stopping fails a waiting caller and later ones, and RDDs may outlive the context") {
  std::optional<Rdd<int>> survivor;
  {
    Context context(master("local"));
    survivor = numbers(context, 3, 1);
    auto job =
        std::async(std::launch::async, [&] { return error_of([&] { run_until_cancelled(context); }); });
    REQUIRE(eventually([] { return started == 1; }));
    context.stop();
    CHECK(job.get().kind() == ErrorKind::stopped);
    context.stop();
  }
  CHECK(error_of([&] { survivor->count(); }).kind() == ErrorKind::stopped);
}

TEST_CASE_FIXTURE(Fresh, "stopping does not wait for good for a task that ignores its cancellation") {
  std::weak_ptr<detail::Driver> driver;
  {
    Context context(master("local"));
    driver = context.driver();
    auto job = std::async(std::launch::async, [&] {
      numbers(context, 1, 1).for_each([](int) {
        ++started;
        eventually([] { return released.load(); });
        ++started;
      });
    });
    REQUIRE(eventually([] { return started == 1; }));
    context.stop();
  }
  CHECK(started == 1);
  released = true;
  CHECK(eventually([&] { return driver.expired(); }));
}

TEST_CASE("a task can neither run an action nor make a context") {
  Context context(master("local"));
  static Context* smuggled;
  smuggled = &context;
  const Error error =
      error_of([&] { numbers(context, 1, 1).for_each([](int) { numbers(*smuggled, 1, 1).count(); }); });
  CHECK(text_of(error) == Contains("only the driver submits jobs"));
  const auto nest = [&] { numbers(context, 1, 1).for_each([](int) { const Context nested; }); };
  CHECK(text_of(error_of(nest)) == Contains("cannot make a context"));
}

TEST_CASE("TSM-10 results over spark.driver.maxResultSize are refused, in one task or in many") {
  Context context(master("local[2]").set("spark.driver.maxResultSize", "100k"));
  const auto kibibytes = [&](int count, int partitions) {
    return numbers(context, count, partitions).map([](int) { return std::string(1024, 'x'); }).collect();
  };
  CHECK(kibibytes(90, 3).size() == 90);
  CHECK(text_of(error_of([&] { kibibytes(110, 1); })) == Contains("spark.driver.maxResultSize"));
  CHECK(text_of(error_of([&] { kibibytes(110, 11); })) == Contains("spark.driver.maxResultSize"));
}
