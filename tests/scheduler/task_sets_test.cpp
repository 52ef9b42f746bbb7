#include "rig.hpp"

namespace iskra::test {
namespace {

TEST_CASE("TSM-01 the fourth failure of one task fails the job, naming job, stage, task, executor and text") {
  Rig rig;
  rig.add("a1");
  const RddId numbers = rig.source(3);
  const JobRecord& job = rig.submit(numbers);
  for (int attempt = 0; attempt < 3; ++attempt) {
    for (const Task& task : rig.tasks_of(numbers)) rig.fail(task);
  }
  CHECK(job.endings == 0);
  const Task last = rig.task(numbers, 2);
  CHECK(last.attempt == 3);
  rig.fail(last, "the last straw");
  CHECK(job.message() ==
        "job 0 (collect at main.cpp:7) failed: task 2 of stage 0 failed 4 times, last on executor a1: the "
        "last straw");
  const JobFailure failure = job.failure();
  CHECK(job.kind() == ErrorKind::job_failed);
  CHECK(failure.stage == 0);
  CHECK(failure.task.value().id == last.id);
  CHECK(failure.task.value().partition == 2);
  CHECK(failure.task.value().attempt == 3);
  CHECK(failure.task.value().executor == "a1");
  CHECK(failure.cause == "the last straw");
  const JobRecord& next = rig.submit(numbers);
  rig.finish();
  CHECK(next.succeeded());
}

TEST_CASE("TSM-01 success clears a task's count") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId maps = rig.pinned(rig.source(2), {"a1", "b1"});
  const JobRecord& job = rig.submit(rig.shuffled({maps}, 1));
  for (int attempt = 0; attempt < 3; ++attempt) rig.fail(rig.task(maps, 0));
  rig.succeed(rig.task(maps, 0));
  rig.lose("a1");
  for (int attempt = 0; attempt < 3; ++attempt) rig.fail(rig.task(maps, 0));
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("TSM-02 ends that are not a task's fault count neither as failures nor for exclusion") {
  Rig rig({.task_max_failures = 2, .exclusion = {.enabled = true, .task_attempts_per_node = 1}});
  rig.add("a1");
  const RddId numbers = rig.source(1);
  const JobRecord& job = rig.submit(numbers);
  for (int round = 1; round <= 3; ++round) {
    const Task task = rig.task(numbers, 0);
    rig.end(task, TaskKilled{"by someone"});
    rig.end(rig.task(numbers, 0), TaskCommitDenied{});
    rig.fail_fetch(rig.task(numbers, 0), 9, 0, "");
    rig.advance(200ms);
    rig.lose(task.executor);
    rig.add("a" + std::to_string(round + 1));
  }
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("TSM-02 a crash is charged to the task that caused it, and to none that shared its executor") {
  Rig rig;
  const RddId crashing = rig.source(1);
  const RddId innocent = rig.source(1);
  const JobRecord& job = rig.submit(crashing);
  const JobRecord& other = rig.submit(innocent);
  for (const char* name : {"a1", "a2", "a3", "a4"}) {
    CHECK(job.endings == 0);
    rig.add(name);
    REQUIRE(rig.task(innocent, 0).executor == name);
    rig.lose(name, {"SIGSEGV\n  #0 parse()", true, rig.task(crashing, 0).id});
  }
  CHECK(has(job.message(), "task 0 of stage 0 failed 4 times"));
  CHECK(has(job.failure().cause, "SIGSEGV\n  #0 parse()"));
  CHECK(rig.count(RecoveryPath::executor_crash) == 4);
  rig.add("a5");
  rig.finish();
  CHECK(other.succeeded());
}

TEST_CASE("TSM-02 losses with no culprit are bounded") {
  Rig rig({.task_max_uncharged_failures = 6});
  const RddId numbers = rig.source(1);
  const JobRecord& job = rig.submit(numbers);
  bool caused_by_application = true;
  SUBCASE("the application may be at fault") {}
  SUBCASE("it is not") { caused_by_application = false; }
  int losses = 0;
  for (; job.endings == 0 && losses < 10; ++losses) {
    rig.add("a" + std::to_string(losses));
    rig.lose("a" + std::to_string(losses), {"killed", caused_by_application});
  }
  CHECK(losses == (caused_by_application ? 4 : 6));
  CHECK(
      has(job.message(), caused_by_application ? "failed 4 times" : "spark.iskra.task.maxUnchargedFailures"));
  rig.finish();
}

bool has_set(Rig& rig, const std::string& start) {
  for (const std::string& line : rig.scheduler().left_over_state().get()) {
    if (line.starts_with("task set " + start)) return true;
  }
  return false;
}

TEST_CASE("TSM-03 after a fetch failure a set launches nothing, and goes with its last task") {
  Rig rig;
  rig.add("a1", 2);
  const RddId numbers = rig.source(4);
  const JobRecord& job = rig.submit(numbers);
  rig.fail_fetch(rig.task(numbers, 0), 9, 0, "");
  CHECK(rig.running(numbers) == Ints{1});
  CHECK(has_set(rig, "0.0 (zombie)"));
  rig.succeed(rig.task(numbers, 1));
  CHECK_FALSE(has_set(rig, "0.0"));
  CHECK(rig.launches(numbers) == 2);
  rig.finish();
  CHECK(job.succeeded());
  CHECK(rig.launches(numbers) == 5);
}

TEST_CASE("TSM-04 TSM-05 a new attempt makes zombies of the old, whose successes it skips by partition") {
  Rig rig;
  rig.add("a1", 3);
  const RddId numbers = rig.source(6);
  const JobRecord& job = rig.submit(numbers);
  rig.succeed(rig.task(numbers, 0));
  const Task failing = rig.task(numbers, 2);
  const Task old = rig.task(numbers, 3);
  rig.fail_fetch(rig.task(numbers, 1), 9, 0, "");
  rig.advance(200ms);
  CHECK(has_set(rig, "0.0 (zombie)"));
  CHECK(has_set(rig, "0.1:"));
  rig.succeed(old);
  rig.fail(failing);
  CHECK(rig.running(numbers) == Ints{1, 2, 4});
  for (const Task& task : rig.tasks_of(numbers)) CHECK(task.set.stage_attempt == 1);
  CHECK(rig.count(RecoveryPath::zombie_success) == 1);
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("TSM-06 a lost executor's running tasks run again, and its finished ones if they were map tasks") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId numbers = rig.pinned(rig.source(3), {"a1", "a1", "b1"});
  Ints expected{1, 2};
  RddId last = numbers;
  SUBCASE("result tasks") {}
  SUBCASE("map tasks") {
    last = rig.shuffled({numbers}, 1);
    expected = {0, 1, 2};
  }
  rig.submit(last);
  rig.succeed(rig.task(numbers, 0));
  rig.lose("a1");
  CHECK(rig.running(numbers) == expected);
  CHECK(rig.count(RecoveryPath::task_resubmitted) == (last == numbers ? 0 : 1));
  rig.finish();
  CHECK(rig.count(RecoveryPath::stage_resubmission) == 0);
}

TEST_CASE("TSM-07 a second update for a task moves no counter") {
  Rig rig({.task_max_failures = 2});
  rig.add("a1", 1);
  const RddId numbers = rig.source(3);
  const JobRecord& job = rig.submit(numbers);
  const Task task = rig.task(numbers, 0);
  rig.fail(task);
  rig.fail(task);
  rig.succeed(task);
  CHECK(job.endings == 0);
  CHECK(job.results.empty());
  CHECK(rig.running(numbers).size() == 1);
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("TSM-08 a task whose result cannot be sent is not retried, and other sets get its slot") {
  Rig rig;
  rig.add("a1", 1);
  const RddId numbers = rig.source(2);
  const RddId other = rig.source(1);
  const JobRecord& job = rig.submit(numbers);
  rig.submit(other);
  rig.end(rig.task(numbers, 0), ExceptionFailure{"iskra::Error", "cannot encode", false});
  CHECK(job.failure().cause == "cannot encode");
  CHECK(rig.launches(numbers) == 1);
  CHECK(rig.running(other) == Ints{0});
  rig.finish();
}

TEST_CASE("TSM-09 a large result is fetched and deleted, and its task retried if it is gone") {
  Rig rig;
  rig.add("a1", 1);
  const RddId numbers = rig.source(2);
  const JobRecord& job = rig.submit(numbers);
  const Task task = rig.task(numbers, 0);
  rig.end(task, TaskSuccess{IndirectResult{5}, {{1, {}}}});
  CHECK_MESSAGE(rig.running(numbers) == Ints{1}, "its core is free during the fetch");
  rig.succeed(rig.task(numbers, 1));
  CHECK(job.endings == 0);
  Promise<Bytes>& fetch = rig.result_fetches.at(task.id);
  SUBCASE("fetched") {
    fetch.set_value(Bytes("large"));
    rig.advance(0s);
    CHECK(job.results.find(0)->second == "large");
    CHECK(rig.accumulated[1] == 1);
    CHECK(rig.executors.at("a1").removals.at(0).group == BlockGroup::task_result);
  }
  SUBCASE("gone") {
    fetch.set_error(Error(ErrorKind::not_found, "no such block"));
    rig.advance(0s);
    CHECK(rig.task(numbers, 0).attempt == 1);
    CHECK(rig.count(RecoveryPath::result_lost) == 1);
    CHECK(rig.accumulated.empty());
  }
  SUBCASE("its executor is lost meanwhile") {
    rig.lose("a1");
    fetch.set_value(Bytes("large"));
    rig.add("b1");
    CHECK(rig.running(numbers) == Ints{0});
  }
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("a fetched result may be larger than an inbox") {
  Rig rig({}, {.max_queued_bytes = 1 << 20});
  rig.add("a1");
  const Task task = rig.occupy("a1");
  rig.end(task, TaskSuccess{IndirectResult{2 << 20}, {}});
  rig.result_fetches.at(task.id).set_value(Bytes(std::string(2 << 20, 'x')));
  rig.advance(0s);
  rig.finish();
  CHECK(rig.jobs.back().succeeded());
}

TEST_CASE("TSM-10 results past spark.driver.maxResultSize fail the job before they are fetched") {
  std::uint64_t limit = 10;
  SUBCASE("with a limit") {}
  SUBCASE("without") { limit = 0; }
  Rig rig({.max_result_bytes = limit});
  rig.add("a1");
  const RddId numbers = rig.source(3);
  const JobRecord& job = rig.submit(numbers);
  rig.end(rig.task(numbers, 0), TaskSuccess{Bytes("123456"), {}});
  rig.end(rig.task(numbers, 1), TaskSuccess{IndirectResult{6}, {}});
  CHECK(rig.result_fetches.empty() == (limit > 0));
  for (auto& [task, fetch] : rig.result_fetches) fetch.set_value(Bytes("123456"));
  rig.finish();
  CHECK(has(job.message(), "spark.driver.maxResultSize") == (limit > 0));
}

TEST_CASE("TSM-11 a set is a zombie before the DAGScheduler hears of its last success") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId maps = rig.pinned(rig.source(2), {"a1", "b1"});
  const RddId reduced = rig.shuffled({maps}, 1);
  const JobRecord& job = rig.submit(reduced);
  rig.hold_messages_to(dag_scheduler_name);
  rig.succeed_all(maps);
  rig.lose("a1");
  CHECK(rig.launches(maps) == 2);
  rig.release_messages();
  rig.fail_fetch(rig.task(reduced, 0), maps, 0, "");
  rig.finish();
  CHECK(job.succeeded());
  CHECK(rig.launches(maps) == 3);
}

}  // namespace
}  // namespace iskra::test
