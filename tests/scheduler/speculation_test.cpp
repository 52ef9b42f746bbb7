#include "rig.hpp"

namespace iskra::test {
namespace {

/// Nine of ten tasks took a second on a1, and read 100 records each. The tenth runs on.
struct Straggling : Rig {
  explicit Straggling(bool checks_efficiency = false, int finished = 9)
      : Rig({.speculation = {.enabled = true, .efficiency_enabled = checks_efficiency}}) {
    add("a1", 10);
    job = &submit(numbers);
    advance(1s);
    for (int partition = 0; partition < finished; ++partition) {
      end(task(numbers, partition), TaskSuccess{}, {.run_time = 1s, .input_records = 100});
    }
    original = task(numbers, 9);
  }

  RddId numbers = pinned(source(10), {"", "", "", "", "", "", "", "", "", "c"});
  const JobRecord* job = nullptr;
  Task original;
};

TEST_CASE("TSM-22 a task that runs three times the median gets one copy") {
  Straggling rig;
  rig.add("b1");
  rig.advance(2s);
  CHECK(rig.running(rig.numbers) == Ints{9});
  rig.advance(100ms);
  CHECK(rig.running(rig.numbers) == Ints{9, 9});
  CHECK(rig.heard<event::TaskStart>().back().task.speculative);
  rig.add("c1");
  rig.advance(1min);
  CHECK(rig.running(rig.numbers) == Ints{9, 9});
  rig.finish();
}

TEST_CASE("TSM-22 nothing is copied before nine tenths have succeeded") {
  Straggling rig(false, 8);
  rig.add("b1");
  rig.advance(1min);
  CHECK(rig.running(rig.numbers) == Ints{8, 9});
  rig.finish();
}

TEST_CASE("TSM-22 a task that is only large is copied at twice the limit") {
  Straggling rig(true);
  rig.add("b1");
  std::uint64_t records = 1000;
  SUBCASE("large") {}
  SUBCASE("slow") { records = 100; }
  rig.driver().ask(Heartbeat{"a1", {{rig.original.id, records}}}).get();
  rig.advance(4900ms);
  CHECK(rig.running(rig.numbers).size() == (records == 100 ? 2 : 1));
  rig.advance(300ms);
  CHECK(rig.running(rig.numbers).size() == 2);
  rig.finish();
}

TEST_CASE("TSM-23 a copy avoids the original's host, and goes to its preferred one") {
  Straggling rig;
  rig.add("a2");
  SUBCASE("no other host") {
    rig.advance(10s);
    CHECK(rig.running(rig.numbers) == Ints{9});
  }
  SUBCASE("several") {
    for (const char* name : {"b1", "c1", "d1", "e1"}) rig.add(name);
    rig.advance(10s);
    CHECK(rig.task(rig.numbers, 9).executor == "c1");
  }
  rig.finish();
}

TEST_CASE("TSM-24 one copy's success kills the other, which counts as killed even if it finishes") {
  Straggling rig;
  rig.obeys_kills = false;
  rig.add("b1");
  rig.advance(3s);
  rig.succeed(rig.task(rig.numbers, 9), {{1, {}}});
  CHECK(rig.job->succeeded());
  CHECK(rig.running(rig.numbers).empty());
  rig.succeed(rig.original, {{1, {}}});
  CHECK(std::holds_alternative<TaskKilled>(rig.heard<event::TaskEnd>().back().reason));
  CHECK(rig.accumulated[1] == 1);
  rig.finish();
}

TEST_CASE("TSM-25 a zombie set gets no copy") {
  Rig rig({.speculation = {.enabled = true, .quantile = 0.1}});
  rig.add("a1");
  const RddId maps = rig.source(1);
  const RddId reduced = rig.shuffled({maps}, 3);
  rig.submit(reduced);
  rig.succeed_all(maps);
  rig.succeed(rig.task(reduced, 0));
  rig.fail_fetch(rig.task(reduced, 1), maps, 0, "a1");
  rig.add("b1");
  rig.advance(10s);
  CHECK(rig.running(reduced) == Ints{2});
  rig.finish();
}

TEST_CASE("TSM-25 a lone task gets a copy only with a duration threshold") {
  std::optional<Duration> threshold;
  SUBCASE("without") {}
  SUBCASE("with") { threshold = 5s; }
  Rig rig({.speculation = {.enabled = true, .task_duration_threshold = threshold}});
  rig.add("a1");
  rig.add("b1");
  const RddId numbers = rig.source(1);
  rig.submit(numbers);
  rig.advance(5s);
  CHECK(rig.running(numbers).size() == 1);
  rig.advance(1s);
  CHECK(rig.running(numbers).size() == (threshold ? 2 : 1));
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
