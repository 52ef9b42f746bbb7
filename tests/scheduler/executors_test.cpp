#include "rig.hpp"

#include <iskra/rpc/simulated_network.hpp>

namespace iskra::test {
namespace {

TEST_CASE("EXEC-01 an id may register once, and not after its executor has ended") {
  Rig rig;
  rig.add("a1");
  CHECK_THROWS_WITH_AS(rig.add("a1"), doctest::Contains("that id has been used"), Error);
  rig.scheduler().executor_exited("b1", {"it died while dialling"});
  CHECK_THROWS_AS(rig.add("b1"), Error);
  CHECK(rig.heard<event::ExecutorAdded>().size() == 1);
  rig.finish();
}

TEST_CASE("EXEC-02 an executor gets no task before it reports ready") {
  Rig rig;
  rig.register_only("a1");
  const RddId numbers = rig.source(1);
  rig.submit(numbers);
  rig.advance(5s);
  CHECK(rig.tasks.empty());
  rig.driver().send(LaunchedExecutor{"a1"});
  rig.advance(0s);
  CHECK(rig.running(numbers) == Ints{0});
  rig.finish();
}

TEST_CASE("the first job waits for enough executors, but not for ever") {
  Rig rig({.expected_executors = 4, .min_registered_ratio = 0.5});
  Future<int> cores = rig.scheduler().total_cores();
  rig.add("a1", 3);
  const RddId numbers = rig.source(2);
  rig.submit(numbers);
  rig.advance(29s);
  CHECK(rig.tasks.empty());
  CHECK_FALSE(cores.is_ready());
  SUBCASE("they come") { rig.add("b1", 3); }
  SUBCASE("they do not") { rig.advance(1s); }
  CHECK(rig.running(numbers) == Ints{0, 1});
  CHECK(cores.get() == 3 * std::ssize(rig.executors));
  rig.finish();
}

TEST_CASE("EXEC-03 a task's cores are offered again at once, however it ends") {
  Rig rig;
  rig.add("a1", 1);
  const RddId numbers = rig.source(3);
  rig.submit(numbers);
  rig.submit(rig.source(3));
  rig.driver().send(StatusUpdate{"nobody", rig.tasks.back().id, TaskSuccess{}, {}});
  rig.advance(0s);
  CHECK(rig.tasks.size() == 1);
  for (const TaskEndReason& reason : std::vector<TaskEndReason>{
           TaskSuccess{}, ExceptionFailure{}, TaskKilled{}, TaskCommitDenied{}, FetchFailure{}}) {
    const std::size_t before = rig.tasks.size();
    rig.end(rig.tasks.back(), reason);
    CHECK(rig.tasks.size() == before + 1);
  }
  rig.finish();
}

TEST_CASE("EXEC-04 a task past the message limit fails its job, naming the key") {
  Rig rig({.max_message_bytes = 10'000});
  rig.add("a1");
  const RddId large = rig.source(1);
  rig.rdd(large).computation = Bytes(std::string(10'000, 'x'));
  CHECK(has(rig.submit(large).message(), "spark.rpc.message.maxSize"));
  const JobRecord& next = rig.submit(rig.source(1));
  rig.finish();
  CHECK(next.succeeded());
}

TEST_CASE("EXEC-05 an executor whose link drops is removed once, and its tasks run again") {
  Rig rig({.task_max_failures = 2});
  rig.add_remote("a1");
  const RddId maps = rig.source(3);
  const JobRecord& job = rig.submit(rig.shuffled({maps}, 1));
  rig.advance(1ms);
  rig.succeed(rig.task(maps, 0));
  const std::vector<Task> lost{rig.task(maps, 1), rig.task(maps, 2)};
  rig.add("b1");
  REQUIRE(rig.network().drop_connections("driver", "a1") > 0);
  rig.advance(1ms);
  CHECK(rig.replaced == std::vector<std::string>{"a1"});
  CHECK(rig.outputs(maps) == "- - -");
  CHECK(rig.task(maps, 0).executor == "b1");

  int charged = 1;
  SUBCASE("the launcher names the task that crashed it") { rig.lose("a1", {"SIGABRT", true, lost[0].id}); }
  SUBCASE("the launcher is silent") {
    charged = 2;
    rig.executors.at("a1").is_alive = false;
    rig.advance(5s);
  }
  for (const int partition : {1, 2}) CHECK(rig.task(maps, partition).executor == "b1");
  CHECK(rig.count(RecoveryPath::task_retry) == charged);
  rig.lose("a1");
  CHECK(rig.heard<event::ExecutorRemoved>().size() == 1);
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE(
    "EXEC-06 EXEC-07 a silent executor is removed, stopped and replaced, and a heartbeat does not revive "
    "it") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const Task task = rig.occupy("a1");
  rig.executors.at("a1").sends_heartbeats = false;
  rig.advance(120s);
  CHECK(rig.replaced.empty());
  rig.advance(60s);
  CHECK(rig.replaced == std::vector<std::string>{"a1"});
  CHECK(has(rig.executors.at("a1").stop_reason.value(), "spark.network.timeout"));
  CHECK(rig.count(RecoveryPath::heartbeat_timeout) == 1);
  CHECK(rig.task(task.rdd, 0).executor == "b1");

  CHECK(rig.driver().ask(Heartbeat{"a1", {}}).get().reregister_block_manager);
  CHECK(rig.driver().ask(Heartbeat{"nobody", {}}).get().reregister_block_manager);
  CHECK_FALSE(rig.driver().ask(Heartbeat{"b1", {}}).get().reregister_block_manager);
  rig.driver().send(LaunchedExecutor{"a1"});
  CHECK(rig.occupy("a1").executor == "b1");
  rig.finish();
}

TEST_CASE("an executor whose outbox fills up is given up, and the scheduler goes on") {
  Rig rig({}, {.max_queued_bytes = 1 << 20});
  rig.add_remote("a1", 64);
  rig.network().block("driver", "a1");
  const RddId large = rig.source(1);
  rig.rdd(large).computation = Bytes(std::string(300'000, 'x'));
  for (int job = 0; job < 64 && rig.replaced.empty(); ++job) rig.submit(large);
  REQUIRE(rig.replaced == std::vector<std::string>{"a1"});
  rig.lose("a1");
  rig.add("b1", 1);
  rig.finish();
  for (const JobRecord& job : rig.jobs) CHECK(job.succeeded());
}

TEST_CASE("a driver that stood still does not blame its executors for the silence") {
  Rig rig;
  rig.add("a1");
  rig.executors.at("a1").sends_heartbeats = false;
  rig.pause_driver(10min);
  rig.executors.at("a1").sends_heartbeats = true;
  rig.advance(5min);
  CHECK(rig.replaced.empty());
  rig.finish();
}

TEST_CASE("an executor that is part of the driver is never given up") {
  Rig rig({}, {.has_launcher = false});
  rig.obeys_kills = false;
  rig.add("a1");
  rig.executors.at("a1").sends_heartbeats = false;
  rig.occupy("a1");
  rig.scheduler().cancel_all_jobs("");
  rig.advance(10min);
  CHECK(rig.executors.at("a1").is_alive);
  CHECK(rig.warnings_with("did not stop") == 1);
  rig.finish();
}

TEST_CASE("EXEC-09 settings that contradict each other are refused, naming the keys") {
  CHECK_THROWS_WITH_AS(validate({.heartbeat_interval = 121s}),
                       doctest::Contains("spark.executor.heartbeatInterval"), Error);
  CHECK_THROWS_WITH_AS(validate({.task_max_failures = 2, .exclusion = {.enabled = true}}),
                       doctest::Contains("maxTaskAttemptsPerNode"), Error);
  CHECK_THROWS_WITH_AS(Rig({.task_cpus = 0}), doctest::Contains("spark.task.cpus"), Error);
}

TEST_CASE(
    "EXEC-12 a killed task that will not stop gets its executor replaced, at no cost to the others there") {
  Rig rig({.task_max_failures = 1});
  rig.obeys_kills = false;
  rig.add("a1");
  const Task stubborn = rig.occupy("a1");
  const Task innocent = rig.occupy("a1");
  rig.scheduler().cancel_job(stubborn.set.job, "");
  rig.advance(59s);
  CHECK(rig.replaced.empty());
  rig.advance(1s);
  CHECK(rig.replaced == std::vector<std::string>{"a1"});
  CHECK(rig.count(RecoveryPath::stuck_task) == 1);
  CHECK(rig.heard<event::TaskStart>().size() == 2);
  rig.add("a2");
  CHECK(rig.task(innocent.rdd, 0).executor == "a2");
  rig.finish();
  CHECK(rig.jobs.back().succeeded());
}

TEST_CASE("EXEC-13 a job with no executor waits, with a warning every 15 s") {
  Rig rig;
  const JobRecord& job = rig.submit(rig.source(1));
  rig.advance(14s);
  CHECK(rig.warnings.empty());
  rig.advance(17s);
  CHECK(rig.warnings_with("stage 0 waits for an executor") == 2);
  rig.add("a1");
  rig.advance(1min);
  CHECK(rig.warnings.size() == 2);
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("jobs fail rather than wait once the launcher has given up and no executor is left") {
  Rig rig;
  rig.add("a1");
  const JobRecord& job = rig.submit(rig.source(1));
  rig.scheduler().launcher_failed("executors keep dying");
  rig.advance(5s);
  CHECK(job.endings == 0);
  rig.lose("a1");
  CHECK(has(job.message(), "executors keep dying"));
  CHECK(has(rig.submit(rig.source(1)).message(), "executors keep dying"));
  rig.finish();
}

TEST_CASE("an idle scheduler with no executors to watch sets no timer") {
  Rig rig({}, {.has_launcher = false});
  rig.advance(0s);
  CHECK_FALSE(rig.loop.step());
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
