#include "rig.hpp"

namespace iskra::test {
namespace {

SchedulerSettings excluding() { return {.locality = {0s, 0s, 0s}, .exclusion = {.enabled = true}}; }

TEST_CASE("TSM-18 a task avoids the executor where it failed, and after two failures the host") {
  Rig rig(excluding());
  for (const char* name : {"a1", "a2", "a3", "b1"}) rig.add(name);
  const RddId numbers = rig.pinned(rig.source(1), {"a1"});
  rig.submit(numbers);
  rig.fail(rig.task(numbers, 0));
  CHECK(has("a2 a3", rig.task(numbers, 0).executor));
  rig.fail(rig.task(numbers, 0));
  CHECK(rig.task(numbers, 0).executor == "b1");
  rig.finish();
}

TEST_CASE("TSM-19 two failed tasks bar an executor for the set, and two such executors their host") {
  SchedulerSettings settings = excluding();
  settings.exclusion.task_attempts_per_node = 3;
  Rig rig(settings);
  rig.add("b1", 1);
  const RddId numbers = rig.source(8);
  rig.submit(numbers);
  for (const char* name : {"a1", "a2"}) {
    rig.add(name, 1);
    for (int failure = 0; failure < 2; ++failure) {
      REQUIRE(rig.tasks.back().executor == name);
      rig.fail(rig.tasks.back());
    }
    CHECK(rig.running(numbers).size() == 1);
  }
  rig.add("a3", 1);
  CHECK(rig.running(numbers).size() == 1);
  CHECK(rig.count(RecoveryPath::exclusion) == 2);
  const RddId other = rig.source(3);
  rig.submit(other);
  CHECK(rig.running(other).size() == 3);
  rig.finish();
}

/// Runs a job whose task fails once on `executor`.
void blame(Rig& rig, const std::string& executor, bool then_succeeds) {
  const RddId numbers = rig.pinned(rig.source(1), {executor});
  rig.submit(numbers);
  REQUIRE(rig.task(numbers, 0).executor == executor);
  rig.fail(rig.task(numbers, 0));
  if (!then_succeeds) rig.end(rig.task(numbers, 0), ExceptionFailure{"", "hopeless", false});
  rig.complete();
}

bool gets_tasks(Rig& rig, const std::string& executor) {
  const bool got = rig.occupy(executor).executor == executor;
  rig.complete();
  return got;
}

TEST_CASE("TSM-20 failures in sets that then succeed bar an executor for an hour") {
  Rig rig(excluding());
  rig.add("a1");
  rig.add("b1");
  blame(rig, "a1", false);
  blame(rig, "a1", false);
  blame(rig, "a1", true);
  CHECK(gets_tasks(rig, "a1"));
  blame(rig, "a1", true);
  CHECK_FALSE(gets_tasks(rig, "a1"));
  rig.advance(59min);
  CHECK_FALSE(gets_tasks(rig, "a1"));
  rig.advance(1min);
  CHECK(gets_tasks(rig, "a1"));
  rig.finish();
}

TEST_CASE("EXEC-01 EXEC-12 excluded executors can be killed, get no offer, and their host may not register") {
  SchedulerSettings settings = excluding();
  settings.exclusion.kill_excluded_executors = true;
  settings.exclusion.application_failed_tasks_per_executor = 1;
  Rig rig(settings);
  for (const char* name : {"a1", "a2", "a3", "b1"}) rig.add(name);
  blame(rig, "a1", true);
  CHECK(rig.replaced == std::vector<std::string>{"a1"});
  CHECK_FALSE(gets_tasks(rig, "a1"));
  blame(rig, "a2", true);
  CHECK(rig.replaced == std::vector<std::string>{"a1", "a2", "a3"});
  CHECK_THROWS_WITH_AS(rig.add("a4"), doctest::Contains("host a is excluded"), Error);
  rig.finish();
}

TEST_CASE("a fetch failure can be set to bar the executor that it blames") {
  SchedulerSettings settings = excluding();
  settings.exclusion.on_fetch_failure = true;
  Rig rig(settings);
  rig.add("a1");
  rig.add("b1");
  rig.fail_fetch(rig.occupy("b1"), 9, 0, "a1");
  rig.complete();
  CHECK_FALSE(gets_tasks(rig, "a1"));
  rig.finish();
}

TEST_CASE("TSM-21 a task that is barred everywhere fails its job, unless a new executor comes in time") {
  Rig rig(excluding());
  const RddId numbers = rig.source(1);
  const JobRecord& job = rig.submit(numbers);
  rig.advance(200s);
  CHECK_MESSAGE(job.endings == 0, "having no executor yet is not being barred");
  rig.add("a1", 2);
  bool fails = true;
  SUBCASE("at once if all are busy") {
    rig.occupy("a1");
    rig.fail(rig.task(numbers, 0));
  }
  SUBCASE("after the timeout if one was idle") {
    rig.fail(rig.task(numbers, 0));
    CHECK(rig.replaced == std::vector<std::string>{"a1"});
    rig.advance(119s);
    CHECK(job.endings == 0);
    rig.advance(2s);
  }
  SUBCASE("not if its successor comes") {
    fails = false;
    rig.fail(rig.task(numbers, 0));
    rig.add("a2");
    rig.advance(200s);
  }
  CHECK(has(job.message(), "can run nowhere") == fails);
  CHECK(has(job.message(), "boom") == fails);
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
