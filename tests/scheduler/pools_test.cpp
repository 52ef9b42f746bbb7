#include "rig.hpp"

namespace iskra::test {
namespace {

/// Gives each pool a long job, then adds cores one at a time. Returns the pools in the order they got them.
std::string grants(Rig& rig, const std::vector<std::string>& pools, int cores) {
  for (const std::string& pool : pools) {
    rig.submit(rig.source(12), pool.empty() ? Properties{} : Properties{{pool_property, pool}});
  }
  std::string order;
  for (int core = 0; core < cores; ++core) {
    rig.add("a" + std::to_string(core), 1);
    const std::string& pool = pools.at(static_cast<std::size_t>(rig.tasks.back().set.job));
    order += pool.empty() ? "-" : pool;
  }
  return order;
}

SchedulerSettings fair(std::vector<PoolSettings> pools) {
  return {.mode = SchedulingMode::fair, .pools = std::move(pools)};
}

TEST_CASE("POOL-01 FIFO offers to the lowest job, then the lowest stage, and ignores pools") {
  Rig rig({.pools = {{.name = "urgent", .min_share = 9}}});
  const RddId left = rig.source(1);
  const RddId right = rig.source(1);
  const RddId joined = rig.shuffled({right, left}, 1);
  const RddId later = rig.source(3);
  rig.submit(joined);
  rig.submit(later, {{pool_property, "urgent"}});
  rig.add("a1", 1);
  CHECK(rig.running(left) == Ints{0});
  rig.add("a2", 2);
  CHECK(rig.running(right) == Ints{0});
  CHECK(rig.running(later) == Ints{0});
  rig.succeed_all(left);
  rig.succeed_all(right);
  rig.submit(rig.source(1));
  rig.succeed(rig.task(later, 0));
  CHECK(rig.running(joined) == Ints{0});
  rig.finish();
}

TEST_CASE("POOL-02 pools below their minimum share come first, the furthest below it leading") {
  Rig rig(fair({{.name = "a", .weight = 100}, {.name = "b", .min_share = 2}, {.name = "c", .min_share = 4}}));
  CHECK(grants(rig, {"a", "b", "c"}, 7) == "bccbcca");
  rig.finish();
}

TEST_CASE("POOL-03 beyond that, the lowest running tasks per weight lead, and ties go by name") {
  Rig rig(fair({{.name = "b", .weight = 3}, {.name = "a", .weight = 2}}));
  CHECK(grants(rig, {"b", "a"}, 10) == "abbababbab");
  rig.finish();
}

TEST_CASE("POOL-04 each level of nested pools uses its own mode, and counts the tasks below it") {
  Rig rig(fair({{.name = "left", .mode = SchedulingMode::fair, .pools = {{.name = "a"}, {.name = "b"}}},
                {.name = "right", .pools = {{.name = "c"}, {.name = "d"}}}}));
  CHECK(grants(rig, {"a", "b", "d", "c"}, 6) == "adbdad");
  rig.succeed(rig.tasks.at(1));
  CHECK(rig.tasks.back().set.properties.at(pool_property) == "d");
  rig.succeed(rig.tasks.at(2));
  CHECK(rig.tasks.back().set.properties.at(pool_property) == "b");
  rig.finish();
}

TEST_CASE("POOL-04 a FAIR pool shares among its own jobs") {
  Rig rig(fair({{.name = "default", .mode = SchedulingMode::fair}}));
  CHECK(grants(rig, {"", "default"}, 3) == "-default-");
  rig.finish();
}

TEST_CASE("POOL-05 a job joins the default pool, or one made for it with FIFO and weight 1") {
  Rig rig(fair({}));
  CHECK(grants(rig, {"", "default", "x", "x"}, 4) == "-x-x");
  for (const Task& task : rig.tasks) CHECK(task.set.job % 2 == 0);
  rig.finish();
}

TEST_CASE("POOL-06 a blank or bad field of the pool file takes its default") {
  const std::string text = R"(<?xml version="1.0"?>
    <allocations>
      <!-- <pool name="old"/> -->
      <pool name="good"><schedulingMode> fair </schedulingMode><minShare>2</minShare><weight>3</weight>
        <pool name="inner"><weight>4</weight></pool>
      </pool>
      <pool name="blank"><schedulingMode/><minShare> </minShare></pool>
      <pool name="bad"><schedulingMode>NONE</schedulingMode><minShare>two</minShare><weight>0</weight></pool>
    </allocations>)";
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += std::string{letter, '\0'};
  Rig rig;
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, wide}) {
    const std::vector<PoolSettings> pools = parse_pool_file(saved, "pools.xml");
    REQUIRE(pools.size() == 3);
    CHECK(pools[0].name == "good");
    CHECK(pools[0].mode == SchedulingMode::fair);
    CHECK(pools[0].min_share == 2);
    CHECK(pools[0].weight == 3);
    CHECK(pools[0].pools.at(0).weight == 4);
    for (const PoolSettings& pool : {pools[1], pools[2]}) {
      CHECK(pool.mode == SchedulingMode::fifo);
      CHECK(pool.min_share == 0);
      CHECK(pool.weight == 1);
    }
  }
  CHECK(rig.warnings_with("pools.xml, line 8: pool bad has a bad minShare \"two\"") == 3);
  rig.finish();
}

TEST_CASE("POOL-06 a file that is no pool file is refused, naming it") {
  std::string deep = "<allocations>";
  for (int level = 0; level < 100'000; ++level) deep += "<pool name=\"" + std::to_string(level) + "\">";
  for (const std::string& text :
       std::vector<std::string>{"", "a=b", "<allocations><pool name='a'>", "<configuration/>",
                                "<allocations><pool/></allocations>",
                                "<allocations><pool name='a'/><pool name='a'/></allocations>", deep}) {
    CHECK_THROWS_WITH_AS(parse_pool_file(text, "pools.xml"), doctest::Contains("pools.xml, line 1"), Error);
  }
}

}  // namespace
}  // namespace iskra::test
