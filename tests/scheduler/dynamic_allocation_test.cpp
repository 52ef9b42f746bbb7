#include "rig.hpp"

namespace iskra::test {
namespace {

SchedulerSettings elastic(DynamicAllocationSettings dynamic) {
  return {.expected_executors = dynamic.initial_executors, .dynamic_allocation = dynamic};
}

/// The numbers of executors that were asked for, in turn.
Ints targets(const Rig& rig) {
  Ints numbers;
  for (const ExecutorDemand& demand : rig.demands) {
    if (numbers.empty() || numbers.back() != demand.executors) numbers.push_back(demand.executors);
  }
  return numbers;
}

using Names = std::vector<std::string>;

TEST_CASE("EXEC-14 requests grow by 1, 2, 4 each second that tasks wait, up to the need and the maximum") {
  DynamicAllocationSettings dynamic{.executor_cores = 2};
  Ints expected{1, 3, 7, 15, 20};
  SUBCASE("the need") {}
  SUBCASE("the maximum") {
    dynamic.max_executors = 5;
    expected = {1, 3, 5};
  }
  SUBCASE("a share of the need") {
    dynamic.ratio = 0.5;
    expected = {1, 3, 7, 10};
  }
  Rig rig(elastic(dynamic));
  rig.advance(5s);
  rig.submit(rig.source(40));
  rig.advance(900ms);
  CHECK(rig.demands.empty());
  rig.advance(1300ms);
  CHECK(targets(rig) == Ints{1, 3});
  rig.advance(10s);
  CHECK(targets(rig) == expected);
  rig.add("a1", 2);
  rig.finish();
}

TEST_CASE("EXEC-14 the request falls with the need, and tasks that do not wait long ask for nothing") {
  Rig rig(elastic({}));
  rig.submit(rig.source(3));
  rig.advance(5s);
  rig.add("a1", 1);
  rig.complete();
  rig.advance(1s);
  CHECK(targets(rig) == Ints{1, 3, 0});
  rig.submit(rig.source(3));
  rig.advance(500ms);
  rig.complete();
  rig.advance(5s);
  CHECK(targets(rig) == Ints{1, 3, 0});
  rig.finish();
}

TEST_CASE(
    "EXEC-14 an executor that is idle for 60 s is released, but not below the minimum or while it works") {
  Rig rig(elastic({.min_executors = 2, .initial_executors = 4}));
  for (const char* name : {"a1", "b1", "c1", "d1"}) rig.add(name, 1);
  const Task task = rig.occupy("a1");
  rig.advance(59s);
  CHECK(rig.released.empty());
  rig.advance(2s);
  CHECK(rig.released == Names{"b1", "c1"});
  CHECK(rig.executors["b1"].stop_reason == "");
  rig.succeed(task);
  rig.advance(10min);
  CHECK(rig.released.size() == 2);
  CHECK(rig.replaced.empty());
  CHECK(rig.heard<event::ExecutorRemoved>().size() == 2);
  CHECK(rig.count(RecoveryPath::executor_lost) == 0);
  rig.finish();
}

TEST_CASE(
    "EXEC-14 cached partitions and shuffle output keep an executor, until they go or their own time is up") {
  const bool has_timeouts = [] {
    SUBCASE("they are removed") { return false; }
    SUBCASE("they time out") { return true; }
    return false;
  }();
  DynamicAllocationSettings dynamic;
  if (has_timeouts) dynamic = {.cached_idle_timeout = 20min, .shuffle_timeout = 30min};
  Rig rig(elastic(dynamic));
  for (const char* name : {"a1", "b1", "c1"}) rig.add(name, 1);
  const RddId cached = rig.cached(rig.pinned(rig.source(1), {"a1"}));
  const RddId mapped = rig.pinned(rig.source(1), {"b1"});
  rig.submit(cached);
  rig.submit(rig.shuffled({mapped}, 1));
  rig.complete();
  rig.advance(19min);
  CHECK(rig.released == Names{"c1"});
  if (!has_timeouts) rig.scheduler().remove_cached(cached);
  rig.advance(10min);
  CHECK(rig.released == Names{"c1", "a1"});
  if (!has_timeouts) rig.scheduler().remove_shuffle(mapped);
  rig.advance(2min);
  CHECK(rig.released == Names{"c1", "a1", "b1"});
  rig.finish();
}

TEST_CASE("EXEC-14 shuffle output does not time out while a job may read it") {
  Rig rig(elastic({.shuffle_timeout = 1s}));
  rig.add("a1", 1);
  rig.add("b1", 1);
  const RddId mapped = rig.pinned(rig.source(1), {"a1"});
  rig.submit(rig.pinned(rig.shuffled({mapped}, 1), {"b1"}));
  rig.succeed_all(mapped);
  rig.advance(10min);
  CHECK(rig.released.empty());
  rig.complete();
  rig.advance(3s);
  CHECK(rig.released == Names{"a1"});
  rig.finish();
}

TEST_CASE("the launcher hears which hosts the running stages prefer") {
  Rig rig;
  rig.submit(rig.pinned(rig.source(4), {"a", "a", "b", ""}));
  REQUIRE(rig.demands.size() == 1);
  CHECK(rig.demands.back().tasks_with_hosts == 3);
  CHECK(rig.demands.back().tasks_by_host == std::map<std::string, int>{{"a", 2}, {"b", 1}});
  rig.add("a1");
  rig.add("b1");
  rig.complete();
  CHECK(rig.demands.back().tasks_by_host.empty());
  rig.finish();
}

TEST_CASE("the launcher hears which hosts are excluded, and when they no longer are") {
  Rig rig({.locality = {0s, 0s, 0s},
           .exclusion = {.enabled = true,
                         .application_failed_tasks_per_executor = 1,
                         .application_failed_executors_per_node = 1}});
  rig.add("a1");
  rig.add("b1");
  rig.fail(rig.occupy("a1"));
  rig.complete();
  CHECK(rig.demands.back().excluded_hosts == Names{"a"});
  rig.advance(61min);
  rig.occupy("a1");
  CHECK(rig.demands.back().excluded_hosts.empty());
  rig.finish();
}

}  // namespace
}  // namespace iskra::test
