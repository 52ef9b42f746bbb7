#include <iskra/actor_jobs.hpp>
#include <iskra/actors/this_thread.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/sim/simulation.hpp>

#include "context/jobs.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;

/// What each of `tasks` tasks of 10 s finds in the shipped file.
std::vector<std::string> read_in_slow_tasks(Context& context, int tasks) {
  return numbers(context, tasks, tasks)
      .map([](int) {
        this_thread::sleep_for(10s);
        return TaskContext::current().files().read_file(file_path("table"));
      })
      .collect();
}

Conf shipping_table() { return {{"spark.files", "/data/table.txt#table"}}; }

void write_table(Simulation& cluster, const std::string& text) {
  cluster.files().create_directories("/data");
  cluster.files().write_file("/data/table.txt", text);
}

struct Lodger : RpcEndpoint {
  struct Knock {};
  using Messages = iskra::Messages<Knock>;
  std::string receive_and_reply(Knock /*knock*/) { return files().read_file(file_path("table")); }
};

TEST_CASE("in a simulation, file_path finds --files on the driver and on each executor's own disk") {
  for (const int executors : {0, 2}) {
    Simulation cluster({.executors = executors, .conf = shipping_table()});
    const std::string text = std::string(3 << 20, 'x') + "end";
    write_table(cluster, text);
    cluster.run([&text](Context& context) {
      CHECK((context.driver()->files().read_file(file_path("table")) == text));
      CHECK((read_in_slow_tasks(context, 2) == std::vector{text, text}));
      CHECK(text_of(error_of([] { file_path("chair"); })) == doctest::Contains("which are \"table\""));
    });
    cluster.stop();
    CHECK(cluster.left_overs().empty());
  }
}

TEST_CASE("EXEC-14 a simulated cluster grows for each job, and shrinks to nothing between them") {
  Simulation cluster(
      {.executors = 4, .conf = shipping_table().set("spark.dynamicAllocation.enabled", "true")});
  write_table(cluster, "rows");
  for (int round = 0; round < 2; ++round) {
    CHECK(cluster.run([](Context& context) { return read_in_slow_tasks(context, 12); }).size() == 12);
    CHECK(cluster.running_nodes().size() == 1 + 4);
    cluster.run_for(62s);
    CHECK(cluster.running_nodes() == std::vector<std::string>{"driver"});
  }
  cluster.stop();
  CHECK(cluster.left_overs().empty());
}

TEST_CASE("EXEC-14 jobs stay right when executors are released eagerly, shuffle output and all, or crash") {
  Conf conf =
      shipping_table().set("spark.dynamicAllocation.enabled", "true").set("spark.task.maxFailures", "20");
  for (const char* name : {"executorIdleTimeout", "schedulerBacklogTimeout", "shuffleTracking.timeout",
                           "cachedExecutorIdleTimeout"}) {
    conf.set(std::string("spark.dynamicAllocation.") + name, "50ms");
  }
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    Simulation cluster({.seed = seed, .executors = 3, .conf = conf, .task_time = 200ms});
    write_table(cluster, "rows");
    for (int crash = 0; crash < 4; ++crash) {
      cluster.at(1ms * cluster.random().below(8000), [&cluster] {
        const std::string newest = cluster.running_nodes().back();
        if (newest != "driver") cluster.inject(fault::crash(newest));
      });
    }
    cluster.run([&cluster](Context& context) {
      const Rdd<int> shuffled = numbers(context, 60, 6).cache().repartition(4);
      for (int job = 0; job < 4; ++job) {
        CHECK(shuffled.cache().count() == 60);
        this_thread::sleep_for(1ms * cluster.random().below(600));
      }
    });
    cluster.run_for(10s);
    CHECK(cluster.running_nodes() == std::vector<std::string>{"driver"});
    cluster.stop();
    CHECK(cluster.left_overs().empty());
  }
}

TEST_CASE("EXEC-14 an actor gets an executor, which is not idle until the actor has ended") {
  Simulation cluster(
      {.executors = 4, .conf = shipping_table().set("spark.dynamicAllocation.enabled", "true")});
  write_table(cluster, "rows");
  cluster.run([&cluster](Context& context) {
    const auto lodger = context.spawn<Lodger>("lodger");
    this_thread::sleep_for(10min);
    CHECK(cluster.running_nodes() == std::vector<std::string>{"driver", "executor-0"});
    CHECK(lodger.ask(Lodger::Knock{}).get() == "rows");
    context.actors().stop(lodger).get();
  });
  cluster.run_for(62s);
  CHECK(cluster.running_nodes() == std::vector<std::string>{"driver"});
}

}  // namespace
}  // namespace iskra::test
