#include <iskra/sim/simulation.hpp>
#include <iskra/storage/block_manager.hpp>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

Number add_one(Number number) { return number + 1; }

TEST_CASE("to_debug_string shows the lineage as a tree that branches at shuffles") {
  Context context(master("local[2]"));
  const auto source = pairs(context, 4, 2, 2).set_name("two\nlines").cache();
  const auto joined = source.reduce_by_key(std::plus{}, 3).join(source).keys();
  CHECK(joined.to_debug_string() ==
        "(3) keys[4]\n"
        " |  join[3]\n"
        " |  reduce_by_key[2]\n"
        "   +-(2) two\\nlines[1] [memory]\n"
        "      |  range[0]\n"
        "   +-(2) two\\nlines[1] [memory] (as above)\n");
}

TEST_CASE("spark.logLineage logs each job's lineage") {
  for (const bool is_on : {true, false}) {
    Simulation cluster({.conf = {{"spark.logLineage", is_on ? "true" : "false"}}});
    CHECK(cluster.run([](Context& context) { return context.range(4).set_name("four").count(); }) == 4);
    CHECK((cluster.trace().text().find("lineage of count: (2) four[0]") != std::string::npos) == is_on);
  }
}

// ThreadSanitizer's own copy of a call stack has room for far fewer frames, and it crashes past that.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define ISKRA_SHORT_CALL_STACK
#endif
#endif
#if defined(ISKRA_SHORT_CALL_STACK) || defined(__SANITIZE_THREAD__)
constexpr Number chain_length = 5'000;
#else
constexpr Number chain_length = 100'000;
#endif

TEST_CASE("DAG-06 a very long chain of maps is planned, run and destroyed") {
  Context context(master("local[2]"));
  auto rdd = context.range(0, 2, 1, 1);
  for (Number i = 0; i < chain_length; ++i) rdd = rdd.map(fn<add_one>);
  CHECK(rdd.collect() == Numbers{chain_length, chain_length + 1});
}

TEST_CASE("DAG-06 an RDD zipped with itself 30 times is planned without walking every path") {
  Context context(master("local[2]"));
  const auto doubled = [&context](StorageLevel level) {
    auto rdd = context.range(0, 2, 1, 2);
    for (int i = 0; i < 30; ++i)
      rdd = rdd.zip(rdd).map([](Pair both) { return both.first + both.second; }).persist(level);
    return rdd;
  };
  CHECK(std::ranges::count(doubled(StorageLevel::none).to_debug_string(), '\n') == 91);
  // Without a cache each level computes the one below twice, as in Spark.
  CHECK(doubled(StorageLevel::memory_only).collect() == Numbers{0, Number{1} << 30});
}

TEST_CASE("a thousand unions, and a thousand shuffles, make one job") {
  Context context(master("local[2]"));
  auto united = context.empty_rdd<Number>();
  auto shuffled = pairs(context, 4, 2, 2);
  for (Number round = 0; round < 1000; ++round) {
    united = united + context.range(round, round + 1, 1, 1);
    shuffled = shuffled.map([](Pair pair) {
                         return Pair{pair.first + 1, pair.second};
                       })
                   .reduce_by_key(std::plus{});
  }
  CHECK(united.collect() == from_to(0, 1000));
  CHECK((sorted(shuffled.collect()) == std::vector<Pair>{{1000, 2}, {1001, 4}}));
}

TEST_CASE("a thousand rounds leave nothing behind when each drops its RDDs") {
  Context context(master("local[2]"));
  Number total = 0;
  for (int round = 0; round < 1000; ++round) {
    const auto carried = context.broadcast(total);
    total = context.range(0, 1, 1, 1)
                .repartition(1)
                .map([](Number, Number before) { return before + 1; }, carried)
                .cache()
                .sum();
  }
  CHECK(total == 1000);
  CHECK(eventually([&] { return context.driver()->blocks().usage() == StorageUsage{}; }));
}

TEST_CASE("a thousand rounds on one RDD stay bounded with checkpoints") {
  const TemporaryDirectory checkpoints;
  Context context(master("local[2]").set("spark.checkpoint.dir", checkpoints.path()));
  auto rdd = context.range(0, 2, 1, 1);
  for (int round = 1; round <= 1000; ++round) {
    rdd = rdd.repartition(1).map(fn<add_one>);
    if (round % 100 != 0) continue;
    rdd.checkpoint();
    CHECK(rdd.min() == round);
    CHECK(std::ranges::count(rdd.to_debug_string(), '\n') == 1);
    CHECK(eventually([&] { return context.driver()->blocks().usage().map_outputs == 0; }));
  }
}

}  // namespace
}  // namespace iskra::test
