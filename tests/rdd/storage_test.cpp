#include <iskra/storage/block_manager.hpp>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

/// An RDD that counts the records it has computed.
struct Counted {
  Counted(Context& context, Number rows, int partitions)
      : computed(context.accumulator<Number>()),
        rdd(context.range(0, rows, 1, partitions).map([counter = computed](Number i) {
          counter.add(1);
          return i;
        })),
        sum(rows * (rows - 1) / 2) {}

  /// How many records one more action computes.
  Number run() const {
    computed.reset();
    CHECK(rdd.sum() == sum);
    return computed.value();
  }

  Accumulator<Number> computed;
  Rdd<Number> rdd;
  Number sum;
};

/// Under a local master, the driver's blocks are all there are.
StorageUsage usage(Context& context) { return context.driver()->blocks().usage(); }

Conf with_budget(const char* budget) { return master("local[2]").set("spark.driver.memory", budget); }

TEST_CASE("a persisted RDD is computed once, until it is unpersisted") {
  Context context(master("local[2]"));
  for (const auto level :
       {StorageLevel::memory_only, StorageLevel::disk_only, StorageLevel::memory_and_disk}) {
    const Counted counted(context, 1000, 4);
    CHECK(counted.run() == 1000);
    CHECK(counted.rdd.persist(level).storage_level() == level);
    CHECK(counted.rdd.first() == 0);
    CHECK(counted.run() == 750);
    CHECK(counted.run() == 0);
    CHECK((usage(context).disk_bytes > 0) == (level == StorageLevel::disk_only));

    CHECK(counted.rdd.unpersist().storage_level() == StorageLevel::none);
    CHECK(eventually([&] { return usage(context) == StorageUsage{}; }));
    CHECK(counted.run() == 1000);
    counted.rdd.persist(level);
    CHECK(counted.run() == 1000);
    CHECK(counted.run() == 0);
    counted.rdd.unpersist();
    CHECK(eventually([&] { return usage(context) == StorageUsage{}; }));
  }
}

TEST_CASE("functions that change their records leave a persisted RDD as it was") {
  Context context(master("local[2]"));
  const Rdd<Number> numbers = context.range(0, 5000, 1, 2).cache();
  CHECK(numbers.map([](Number& number) { return ++number; }).collect() == from_to(1, 5001));
  numbers.for_each([](Number& number) { number = -1; });
  const auto doubled = numbers.map_partitions([](Records<Number>& records) {
    Number total = 0;
    for (auto record = records.begin(); record != records.end(); ++record) {
      *record *= 2;
      total += *record;
    }
    return std::array{total};
  });
  CHECK(doubled.sum() == 4999 * 5000);
  CHECK(numbers.filter([](Number number) { return number >= 4000; }).collect() == from_to(4000, 5000));
  CHECK(numbers.collect() == from_to(0, 5000));
}

struct Visited {
  Number number;
  mutable Number visits;
};

TEST_CASE("a function that changes a mutable field leaves a persisted RDD as it was") {
  using Record = std::pair<Number, std::array<Visited, 1>>;
  static_assert(is_flat<Record> && detail::is_frozen<const std::pair<Number, std::array<Pair, 2>>>());
  Context context(master("local[2]"));
  const auto records = context.range(0, 5000, 1, 2).map([](Number) { return Record{}; }).cache();
  const auto first_visits =
      records.filter([](const Record& record) { return record.second[0].visits++ == 0; });
  for (int job = 0; job < 3; ++job) CHECK(first_visits.count() == 5000);
}

TEST_CASE("a storage level changes only through unpersist") {
  Context context(master("local[2]"));
  const auto rdd = context.range(4).cache().cache();
  check_fails(ErrorKind::invalid_argument, {"unpersist"}, [&] { rdd.persist(StorageLevel::disk_only); });
  CHECK(rdd.unpersist().persist(StorageLevel::disk_only).count() == 4);
}

TEST_CASE("what does not fit the cache is computed again, or read from disk if the level allows") {
  Context context(with_budget("1m"));
  const Counted in_memory(context, 400'000, 40);
  in_memory.rdd.cache();
  CHECK(in_memory.run() == 400'000);
  CHECK(in_memory.run() > 0);
  CHECK(usage(context).cached_partitions > 0);
  CHECK(usage(context).memory_bytes <= 1 << 20);

  const Counted on_disk(context, 400'000, 40);
  on_disk.rdd.persist(StorageLevel::memory_and_disk);
  CHECK(on_disk.run() == 400'000);
  CHECK(on_disk.run() == 0);
  CHECK(usage(context).disk_bytes > 0);
}

TEST_CASE("map output, cached partitions and shared data go with the last handle, and not before") {
  Recorded app;
  Context& context = app.context;
  std::optional<Rdd<Number>> descendant;
  {
    const auto offsets = context.broadcast(Numbers{1});
    const auto shuffled = context.parallelize(from_to(0, 10'000), 2).repartition(3).cache();
    descendant = shuffled.map([](Number i, const Numbers& add) { return i + add[0]; }, offsets);
    CHECK(descendant->max() == 10'000);
  }
  app.activity();
  CHECK(descendant->max() == 10'000);
  CHECK(app.activity().map_stages.empty());
  CHECK(usage(context).map_outputs == 2);
  CHECK(usage(context).cached_partitions == 3);
  CHECK(usage(context).shared_blocks == 2);

  auto last_job = descendant->count_async();
  descendant.reset();
  CHECK(last_job.get() == 10'000);
  CHECK(eventually([&] { return usage(context) == StorageUsage{}; }));
}

TEST_CASE("one key with most of the records is reduced, sorted and joined within the budget") {
  Recorded app(with_budget("256k"));
  constexpr Number rows = 100'000;
  const auto skewed = app.context.range(0, rows, 1, 2).map([](Number i) {
    return Pair{i % 100 == 0 ? i : 1, i};
  });
  CHECK(skewed.reduce_by_key(std::plus{}, 2, MapSideCombine::off).lookup(1) == Numbers{4'950'000'000});
  CHECK(app.activity().spilled_bytes > 0);
  CHECK(std::ranges::is_sorted(skewed.sort_by_key().collect()));
  CHECK(app.activity().spilled_bytes > 0);

  const auto few = pairs(app.context, 4, 2, 1);
  CHECK(skewed.join(few).count() == 2 * (rows - rows / 100 + 1));
  CHECK(few.join(skewed).count() == 2 * (rows - rows / 100 + 1));
  CHECK(skewed.subtract_by_key(few).count() == rows / 100 - 1);
  CHECK(app.activity().spilled_bytes > 0);
}

TEST_CASE("a group or a partition that must fit in memory and cannot names the setting") {
  Context context(with_budget("256k"));
  const auto one_key = pairs(context, 200'000, 1, 2);
  const auto append = [](Numbers& all, Number value) { all.push_back(value); };
  const auto extend = [](Numbers& all, const Numbers& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  check_fails(ErrorKind::job_failed, {"one key", "spark.driver.memory"},
              [&] { one_key.group_by_key().count(); });
  check_fails(ErrorKind::job_failed, {"one key", "spark.driver.memory"},
              [&] { one_key.aggregate_by_key(Numbers(), append, extend).count(); });
  check_fails(ErrorKind::job_failed, {"glom", "spark.driver.memory"},
              [&] { one_key.values().glom().count(); });
  CHECK(one_key.count() == 200'000);
  CHECK(eventually([&] { return usage(context) == StorageUsage{}; }));
}

}  // namespace
}  // namespace iskra::test
