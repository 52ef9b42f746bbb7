#include "rig.hpp"

namespace iskra::test {
namespace {

/// Two jobs wait for one map stage; the second also has a stage of its own.
struct Sharing : Rig {
  Sharing() {
    add("a1", 16);
    first = &submit(shuffled({shared}, 1), {{"who", "first"}, {job_group_property, "one"}});
    second = &submit(second_result, {{"who", "second"}, {job_group_property, "two"}});
  }

  RddId shared = source(2);
  RddId own = source(1);
  RddId second_result = shuffled({shared, own}, 1);
  const JobRecord* first = nullptr;
  const JobRecord* second = nullptr;
};

TEST_CASE("DAG-33 a stage that two jobs need runs once") {
  Sharing rig;
  rig.finish();
  CHECK(rig.launches(rig.shared) == 2);
  CHECK(rig.first->succeeded());
  CHECK(rig.second->succeeded());
}

TEST_CASE("DAG-34 a shared stage that aborts fails its jobs, and their other stages are killed") {
  Sharing rig;
  const JobRecord& bystander = rig.submit(rig.source(1));
  for (int attempt = 0; attempt < 4; ++attempt) rig.fail(rig.task(rig.shared, 0));
  CHECK(rig.first->failure().job == 0);
  CHECK(rig.second->failure().job == 1);
  CHECK(rig.running(rig.own).empty());
  CHECK(rig.running(rig.shared).empty());
  rig.finish();
  CHECK(bystander.succeeded());
}

TEST_CASE(
    "DAG-35 a shared stage outlives its first job, and then takes the other's priority and properties") {
  Sharing rig;
  rig.scheduler().cancel_job(rig.first->id, "");
  rig.advance(0s);
  CHECK(rig.running(rig.shared) == Ints{0, 1});
  CHECK(rig.task(rig.shared, 0).set.properties.at("who") == "first");
  rig.succeed_all(rig.shared);
  rig.succeed_all(rig.own);
  rig.fail_fetch(rig.task(rig.second_result, 0), rig.shared, 0, "a1");
  rig.advance(200ms);
  CHECK(rig.task(rig.shared, 0).set.properties.at("who") == "second");
  CHECK(rig.task(rig.shared, 0).set.job == rig.second->id);
  rig.finish();
  CHECK(rig.second->succeeded());
}

TEST_CASE("a shared stage goes on when the job is cancelled whose lineage gave it a parent") {
  Rig rig;
  rig.add("a1");
  const RddId root = rig.source(1);
  const RddId middle = rig.shuffled({root}, 1);
  const RddId last = rig.shuffled({middle}, 1);
  const JobRecord& uncut = rig.submit(last);
  rig.rdd(middle).dependencies.clear();  // A checkpoint.
  const JobRecord& cut = rig.submit(last);
  rig.scheduler().cancel_job(uncut.id, "");
  rig.advance(0s);
  CHECK(rig.running(root).empty());
  CHECK(rig.running(middle) == Ints{0});
  rig.finish();
  CHECK(cut.succeeded());
}

TEST_CASE("DAG-36 a cancelled job gives one error with the reason, and runs nothing more") {
  Rig rig;
  rig.add("a1", 2);
  const RddId maps = rig.source(5);
  const JobRecord& job = rig.submit(rig.shuffled({maps}, 1));
  rig.scheduler().cancel_job(99, "unknown");
  rig.scheduler().cancel_job(job.id, "too slow");
  rig.scheduler().cancel_job(job.id, "again");
  rig.advance(5s);
  CHECK(job.kind() == ErrorKind::cancelled);
  CHECK(job.message() == "job 0 (collect at main.cpp:7) was cancelled: too slow");
  REQUIRE(rig.tasks.size() == 2);
  for (const Task& task : rig.tasks) CHECK(task.is_killed);
  rig.finish();
}

TEST_CASE("DAG-37 cancelling a group fails its live jobs, and later ones only if asked") {
  Sharing rig;
  bool future_jobs = false;
  SUBCASE("live jobs") {}
  SUBCASE("future jobs too") { future_jobs = true; }
  rig.scheduler().cancel_job_group("one", "", future_jobs);
  const JobRecord& later = rig.submit(rig.source(1), {{job_group_property, "one"}});
  rig.finish();
  CHECK(has(rig.first->message(), "its group one was cancelled"));
  CHECK(rig.second->succeeded());
  CHECK(later.succeeded() == !future_jobs);
}

TEST_CASE("DAG-37 only so many cancelled groups are remembered") {
  Rig rig({.cancelled_groups_to_track = 2});
  rig.add("a1");
  for (const char* group : {"one", "two", "three"}) rig.scheduler().cancel_job_group(group, "", true);
  const JobRecord& forgotten = rig.submit(rig.source(1), {{job_group_property, "one"}});
  const JobRecord& remembered = rig.submit(rig.source(1), {{job_group_property, "two"}});
  rig.finish();
  CHECK(forgotten.succeeded());
  CHECK(remembered.kind() == ErrorKind::cancelled);
}

TEST_CASE("DAG-38 cancelling a stage cancels every job that uses it") {
  Sharing rig;
  const JobRecord& bystander = rig.submit(rig.source(1));
  rig.scheduler().cancel_stage(99, "unknown");
  rig.scheduler().cancel_stage(rig.task(rig.shared, 0).set.stage, "stuck");
  rig.advance(0s);
  rig.finish();
  CHECK(rig.first->failure().cause == "stuck");
  CHECK(rig.second->failure().cause == "stuck");
  CHECK(bystander.succeeded());
}

TEST_CASE("DAG-39 a pending resubmission starts nothing for a cancelled job") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.source(1);
  const RddId reduced = rig.shuffled({maps}, 1);
  const JobRecord& job = rig.submit(reduced);
  rig.succeed_all(maps);
  rig.fail_fetch(rig.task(reduced, 0), maps, 0, "a1");
  rig.scheduler().cancel_job(job.id, "");
  rig.advance(1s);
  CHECK(rig.tasks.size() == 2);
  rig.finish();
}

TEST_CASE("DAG-40 every caller gets an error when the scheduler stops") {
  Sharing rig;
  std::string reason = "the context was stopped";
  SUBCASE("on request") { rig.scheduler().stop().get(); }
  SUBCASE("after an internal error") {
    reason = "the launcher broke";
    rig.launcher_throws = true;
    rig.add("b1");
    rig.executors.at("b1").sends_heartbeats = false;
    rig.advance(200s);
  }
  const JobRecord& later = rig.submit(rig.source(1));
  for (const JobRecord* job : {rig.first, rig.second, &later}) {
    CHECK(job->kind() == ErrorKind::stopped);
    CHECK(has(job->message(), reason));
  }
  CHECK(rig.executors.at("a1").stop_reason == "");
  CHECK_THROWS_AS(rig.add("c1"), Error);
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
