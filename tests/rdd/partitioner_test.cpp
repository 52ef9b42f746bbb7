#include "fixtures.hpp"

namespace iskra::test {
namespace {

struct Modulo {
  int partitions() const { return count; }
  Number partition_of(Number key) const { return key % count + offset; }

  int count = 1;
  Number offset = 0;
};

Number incremented(Number value) { return value + 1; }
Records<Pair>& unchanged(Records<Pair>& records) { return records; }

TEST_CASE("operators keep or drop a partitioner as in Spark") {
  Context context(master("local[2]"));
  const HashPartitioner three(3);
  const auto placed = pairs(context, 100, 10, 2).partition_by(three);
  const auto other = pairs(context, 100, 10, 3);
  const auto all = [](const Pair&) { return true; };

  for (const Rdd<Pair>& kept :
       {placed, placed.filter(all), placed.map_values(fn<incremented>), placed.sample(0.5), placed.distinct(),
        placed.flat_map_values([](Number value) { return std::optional(value); }), placed + placed,
        placed + context.empty_rdd<Pair>(),
        placed.map_partitions({.preserves_partitioning = true}, fn<unchanged>),
        placed.reduce_by_key(std::plus{}), placed.subtract_by_key(other),
        other.repartition_and_sort_within_partitions(three)}) {
    CHECK_MESSAGE((kept.partitioner() == three), kept.name());
    CHECK_MESSAGE(sorted(kept.lookup(4)) == sorted(kept.coalesce(1).lookup(4)), kept.name());
  }
  for (const Rdd<Pair>& dropped :
       {placed.map([](Pair pair) { return pair; }), placed.map_partitions(fn<unchanged>), placed.coalesce(3),
        placed.repartition(3), placed.distinct(4), placed + other, placed + other.partition_by(2),
        placed.intersection(placed), placed.subtract(placed)}) {
    CHECK_MESSAGE(!dropped.partitioner(), dropped.name());
  }
  CHECK((placed + placed).num_partitions() == 3);
  CHECK(placed.partition_by(3).id() == placed.id());
}

TEST_CASE("without an argument, the partitioner is chosen as in Spark") {
  const auto chosen = [](Context& context, int placed, int plain) {
    return pairs(context, 1, 1, 1)
        .partition_by(Modulo{placed})
        .join(pairs(context, 1, 1, plain))
        .partitioner()
        .value();
  };
  Context context(master("local[2]"));
  CHECK(pairs(context, 1, 1, 3).join(pairs(context, 1, 1, 7)).num_partitions() == 7);
  CHECK((chosen(context, 3, 2) == make_partitioner<Number>(Modulo{3})));
  CHECK((chosen(context, 3, 29) == make_partitioner<Number>(Modulo{3})));
  CHECK((chosen(context, 3, 31) == HashPartitioner(31)));

  Context configured(master("local[2]").set("spark.default.parallelism", "4"));
  CHECK(pairs(configured, 1, 1, 9).reduce_by_key(std::plus{}).num_partitions() == 4);
  CHECK((chosen(configured, 3, 100) == HashPartitioner(4)));
  CHECK((chosen(configured, 4, 100) == make_partitioner<Number>(Modulo{4})));
}

TEST_CASE("an input that is in place is not shuffled, and map output is used again") {
  Recorded app;
  const auto stages_of = [&app](const auto& rdd) {
    rdd.count();
    return app.activity().map_stages;
  };
  const auto plain = pairs(app.context, 100, 10, 5);
  const auto placed = pairs(app.context, 100, 10, 2).partition_by(Modulo{3});
  CHECK(stages_of(placed) == Numbers{2});
  CHECK(stages_of(placed).empty());
  CHECK(stages_of(placed.reduce_by_key(std::plus{}).join(placed, Modulo{3})).empty());
  CHECK(stages_of(placed.distinct()).empty());
  CHECK(stages_of(placed.join(plain)) == Numbers{5});
  CHECK(stages_of(placed.join(plain, 3)) == Numbers{3, 5});
  CHECK(stages_of(placed.reduce_by_key(std::plus{}, Modulo{4})) == Numbers{3});

  CHECK(placed.lookup(4).size() == 10);
  CHECK(app.activity().tasks.size() == 1);
}

TEST_CASE("a user's partitioner places the keys, and one that goes out of range fails the job") {
  Context context(master("local[2]"));
  const auto rdd = pairs(context, 6, 6, 2);
  CHECK(
      (rdd.partition_by(Modulo{3}).keys().glom().collect() == std::vector<Numbers>{{0, 3}, {1, 4}, {2, 5}}));
  CHECK((rdd.repartition_and_sort_within_partitions(Modulo{2}, Order::descending).keys().glom().collect() ==
         std::vector<Numbers>{{4, 2, 0}, {5, 3, 1}}));
  CHECK(partition_of(make_partitioner<Number>(Modulo{3}), Number{5}) == 2);

  for (const Number offset : {Number{-1}, Number{1}, Number{1} << 32}) {
    check_fails(ErrorKind::job_failed, {"a partitioner of 3 partitions gave"}, [&] {
      rdd.partition_by(Modulo{3, offset}).count();
    });
  }
  check_fails(ErrorKind::invalid_argument, {"at least 1"}, [&] { rdd.partition_by(Modulo{0}); });
  check_fails(ErrorKind::job_failed, {"keys of another type"},
              [&] { rdd.partition_by(make_partitioner<int>(Modulo{3})).count(); });
}

TEST_CASE("hash and range partitions are about even") {
  Context context(master("local[2]"));
  // Most records are in one partition, and the keys share their low bits.
  const auto rdd = (context.range(0, 20'000 << 10, 1 << 10, 1) + context.range(-(400 << 10), 0, 1 << 10, 4))
                       .map([](Number key) {
                         return Pair{key, 0};
                       });
  for (const Rdd<Pair>& placed : {rdd.partition_by(8), rdd.sort_by_key(Order::ascending, 8)}) {
    const auto parts = placed.keys().glom().collect();
    REQUIRE(parts.size() == 8);
    for (const Numbers& part : parts)
      CHECK(static_cast<double>(part.size()) == doctest::Approx(2550).epsilon(0.3));
  }
}

TEST_CASE("a range partitioner is no larger than its keys allow, and equals one with the same bounds") {
  Recorded app;
  CHECK(RangePartitioner(1, pairs(app.context, 100, 100, 2)).partitions() == 1);
  CHECK(app.activity().jobs == 0);
  CHECK(RangePartitioner(5, pairs(app.context, 0, 1, 2)).partitions() == 1);
  CHECK(RangePartitioner(5, pairs(app.context, 100, 1, 2)).partitions() == 2);

  const RangePartitioner halves(2, pairs(app.context, 10, 10, 2));
  CHECK((halves == RangePartitioner(2, pairs(app.context, 1000, 10, 3))));
  CHECK((halves != RangePartitioner(2, pairs(app.context, 12, 12, 2))));
  CHECK((halves != RangePartitioner(2, pairs(app.context, 10, 10, 2), Order::descending)));
  CHECK((halves != HashPartitioner(2)));

  const auto few = pairs(app.context, 10, 10, 2).sort_by_key();
  CHECK(few.join(pairs(app.context, 1000, 10, 2).sort_by_key()).count() == 1000);
}

TEST_CASE("a range partitioner holds no more long keys than its sample may") {
  // Half of it, for the sample, holds 8 keys.
  Context context(master("local[2]").set("spark.driver.maxResultSize", "64k"));
  const auto rdd = context.range(0, 3000, 1, 2).map([](Number i) {
    return std::pair{std::to_string(9999 - i) + std::string(4000, 'x'), i};
  });
  const RangePartitioner partitioner(2, rdd);
  CHECK(partitioner.partitions() * partitioner.ranges_per_partition() <= 8);
  CHECK(rdd.sort_by_key(Order::descending, 2).values().collect() == from_to(0, 3000));
}

TEST_CASE("DAG-27 every RDD knows whether it repeats exactly") {
  Context context(master("local[2]"));
  const auto source = pairs(context, 10, 3, 2);
  const auto shuffled = source.partition_by(2);
  const auto reduced = source.reduce_by_key(std::plus{});
  const auto check = [](Determinism expected, std::initializer_list<Rdd<Pair>> rdds) {
    for (const Rdd<Pair>& rdd : rdds) CHECK_MESSAGE(rdd.determinism() == expected, rdd.to_debug_string());
  };
  check(Determinism::repeatable, {source, source.sample(0.5), source + source, reduced.sort_by_key(),
                                  reduced.sort_by_key().sample(0.5), source.keys().zip_with_index()});
  check(Determinism::unordered,
        {shuffled, reduced, source.sort_by_key(), source.repartition(3), source + shuffled,
         shuffled.map_partitions(fn<unchanged>), shuffled.random_split({1, 1})[0]});
  check(Determinism::indeterminate,
        {shuffled.repartition(3), shuffled.sample(0.5), shuffled.keys().zip_with_index(),
         shuffled.keys().zip(source.keys()),
         shuffled.map_partitions({.is_order_sensitive = true}, fn<unchanged>),
         shuffled.sample(0.5).reduce_by_key(std::plus{}).sort_by_key(), source + shuffled.repartition(3)});
}

TEST_CASE("DAG-32 only a finished checkpoint makes an indeterminate RDD repeatable") {
  const TemporaryDirectory checkpoints;
  Context context(master("local[2]").set("spark.checkpoint.dir", checkpoints.path()));
  const auto dealt = pairs(context, 10, 3, 2).partition_by(2).repartition(3).cache();
  const auto keys = dealt.keys();
  CHECK(keys.count() == 10);
  dealt.checkpoint();
  CHECK(dealt.determinism() == Determinism::indeterminate);
  CHECK(keys.determinism() == Determinism::indeterminate);
  CHECK(keys.count() == 10);
  REQUIRE(dealt.is_checkpointed());
  CHECK(dealt.determinism() == Determinism::repeatable);
  CHECK(keys.determinism() == Determinism::repeatable);
}

}  // namespace
}  // namespace iskra::test
