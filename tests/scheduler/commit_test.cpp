#include "rig.hpp"

namespace iskra::test {
namespace {

/// Partition 0 has a task in a zombie set and one in the live set, with equal attempt numbers.
struct Rivals : Rig {
  Rivals() {
    add("a1");
    job = &submit(numbers);
    old = task(numbers, 0);
    add("b1");
    fail_fetch(task(numbers, 1), 9, 0, "");
    advance(200ms);
    young = task(numbers, 0);
  }

  RddId numbers = pinned(source(2), {"b1", "b1"});
  const JobRecord* job = nullptr;
  Task old;
  Task young;
};

TEST_CASE("COMMIT-01 COMMIT-04 only the first asker may commit, whatever its stage attempt") {
  Rivals rig;
  REQUIRE(rig.old.attempt == rig.young.attempt);
  CHECK(rig.ask_to_commit(rig.old));
  CHECK(rig.ask_to_commit(rig.old));
  CHECK_FALSE(rig.ask_to_commit(rig.young));
  CHECK(rig.ask_to_commit(rig.task(rig.numbers, 1)));

  rig.fail_fetch(rig.task(rig.numbers, 1), 9, 0, "");
  rig.advance(200ms);
  const Task third = rig.task(rig.numbers, 0);
  CHECK_MESSAGE(!rig.ask_to_commit(third), "a grant outlives the stage's retry");
  rig.succeed(rig.old);
  CHECK_MESSAGE(!rig.ask_to_commit(rig.young), "and its holder's success");
  rig.finish();
  CHECK(rig.job->results.find(0)->second == std::to_string(rig.old.id));
}

TEST_CASE("COMMIT-02 a holder's failure frees the right, and another's does not") {
  Rivals rig;
  CHECK(rig.ask_to_commit(rig.old));
  rig.fail(rig.young);
  const Task retry = rig.task(rig.numbers, 0);
  CHECK_FALSE(rig.ask_to_commit(retry));
  rig.fail(rig.old);
  CHECK(rig.ask_to_commit(retry));
  rig.finish();
}

TEST_CASE("COMMIT-03 an attempt that was reported failed is refused, though the right is free") {
  Rivals rig;
  rig.fail(rig.old);
  CHECK_FALSE(rig.ask_to_commit(rig.old));
  CHECK(rig.ask_to_commit(rig.young));
  rig.finish();
}

TEST_CASE("COMMIT-05 nobody may commit for a stage that has ended, or after the stop") {
  Rivals rig;
  SUBCASE("finished") { rig.complete(); }
  SUBCASE("cancelled") { rig.scheduler().cancel_all_jobs(""); }
  SUBCASE("stopped") { rig.scheduler().stop().get(); }
  CHECK_FALSE(rig.ask_to_commit(rig.young));
  rig.advance(0s);
  rig.finish();
}

TEST_CASE("COMMIT-06 a job whose every request is refused fails, rather than succeed or spin") {
  Rig rig({.task_max_uncharged_failures = 10});
  rig.add("a1");
  const RddId numbers = rig.source(1);
  const JobRecord& job = rig.submit(numbers);
  for (int attempt = 0; attempt < 10; ++attempt) rig.end(rig.task(numbers, 0), TaskCommitDenied{});
  CHECK(has(job.message(), "denied the right to commit"));
  CHECK(job.results.empty());
  rig.finish();
}

TEST_CASE("a denied task waits for a holder that is cut off, and commits once that is given up") {
  Rivals rig;
  CHECK(rig.ask_to_commit(rig.old));
  rig.executors.at("a1").sends_heartbeats = false;
  rig.end(rig.young, TaskCommitDenied{});
  rig.advance(100s);
  CHECK(rig.launches(rig.numbers) == 4);
  rig.advance(100s);
  const Task retry = rig.task(rig.numbers, 0);
  CHECK_FALSE(rig.ask_to_commit(rig.old));
  CHECK(rig.ask_to_commit(retry));
  rig.succeed(rig.old);
  rig.finish();
  CHECK(rig.job->results.find(0)->second == std::to_string(retry.id));
}

}  // namespace
}  // namespace iskra::test
