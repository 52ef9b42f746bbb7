#include "rig.hpp"

#include <algorithm>
#include <stdexcept>

namespace iskra::test {
namespace {

TEST_CASE("a job's way passes the messages of the design, in order") {
  Rig rig;
  rig.add("a1");
  rig.messages.clear();
  const JobRecord& job = rig.submit(rig.source(1));
  rig.complete();
  auto next = rig.messages.begin();
  for (const char* expected :
       {"caller>DAGScheduler JobSubmitted", "DAGScheduler>DriverEndpoint SubmitTasks",
        "DriverEndpoint>DriverEndpoint ReviveOffers", "DriverEndpoint>a1 LaunchTask",
        "caller>DriverEndpoint StatusUpdate", "DriverEndpoint>DAGScheduler CompletionEvent"}) {
    next = std::find(next, rig.messages.end(), expected);
    REQUIRE_MESSAGE(next != rig.messages.end(), std::string(expected));
  }
  CHECK(job.succeeded());
  rig.finish();
}

TEST_CASE("DAG-01 stages break at shuffles only, parents first") {
  Rig rig;
  rig.add("a1");
  const RddId first = rig.source(2);
  const RddId mapped = rig.narrow({first});
  const RddId reduced = rig.narrow({rig.shuffled({mapped}, 3)});
  const JobRecord& job = rig.submit(reduced, {{"key", "value"}});
  const Task map = rig.task(mapped, 0);
  CHECK(map.set.kind == TaskKind::shuffle_map);
  CHECK(map.lineage->rdds.size() == 2);
  CHECK(map.lineage->work.view() == "writer");
  CHECK(map.set.properties.at("key") == "value");
  rig.succeed(map);
  CHECK(rig.launches(reduced) == 0);
  rig.succeed(rig.task(mapped, 1));
  CHECK(rig.running(reduced) == Ints{0, 1, 2});
  CHECK(rig.task(reduced, 0).set.stage > map.set.stage);
  CHECK(rig.task(reduced, 0).lineage->work.view() == "action");
  rig.finish();
  CHECK(job.succeeded());
  CHECK(job.results.size() == 3);
  CHECK(rig.launches(first) == 0);
}

TEST_CASE("DAG-02 a shuffle that two paths reach gets one stage") {
  Rig rig;
  rig.add("a1");
  const RddId root = rig.source(1);
  const RddId left = rig.shuffled({root}, 1);
  rig.submit(rig.shuffled({left, rig.shuffled({root, left}, 1)}, 1));
  rig.finish();
  CHECK(rig.heard<event::JobStart>().at(0).stages.size() == 4);
  CHECK(rig.heard<event::StageSubmitted>().size() == 4);
  CHECK(rig.launches(root) == 1);
}

TEST_CASE("DAG-03 a later job reuses map output, and rebuilds only what was lost") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId maps = rig.pinned(rig.source(2), {"a1", "b1"});
  const RddId reduced = rig.shuffled({maps}, 1);
  rig.submit(reduced);
  rig.complete();
  rig.submit(reduced);
  CHECK(rig.running(reduced) == Ints{0});
  rig.complete();
  CHECK(rig.launches(maps) == 2);
  rig.lose("b1");
  rig.submit(reduced);
  CHECK(rig.running(maps) == Ints{1});
  rig.finish();
}

TEST_CASE("DAG-04 a fully cached RDD hides the shuffles behind it") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId maps = rig.pinned(rig.source(1), {"a1"});
  const RddId kept = rig.cached(rig.pinned(rig.shuffled({maps}, 2), {"b1", "b1"}));
  const RddId child = rig.narrow({kept});
  rig.submit(kept);
  rig.complete();
  rig.lose("a1");
  rig.submit(child);
  CHECK(rig.running(child) == Ints{0, 1});
  const CacheId cache = rig.task(child, 0).lineage->rdds.front().cache;
  CHECK(rig.tracker().ask(GetLocations{cache, 1}).get().at(0).contact.view() == "at b1");

  SUBCASE("until a partition is evicted") {
    rig.complete();
    rig.report_cached("b1", cache, 1, false);
    rig.submit(child);
    CHECK(rig.running(maps) == Ints{0});
  }
  SUBCASE("or a task finds that it needs them after all") {
    rig.fail_fetch(rig.task(child, 0), maps, 0, "");
    rig.advance(200ms);
    CHECK(rig.running(maps) == Ints{0});
  }
  rig.finish();
  CHECK(rig.jobs.back().succeeded());
}

TEST_CASE("DAG-05 a job over no partitions succeeds at once, and a bad partition fails in the caller") {
  Rig rig;
  const RddId reduced = rig.shuffled({rig.source(2)}, 2);
  CHECK(rig.submit(reduced, {}, std::vector<int>{}).succeeded());
  CHECK(rig.heard<event::JobStart>().size() == 1);
  CHECK(rig.heard<event::JobEnd>().size() == 1);
  CHECK_THROWS_WITH_AS(rig.submit(reduced, {}, std::vector{2}), doctest::Contains("no partition 2"), Error);
  CHECK_THROWS_AS(rig.submit(reduced, {}, std::vector{-1}), Error);
  rig.finish();
}

TEST_CASE("a dependency on a partition that does not exist fails in the caller") {
  Rig rig;
  const RddId child = rig.narrow({rig.source(1)});
  rig.rdd(child).dependencies[0].edge = NarrowEdge{{{1}}};
  CHECK_THROWS_WITH_AS(rig.submit(child), doctest::Contains("no partition 1"), Error);
  rig.finish();
}

TEST_CASE("a choice of preferred locations that do not exist fails in the caller") {
  Rig rig;
  const RddId numbers = rig.pinned(rig.source(1), {"a"});
  rig.rdd(numbers).preferred_locations.choices[0] = 1;
  CHECK_THROWS_WITH_AS(rig.submit(numbers), doctest::Contains("preferred locations"), Error);
  rig.finish();
}

TEST_CASE("a shuffle of no partitions is complete from the start") {
  Rig rig;
  rig.add("a1");
  const RddId empty = rig.source(0);
  const RddId reduced = rig.shuffled({empty}, 2);
  rig.submit(reduced);
  CHECK(rig.running(reduced) == Ints{0, 1});
  CHECK(rig.statuses(empty).registered);
  rig.finish();
}

TEST_CASE("results come under their index, also for a partition that is named twice") {
  Rig rig;
  rig.add("a1");
  const RddId numbers = rig.source(4);
  const JobRecord& job = rig.submit(numbers, {}, std::vector{3, 1, 3});
  CHECK(rig.running(numbers) == Ints{1, 3});
  const std::string one = std::to_string(rig.task(numbers, 1).id);
  const std::string three = std::to_string(rig.task(numbers, 3).id);
  rig.finish();
  CHECK(job.results == std::multimap<int, std::string>{{0, three}, {1, one}, {2, three}});
}

TEST_CASE("DAG-06 graph walks take neither exponential time nor a deep stack") {
  Rig rig({}, {.listens = false});
  rig.add("a1");
  rig.add("b1");
  RddId last = rig.pinned(rig.source(2), {"", "b1"});
  SUBCASE("zipped with itself") {
    for (int round = 0; round < 30; ++round) last = rig.narrow({last, last});
  }
  SUBCASE("a long narrow chain") {
    for (int round = 0; round < 30'000; ++round) last = rig.narrow({last});
  }
  SUBCASE("a long chain of shuffles") {
    for (int round = 0; round < 1'000; ++round) last = rig.shuffled({last}, 1);
  }
  const JobRecord& job = rig.submit(last);
  CHECK(std::ranges::find(rig.tasks, 1, &Task::partition)->executor == "b1");
  rig.finish();
  CHECK(job.succeeded());
}

TEST_CASE("DAG-07 cache locations win, then an RDD's own preference, then its first parent that has one") {
  Rig rig;
  for (const char* name : {"a1", "b1", "c1", "d1"}) rig.add(name);
  const RddId silent = rig.source(2);
  const RddId first = rig.pinned(rig.source(2), {"a", "a"});
  const RddId second = rig.pinned(rig.source(2), {"b", "b"});
  const RddId zipped = rig.cached(rig.pinned(rig.narrow({silent, first, second}), {"", "c"}));
  rig.submit(zipped);
  CHECK(rig.task(zipped, 0).executor == "a1");
  CHECK(rig.task(zipped, 1).executor == "c1");
  const CacheId cache = rig.task(zipped, 0).lineage->rdds.back().cache;
  rig.scheduler().cancel_all_jobs("");
  rig.report_cached("d1", cache, 1);
  const RddId all = rig.concatenated({second, silent, zipped});
  rig.submit(all);
  CHECK(rig.task(all, 1).executor == "b1");
  CHECK(rig.task(all, 4).executor == "a1");
  CHECK(rig.task(all, 5).executor == "d1");
  rig.scheduler().cancel_all_jobs("");
  rig.advance(0s);
  rig.finish();
}

TEST_CASE("DAG-07 a reducer prefers the hosts with a fifth of its input") {
  Rig rig;
  for (const char* name : {"a1", "b1", "c1"}) rig.add(name, 1);
  const RddId maps = rig.pinned(rig.source(3), {"a", "b", "c"});
  const RddId reduced = rig.shuffled({maps}, 3);
  rig.submit(reduced);
  const std::vector<std::uint64_t> sizes{100, 400, 500};
  for (const Task& task : rig.tasks_of(maps)) {
    const std::vector<std::uint64_t> each(3, sizes.at(static_cast<std::size_t>(task.partition)));
    rig.end(task, TaskSuccess{MapStatus::from_sizes(each), {}});
  }
  CHECK(rig.running(reduced).size() == 2);
  for (const Task& task : rig.tasks_of(reduced)) CHECK(task.executor != "a1");
  rig.finish();
}

TEST_CASE("equal lists of preferred locations are kept once") {
  const std::vector<std::vector<TaskLocation>> lists{
      {{"a", ""}}, {}, {{"a", "1"}}, {{"a1", ""}}, {{"a", ""}}, {{"a", ""}, {"b", ""}}, {}};
  const PreferredLocations preferred = PreferredLocations::of(lists);
  CHECK(preferred.lists.size() == 5);
  REQUIRE(preferred.size() == lists.size());
  for (std::size_t index = 0; index < lists.size(); ++index) CHECK(preferred[index] == lists[index]);
}

TEST_CASE("map statuses keep sizes within a tenth, and none for large shuffles") {
  const std::vector<std::uint64_t> sizes{0, 1, 1000, 123'456'789};
  const MapStatus status = MapStatus::from_sizes(sizes);
  CHECK(status.total_bytes == 123'457'790);
  for (int partition = 0; partition < 4; ++partition) {
    const std::uint64_t size = sizes.at(static_cast<std::size_t>(partition));
    CHECK(status.estimated_size(partition) >= size);
    CHECK(status.estimated_size(partition) <= size + size / 10);
  }
  CHECK(MapStatus::from_sizes(std::vector<std::uint64_t>(10'000, 5)).log_sizes.empty());
}

TEST_CASE("DAG-08 a result handler that throws fails its own job only") {
  Rig rig;
  rig.add("a1");
  const RddId mine = rig.source(2);
  JobRecord& job = rig.submit(mine);
  job.on_result = [] { throw std::out_of_range("my handler"); };
  const JobRecord& other = rig.submit(rig.source(2));
  rig.succeed(rig.task(mine, 0));
  REQUIRE(job.error != nullptr);
  CHECK_THROWS_AS(std::rethrow_exception(job.error), std::out_of_range);
  CHECK(rig.running(mine).empty());
  rig.finish();
  CHECK(other.succeeded());
}

TEST_CASE("a stage's lineage goes to each executor once, and is released") {
  Rig rig;
  rig.add("a1", 2);
  rig.add("b1", 2);
  rig.submit(rig.source(20));
  CHECK(rig.executors.at("a1").sets.size() == 1);
  rig.finish();
  CHECK(rig.executors.at("a1").lineages_received == 1);
  CHECK(rig.executors.at("b1").lineages_received == 1);
}

int removals(const Rig& rig, const std::string& executor, BlockGroup group) {
  return static_cast<int>(
      std::ranges::count(rig.executors.at(executor).removals, group, &RemoveBlocks::group));
}

TEST_CASE("shuffles, cached RDDs and shared blocks are removed everywhere") {
  Rig rig;
  rig.add("a1");
  rig.add("b1");
  const RddId maps = rig.source(2);
  const RddId kept = rig.cached(rig.shuffled({maps}, 2));
  rig.submit(kept);
  rig.scheduler().remove_shuffle(maps);
  rig.advance(0s);
  CHECK_MESSAGE(removals(rig, "a1", BlockGroup::shuffle) == 0, "a shuffle stays while a job needs it");
  rig.complete();
  CHECK(rig.scheduler().left_over_state(true).get() == std::vector<std::string>{"cached RDD 1"});
  rig.scheduler().remove_cached(kept);
  rig.scheduler().remove_shared(5);
  CHECK(rig.scheduler().left_over_state(true).get().empty());
  CHECK_FALSE(rig.statuses(maps).registered);
  rig.finish();
  for (const char* name : {"a1", "b1"}) {
    for (const auto group : {BlockGroup::shuffle, BlockGroup::cache, BlockGroup::shared}) {
      CHECK(removals(rig, name, group) == 1);
    }
  }
}

TEST_CASE("what a task stores after the removal is removed too") {
  Rig rig;
  rig.obeys_kills = false;
  rig.add("a1");
  const RddId maps = rig.cached(rig.source(1));
  const JobRecord& job = rig.submit(rig.shuffled({maps}, 1));
  const Task late = rig.task(maps, 0);
  rig.scheduler().cancel_job(job.id, "");
  rig.scheduler().remove_shuffle(maps);
  rig.scheduler().remove_cached(maps);
  rig.advance(0s);
  rig.succeed(late);
  CHECK(removals(rig, "a1", BlockGroup::shuffle) == 2);
  CHECK(removals(rig, "a1", BlockGroup::cache) == 2);
  rig.finish();
}

TEST_CASE("an RDD that is unpersisted during a job is not cached by its later stages") {
  Rig rig;
  rig.add("a1");
  const RddId maps = rig.source(1);
  const RddId kept = rig.cached(rig.shuffled({maps}, 1));
  rig.submit(kept);
  rig.scheduler().remove_cached(kept);
  rig.succeed_all(maps);
  CHECK(rig.task(kept, 0).lineage->rdds.back().storage == StorageLevel::none);
  rig.finish();
  CHECK(rig.scheduler().left_over_state(true).get() == std::vector<std::string>{"shuffle 0"});
}

}  // namespace
}  // namespace iskra::test
