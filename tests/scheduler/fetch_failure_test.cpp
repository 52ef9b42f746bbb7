#include "rig.hpp"

namespace iskra::test {
namespace {

/// Map output 0 is on a1 and 1 on b1; three reducers run on c1.
struct Reducing : Rig {
  explicit Reducing(SchedulerSettings settings = {}) : Rig(std::move(settings)) {
    for (const char* name : {"a1", "b1", "c1"}) add(name, 16);
    job = &submit(reduced);
    succeed_all(maps);
  }

  RddId maps = pinned(source(2), {"a1", "b1"});
  RddId reduced = pinned(shuffled({maps}, 3), {"c1", "c1", "c1"});
  const JobRecord* job = nullptr;
};

TEST_CASE("DAG-10 a fetch failure forgets all of that executor's outputs, and reruns only what is missing") {
  Reducing rig;
  const RddId other = rig.pinned(rig.source(2), {"b1", "a1"});
  rig.submit(rig.shuffled({other}, 1));
  rig.succeed_all(other);
  rig.succeed(rig.task(rig.reduced, 0));
  rig.fail_fetch(rig.task(rig.reduced, 1), rig.maps, 0, "a1");
  rig.fail(rig.task(rig.reduced, 2));
  CHECK(rig.outputs(rig.maps) == "- b1");
  CHECK(rig.outputs(other) == "b1 -");
  CHECK(rig.heard<event::StageCompleted>().back().stage.failure.has_value());
  rig.advance(200ms);
  CHECK(rig.running(rig.maps) == Ints{0});
  CHECK(rig.running(rig.reduced).empty());
  rig.succeed_all(rig.maps);
  CHECK(rig.running(rig.reduced) == Ints{1, 2});
  rig.finish();
  CHECK(rig.job->succeeded());
}

TEST_CASE("DAG-11 many fetch failures make one resubmission, 200 ms later") {
  Reducing rig;
  for (const Task& task : rig.tasks_of(rig.reduced)) rig.fail_fetch(task, rig.maps, 0, "a1");
  CHECK(rig.count(RecoveryPath::fetch_failure) == 1);
  rig.advance(199ms);
  CHECK(rig.running(rig.maps).empty());
  rig.advance(1ms);
  CHECK(rig.running(rig.maps) == Ints{0});
  rig.finish();
  CHECK(rig.heard<event::StageSubmitted>().size() == 4);
}

TEST_CASE("DAG-12 a fetch failure during the rerun starts no parallel attempt") {
  Reducing rig;
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  rig.advance(200ms);
  rig.fail_fetch(rig.task(rig.reduced, 1), rig.maps, 1, "b1");
  rig.advance(1s);
  CHECK(rig.outputs(rig.maps) == "- -");
  CHECK(rig.running(rig.maps) == Ints{0});
  rig.succeed_all(rig.maps);
  CHECK(rig.running(rig.maps) == Ints{1});
  rig.finish();
  CHECK(rig.job->succeeded());
}

TEST_CASE("DAG-13 a fetch failure of an older attempt changes nothing") {
  Reducing rig;
  const Task old = rig.task(rig.reduced, 1);
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  rig.advance(200ms);
  rig.succeed_all(rig.maps);
  rig.fail_fetch(old, rig.maps, 1, "b1");
  rig.advance(1s);
  CHECK(rig.outputs(rig.maps) == "a1 b1");
  CHECK(rig.count(RecoveryPath::stale_fetch_failure) == 1);
  rig.finish();
  CHECK(rig.heard<event::StageSubmitted>().size() == 4);
}

void fail_attempt(Rig& rig, RddId reader, RddId maps) {
  for (const Task& task : rig.tasks_of(reader)) rig.fail_fetch(task, maps, 0, "a1");
  rig.advance(200ms);
}

TEST_CASE("DAG-14 the fourth fetch failure in a row fails the job") {
  Reducing rig;
  for (int attempt = 0; attempt < 3; ++attempt) {
    fail_attempt(rig, rig.reduced, rig.maps);
    rig.succeed_all(rig.maps);
  }
  CHECK(rig.job->endings == 0);
  rig.fail_fetch(rig.task(rig.reduced, 2), rig.maps, 0, "a1");
  CHECK(has(rig.job->message(), "spark.stage.maxConsecutiveAttempts"));
  CHECK(has(rig.job->failure().cause, "from executor a1: no answer"));
  CHECK(rig.job->failure().task.value().partition == 2);
  rig.finish();
}

TEST_CASE("DAG-14 the count is per stage and success clears it, but spark.stage.maxAttempts caps the total") {
  SchedulerSettings settings;
  SUBCASE("without a cap") {}
  SUBCASE("with one") { settings.stage_max_attempts = 7; }
  Rig rig(settings);
  rig.add("a1");
  rig.add("b1");
  const RddId first = rig.pinned(rig.source(1), {"a1"});
  const RddId middle = rig.pinned(rig.shuffled({first}, 1), {"b1"});
  const RddId last = rig.shuffled({middle}, 1);
  const JobRecord& job = rig.submit(last);
  rig.succeed_all(first);
  for (int round = 0; round < 2; ++round) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      fail_attempt(rig, middle, first);
      rig.succeed_all(first);
    }
    if (round == 1) break;
    rig.succeed_all(middle);
    rig.fail_fetch(rig.task(last, 0), middle, 0, "b1");
    rig.advance(200ms);
  }
  rig.finish();
  CHECK(job.succeeded() == (settings.stage_max_attempts > 7));
  CHECK((job.succeeded() || has(job.message(), "spark.stage.maxAttempts")));
}

TEST_CASE("DAG-15 lost ancestors rerun in order, but for those behind a cache") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId first = rig.pinned(rig.source(1), {"a1"});
  const RddId middle = rig.cached(rig.pinned(rig.shuffled({first}, 1), {"a1"}));
  const RddId last = rig.shuffled({middle}, 1);
  rig.submit(last);
  rig.succeed_all(first);
  const CacheId cache = rig.task(middle, 0).lineage->rdds.back().cache;
  rig.succeed_all(middle);
  std::vector<RddId> expected{first, middle, last};
  SUBCASE("cached only on the lost executor") {}
  SUBCASE("cached elsewhere") {
    rig.report_cached("b1", cache, 0);
    expected = {middle, last};
  }
  rig.fail_fetch(rig.task(last, 0), middle, 0, "a1");
  rig.finish();
  std::vector<RddId> rerun;
  for (std::size_t index = 3; index < rig.tasks.size(); ++index) rerun.push_back(rig.tasks[index].rdd);
  CHECK(rerun == expected);
}

TEST_CASE("DAG-16 DAG-17 map output from before an executor's failure is not registered, and is made again") {
  Reducing rig;
  const RddId other = rig.pinned(rig.source(2), {"a1", "b1"});
  const RddId child = rig.shuffled({other}, 1);
  rig.submit(child);
  REQUIRE(rig.task(other, 0).epoch == rig.task(rig.reduced, 0).epoch);
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  rig.succeed_all(other);
  CHECK(rig.outputs(other) == "- b1");
  CHECK(rig.count(RecoveryPath::stale_success) == 1);
  CHECK(rig.running(other) == Ints{0});
  CHECK(rig.task(other, 0).set.stage_attempt == 1);
  CHECK(rig.launches(child) == 0);
  rig.succeed_all(other);
  CHECK(rig.outputs(other) == "a1 b1");
  rig.finish();
}

TEST_CASE("DAG-16 a success that arrives after its executor was lost is not registered") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.source(1);
  rig.submit(rig.shuffled({maps}, 1));
  const Task late = rig.task(maps, 0);
  rig.lose("a1");
  rig.succeed(late);
  CHECK(rig.outputs(maps) == "-");
  rig.add("b1");
  rig.finish();
}

TEST_CASE("DAG-18 successes of two attempts together finish a stage, whose child starts once") {
  Reducing rig;
  rig.scheduler().cancel_all_jobs("");
  const RddId last = rig.shuffled({rig.reduced}, 1);
  rig.submit(last);
  const std::vector<Task> old{rig.task(rig.reduced, 1), rig.task(rig.reduced, 2)};
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  rig.advance(200ms);
  rig.succeed_all(rig.maps);
  rig.succeed(rig.task(rig.reduced, 0));
  for (const Task& task : old) rig.succeed(task);
  CHECK(rig.running(last) == Ints{0});
  CHECK(rig.running(rig.reduced).empty());
  rig.finish();
  CHECK(rig.launches(last) == 1);
}

TEST_CASE("DAG-19 a lost executor takes its own blocks along, and a lost host those of all its executors") {
  Rig rig;
  for (const char* name : {"a1", "a2", "a3", "b1"}) rig.add(name);
  const RddId maps = rig.cached(rig.pinned(rig.source(4), {"a1", "a2", "a3", "b1"}));
  rig.submit(rig.shuffled({maps}, 1));
  const CacheId cache = rig.task(maps, 0).lineage->rdds.back().cache;
  const auto is_cached = [&](int partition) {
    return !rig.tracker().ask(GetLocations{cache, partition}).get().empty();
  };
  rig.complete();
  rig.lose("a1");
  CHECK(rig.outputs(maps) == "- a2 a3 b1");
  CHECK_FALSE(is_cached(0));
  CHECK(is_cached(2));
  rig.lose("a2", {.message = "power cut", .host_lost = true});
  CHECK(rig.outputs(maps) == "- - - b1");
  CHECK_FALSE(is_cached(2));
  rig.report_cached("a1", cache, 0);
  CHECK_FALSE(is_cached(0));
  rig.finish();
}

TEST_CASE("a fetch failure can be set to forget the whole host") {
  Rig rig({.unregister_host_on_fetch_failure = true});
  for (const char* name : {"a1", "a2", "b1"}) rig.add(name);
  const RddId maps = rig.pinned(rig.source(3), {"a1", "a2", "b1"});
  const RddId reduced = rig.shuffled({maps}, 1);
  rig.submit(reduced);
  rig.succeed_all(maps);
  rig.fail_fetch(rig.task(reduced, 0), maps, 0, "a1");
  CHECK(rig.outputs(maps) == "- - b1");
  rig.finish();
}

TEST_CASE("DAG-21 later reports of one failure forget only the output that they name") {
  Reducing rig;
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  const RddId fresh = rig.pinned(rig.source(2), {"a1", "a1"});
  rig.submit(rig.shuffled({fresh}, 1));
  rig.succeed_all(fresh);
  rig.fail_fetch(rig.task(rig.reduced, 1), rig.maps, 0, "a1");
  CHECK(rig.outputs(fresh) == "a1 a1");
  rig.fail_fetch(rig.task(rig.reduced, 2), fresh, 1, "a1");
  CHECK(rig.outputs(fresh) == "a1 -");
  rig.finish();
}

TEST_CASE("DAG-22 a task that needs newer map locations carries a higher epoch than the old answer") {
  Reducing rig;
  const MapOutputStatuses old = rig.statuses(rig.maps);
  CHECK(old.epoch >= rig.task(rig.reduced, 0).epoch);
  fail_attempt(rig, rig.reduced, rig.maps);
  const Epoch while_missing = rig.statuses(rig.maps).epoch;
  const Task rerun = rig.task(rig.maps, 0);
  rig.succeed(rerun);
  CHECK(while_missing > old.epoch);
  CHECK(rig.task(rig.reduced, 0).epoch > while_missing);
  CHECK(rig.statuses(rig.maps).outputs.at(0).task == rerun.id);
  rig.finish();
}

TEST_CASE("DAG-23 an output with no location is a fetch failure that blames nobody") {
  Reducing rig;
  rig.lose("a1");
  CHECK(rig.statuses(rig.maps).outputs.at(0).server == -1);
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "");
  CHECK(rig.outputs(rig.maps) == "- b1");
  rig.advance(200ms);
  CHECK(rig.running(rig.maps) == Ints{0});
  rig.finish();
  CHECK(rig.job->succeeded());
}

TEST_CASE("DAG-24 listeners hear of a task that outlives its stage, and nothing else changes") {
  Reducing rig;
  const std::vector<Task> late = rig.tasks_of(rig.reduced);
  // The kill is still on its way, so the ends reach the DAGScheduler as they are.
  rig.hold_messages_to(driver_endpoint_name);
  rig.scheduler().cancel_all_jobs("");
  rig.advance(0s);
  rig.succeed(late[0], {{1, {}}});
  rig.fail_fetch(late[1], rig.maps, 0, "a1");
  CHECK(rig.heard<event::TaskEnd>().size() == 4);
  CHECK(rig.accumulated.empty());
  CHECK(rig.job->results.empty());
  CHECK(rig.outputs(rig.maps) == "a1 b1");
  rig.finish();
}

TEST_CASE("DAG-25 a result and its accumulator updates count once") {
  Reducing rig;
  rig.fail_fetch(rig.task(rig.reduced, 0), rig.maps, 0, "a1");
  rig.advance(200ms);
  const Task old = rig.task(rig.reduced, 1);
  rig.succeed_all(rig.maps);
  const Task copy = rig.task(rig.reduced, 1);
  REQUIRE(copy.id != old.id);
  rig.hold_messages_to(dag_scheduler_name);
  rig.succeed(old, {{-1, {}}, {1, {}}});
  rig.succeed(copy, {{1, {}}});
  rig.finish();
  CHECK(rig.accumulated[1] == 1);
  CHECK(rig.job->results.find(1)->second == std::to_string(old.id));
  CHECK(rig.job->succeeded());
  CHECK(rig.warnings_with("cannot merge") == 1);
}

TEST_CASE("DAG-25 a map task's updates count at every success") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.source(2);
  rig.submit(rig.shuffled({maps}, 1));
  rig.succeed(rig.task(maps, 0), {{1, {}}});
  rig.lose("a1");
  rig.add("b1");
  rig.succeed(rig.task(maps, 0), {{1, {}}});
  rig.finish();
  CHECK(rig.accumulated[1] == 2);
}

TEST_CASE("an old attempt's successes spare the next attempt, even while that is on its way") {
  Reducing rig;
  const std::vector<Task> old = rig.tasks_of(rig.reduced);
  rig.fail_fetch(old[0], rig.maps, 0, "");
  rig.hold_messages_to(driver_endpoint_name);
  rig.advance(200ms);
  rig.succeed(old[1]);
  rig.succeed(old[2]);
  rig.release_messages();
  CHECK(rig.running(rig.reduced) == Ints{old[0].partition});
  rig.finish();
  CHECK(rig.job->succeeded());
}

}  // namespace
}  // namespace iskra::test
