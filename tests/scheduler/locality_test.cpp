#include "rig.hpp"

#include <algorithm>

namespace iskra::test {
namespace {

TaskLocality last_locality(const Rig& rig) { return rig.heard<event::TaskStart>().back().task.locality; }

TEST_CASE("TSM-12 tasks go out one per executor per pass, in shuffled order") {
  std::set<std::string> firsts;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Rig rig({}, {.seed = seed});
    for (const char* name : {"a1", "b1", "c1"}) rig.add(name);
    const RddId numbers = rig.source(6);
    rig.submit(numbers);
    std::set<std::string> first_pass;
    for (const int partition : {0, 1, 2}) first_pass.insert(rig.task(numbers, partition).executor);
    CHECK(first_pass.size() == 3);
    CHECK(std::ranges::count(rig.tasks, "a1", &Task::executor) == 2);
    firsts.insert(rig.task(numbers, 0).executor);
    rig.finish();
  }
  CHECK(firsts.size() > 1);
}

TEST_CASE("TSM-12 a task goes only where spark.task.cpus cores are free") {
  Rig rig({.task_cpus = 2});
  rig.add("a1", 5);
  CHECK_THROWS_WITH_AS(rig.add("b1", 1), doctest::Contains("spark.task.cpus"), Error);
  const RddId numbers = rig.source(4);
  rig.submit(numbers);
  CHECK(rig.running(numbers) == Ints{0, 1});
  rig.finish();
}

TEST_CASE("TSM-13 the order is process, node, no preference, rack, any") {
  Rig rig({.locality = {0s, 0s, 0s}});
  const RddId numbers = rig.pinned(rig.source(5), {"far", "storage", "", "a", "a1"});
  rig.submit(numbers);
  rig.add("a1", 1, "east");
  rig.finish();
  const auto starts = rig.heard<event::TaskStart>();
  REQUIRE(starts.size() == 5);
  for (int order = 0; order < 5; ++order) {
    const TaskInfo& task = starts.at(static_cast<std::size_t>(order)).task;
    CHECK(task.partition == 4 - order);
    CHECK(task.locality == static_cast<TaskLocality>(order));
  }
}

TEST_CASE("TSM-13 TSM-17 the level widens one step for each wait, with nothing else happening") {
  Rig rig;
  rig.add("a1", 1, "east");
  rig.add("a2", 1, "east");
  rig.add("b1", 1, "east");
  rig.add("c1", 1, "west");
  const RddId numbers = rig.pinned(rig.source(4), {"a1", "a1", "a1", "a1"});
  rig.submit(numbers);
  CHECK(rig.task(numbers, 0).executor == "a1");
  int partition = 0;
  for (const char* next : {"a2", "b1", "c1"}) {
    rig.advance(2900ms);
    CHECK(rig.launches(numbers) == ++partition);
    rig.advance(100ms);
    CHECK(rig.task(numbers, partition).executor == next);
  }
  CHECK(last_locality(rig) == TaskLocality::any);
  rig.finish();
}

TEST_CASE("TSM-14 a level that no task could use costs no wait, and tasks with no preference never wait") {
  Rig rig;
  rig.add("a1", 1);
  rig.add("b1", 4);
  SUBCASE("the preferred executor does not exist") {
    const RddId numbers = rig.pinned(rig.source(2), {"b9", "c1"});
    rig.submit(numbers);
    CHECK(rig.running(numbers) == Ints{0, 1});
    CHECK(rig.task(numbers, 0).executor == "b1");
  }
  SUBCASE("it is lost") {
    const RddId numbers = rig.pinned(rig.source(3), {"a1", "a1", ""});
    rig.submit(numbers);
    CHECK(rig.running(numbers) == Ints{0, 2});
    rig.lose("a1");
    CHECK(rig.running(numbers) == Ints{0, 1, 2});
  }
  SUBCASE("its last task has gone out") {
    const RddId numbers = rig.pinned(rig.source(3), {"a1", "a1", "far"});
    rig.submit(numbers);
    CHECK(rig.running(numbers) == Ints{0});
    rig.succeed(rig.task(numbers, 0));
    CHECK(rig.running(numbers) == Ints{1, 2});
  }
  rig.finish();
}

TEST_CASE("TSM-15 a local launch restarts the wait only if no slot was turned down") {
  Rig rig;
  rig.add("a1", 1);
  rig.add("b1", 1);
  std::optional<Task> filler;
  SUBCASE("b1 is idle, and turned down") {}
  SUBCASE("b1 is busy") { filler = rig.occupy("b1"); }
  const RddId numbers = rig.pinned(rig.source(3), {"a", "a", "a"});
  rig.submit(numbers);
  rig.advance(2s);
  rig.succeed(rig.task(numbers, 0));
  if (filler) rig.succeed(*filler);
  rig.advance(1s);
  CHECK(rig.running(numbers) == (filler ? Ints{1} : Ints{1, 2}));
  rig.advance(2s);
  CHECK(rig.running(numbers) == Ints{1, 2});
  rig.finish();
}

TEST_CASE("TSM-16 the closer level applies again when a preferred executor joins") {
  Rig rig;
  rig.add("b1", 1);
  const RddId numbers = rig.pinned(rig.source(3), {"a1", "a1", "a1"});
  rig.submit(numbers);
  CHECK(last_locality(rig) == TaskLocality::any);
  rig.add("a1", 1);
  CHECK(last_locality(rig) == TaskLocality::process_local);
  rig.succeed(rig.task(numbers, 0));
  CHECK(rig.running(numbers) == Ints{1});
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
