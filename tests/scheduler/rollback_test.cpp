#include "rig.hpp"

namespace iskra::test {
namespace {

/// An indeterminate map stage has written to a1 and b1.
struct Unstable : Rig {
  Unstable() {
    for (const char* name : {"a1", "b1", "c1"}) add(name, 16);
  }

  RddId on_c(RddId id) { return pinned(id, {"c1", "c1"}); }

  /// As another job would that needs the stage after a part of its output was lost.
  void rerun_maps() {
    lose("a1");
    submit(shuffled({maps}, 2));
  }

  RddId maps = indeterminate(pinned(source(2), {"a1", "b1"}));
  RddId read = on_c(shuffled({maps}, 2));
};

TEST_CASE(
    "DAG-28 DAG-30 an indeterminate stage reruns in full, and so does a reader that has delivered nothing") {
  Unstable rig;
  const JobRecord& job = rig.submit(rig.read);
  rig.succeed_all(rig.maps);
  const Task old = rig.task(rig.read, 1);
  rig.obeys_kills = false;
  rig.fail_fetch(rig.task(rig.read, 0), rig.maps, 0, "a1");
  rig.advance(200ms);
  CHECK(rig.outputs(rig.maps) == "- -");
  CHECK(rig.running(rig.maps) == Ints{0, 1});
  rig.succeed(old);
  CHECK(job.results.empty());
  rig.succeed_all(rig.maps);
  CHECK(rig.running(rig.read) == Ints{0, 1});
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("DAG-29 later map stages of any job are stopped, emptied and rerun") {
  Unstable rig;
  const JobRecord& job = rig.submit(rig.shuffled({rig.read}, 1));
  rig.succeed_all(rig.maps);
  rig.succeed(rig.task(rig.read, 0));
  CHECK(rig.outputs(rig.read) == "c1 -");
  rig.rerun_maps();
  CHECK(rig.running(rig.read).empty());
  CHECK(rig.outputs(rig.read) == "- -");
  rig.succeed_all(rig.maps);
  CHECK(rig.running(rig.read) == Ints{0, 1});
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("DAG-30 a job that has delivered a result of the old output fails, saying why") {
  Unstable rig;
  RddId last = rig.read;
  SUBCASE("it reads the stage") {}
  SUBCASE("it reads a later one") { last = rig.on_c(rig.shuffled({rig.read}, 2)); }
  const JobRecord& job = rig.submit(last);
  rig.succeed_all(rig.maps);
  if (last != rig.read) rig.succeed_all(rig.read);
  rig.succeed(rig.task(last, 0));
  rig.rerun_maps();
  CHECK(job.kind() == ErrorKind::job_failed);
  CHECK(has(job.message(), "indeterminate"));
  CHECK(has(job.message(), "checkpoint"));
  CHECK(rig.count(RecoveryPath::rollback_refused) == 1);
  rig.finish();
  CHECK(rig.jobs.back().succeeded());
}

TEST_CASE("DAG-30 the stage does not rerun if that has failed its only job") {
  Unstable rig;
  const JobRecord& job = rig.submit(rig.read);
  rig.succeed_all(rig.maps);
  rig.succeed(rig.task(rig.read, 0));
  rig.fail_fetch(rig.task(rig.read, 1), rig.maps, 0, "a1");
  rig.finish();
  CHECK(has(job.message(), "indeterminate"));
  CHECK(rig.launches(rig.maps) == 2);
}

TEST_CASE("DAG-31 a map task from before the rollback is neither registered nor credited") {
  Unstable rig;
  rig.submit(rig.shuffled({rig.read}, 1));
  rig.succeed_all(rig.maps);
  const Task old = rig.task(rig.read, 0);
  SUBCASE("it ends after it was told to stop") {
    rig.obeys_kills = false;
    rig.rerun_maps();
    rig.succeed_all(rig.maps);
    rig.succeed(old);
  }
  SUBCASE("its success was already on its way") {
    rig.lose("a1");
    rig.hold_messages_to(dag_scheduler_name);
    rig.succeed(old);
    rig.submit(rig.shuffled({rig.maps}, 2));
    rig.release_messages();
    rig.succeed_all(rig.maps);
  }
  CHECK(rig.count(RecoveryPath::stale_success) == 1);
  CHECK(rig.outputs(rig.read) == "- -");
  CHECK(rig.running(rig.read) == Ints{0, 1});
  rig.finish();
  CHECK(rig.statuses(rig.read).outputs.at(0).task != old.id);
}

TEST_CASE("DAG-31 a success of the indeterminate stage's own earlier attempt does not count either") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.indeterminate(rig.source(2));
  rig.submit(rig.shuffled({maps}, 1));
  const Task old = rig.task(maps, 1);
  rig.fail_fetch(rig.task(maps, 0), 9, 0, "");
  rig.hold_messages_to(driver_endpoint_name);
  rig.advance(200ms);
  rig.succeed(old);
  rig.release_messages();
  CHECK(rig.outputs(maps) == "- -");
  CHECK(rig.running(maps) == Ints{0, 1});
  rig.finish();
}

TEST_CASE("DAG-32 a finished checkpoint lets only the lost part rerun, if the output came from it") {
  Unstable rig;
  const auto checkpoint = [&] { rig.rdd(rig.maps).determinism = Determinism::repeatable; };
  Ints expected{0};
  SUBCASE("written after the checkpoint") { checkpoint(); }
  SUBCASE("written before it") { expected = {0, 1}; }
  rig.submit(rig.read);
  rig.complete();
  checkpoint();
  rig.rerun_maps();
  CHECK(rig.running(rig.maps) == expected);
  rig.finish();
}

TEST_CASE("output that a finished job derived from an indeterminate stage goes when that stage reruns") {
  Unstable rig;
  const RddId second = rig.on_c(rig.shuffled({rig.read}, 2));
  rig.submit(rig.shuffled({second}, 2));
  rig.complete();
  CHECK(rig.outputs(second) == "c1 c1");
  rig.rerun_maps();
  CHECK(rig.outputs(rig.read) == "- -");
  CHECK(rig.outputs(second) == "- -");
  rig.finish();
}

TEST_CASE("cached partitions that came from the old output are never used again") {
  Unstable rig;
  const RddId sound = rig.cached(rig.on_c(rig.source(2)));
  const RddId zipped = rig.narrow({rig.cached(rig.read), sound});
  rig.submit(zipped);
  rig.succeed_all(rig.maps);
  const auto before = rig.task(zipped, 0).lineage;
  rig.complete();
  rig.rerun_maps();
  rig.submit(zipped);
  CHECK(rig.running(zipped).empty());
  rig.succeed_all(rig.maps);
  const auto after = rig.task(zipped, 0).lineage;
  CHECK(after->rdds.at(0).cache != before->rdds.at(0).cache);
  CHECK(after->rdds.at(1).cache == before->rdds.at(1).cache);
  CHECK(rig.executors.at("c1").removals.at(0).id == before->rdds.at(0).cache);
  CHECK(rig.count(RecoveryPath::cache_invalidated) == 1);
  rig.finish();
}

TEST_CASE("a job that builds on an earlier job's results fails if their input has changed since") {
  Unstable rig;
  const JobRecord& counting = rig.submit(rig.read);
  rig.succeed_all(rig.maps);
  // A rollback that the first job lived through does no harm.
  rig.fail_fetch(rig.task(rig.read, 0), rig.maps, 1, "b1");
  rig.complete();
  const RddId numbered = rig.narrow({rig.read});
  rig.rdd(numbered).basis_job = counting.id;
  const JobRecord& sound = rig.submit(numbered);
  rig.complete();
  CHECK(sound.succeeded());
  rig.lose("a1");
  const JobRecord& mixed = rig.submit(numbered);
  rig.finish();
  CHECK(has(mixed.message(), "builds on the results of job 0"));
}

TEST_CASE("an indeterminate stage that loses output before anyone could read it reruns only that") {
  Unstable rig;
  rig.submit(rig.read);
  rig.succeed(rig.task(rig.maps, 0));
  rig.lose("a1");
  rig.finish();
  CHECK(rig.launches(rig.maps) == 3);
  CHECK(rig.count(RecoveryPath::rollback) == 0);
}

}  // namespace
}  // namespace iskra::test
