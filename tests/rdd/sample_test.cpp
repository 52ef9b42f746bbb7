#include <cmath>
#include <set>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

/// Within five standard deviations of a count whose variance is at most its mean. All seeds are fixed.
bool is_about(std::size_t count, double mean) {
  return std::abs(static_cast<double>(count) - mean) <= 5 * std::sqrt(mean);
}

/// Each partition has `i % distinct` for `i` below 2000, in another order in every task.
struct Reordered {
  Numbers compute(const Partition& partition) const {
    Numbers numbers = from_to(0, 2000);
    for (Number& number : numbers) number %= distinct;
    Random(static_cast<std::uint64_t>(partition.task().task_id())).shuffle(numbers.begin(), numbers.end());
    return numbers;
  }

  Number distinct = 1;
};

Rdd<Number> reordered(Context& context, Number distinct) {
  return context.make_rdd(Reordered{distinct}, {.partitions = 3, .determinism = Determinism::unordered});
}

TEST_CASE("a sample has about its fraction of the records, and repeats with its seed") {
  Context context(master("local[2]").set("spark.iskra.seed", "1"));
  const auto rdd = context.range(0, 10'000, 1, 4);
  const Numbers sample = rdd.sample(0.2, Replacement::without, 7).collect();
  CHECK(is_about(sample.size(), 2000));
  CHECK(std::ranges::includes(from_to(0, 10'000), sample));
  CHECK(sample == rdd.sample(0.2, Replacement::without, 7).collect());
  CHECK(sample != rdd.sample(0.2, Replacement::without, 8).collect());
  CHECK(rdd.sample(0).count() == 0);
  CHECK(rdd.sample(1).count() == 10'000);

  const auto unseeded = rdd.sample(0.5);
  CHECK(unseeded.collect() == unseeded.collect());
  CHECK(unseeded.collect() != rdd.sample(0.5).collect());

  const Numbers repeated = rdd.sample(2, Replacement::with, 7).collect();
  CHECK(is_about(repeated.size(), 20'000));
  CHECK(is_about(10'000 - std::set(repeated.begin(), repeated.end()).size(), 10'000 * std::exp(-2)));
}

TEST_CASE("take_sample gives exactly as many records as it can, evenly") {
  Context context(master("local[2]"));
  const auto rdd = context.range(0, 100, 1, 1) + context.range(0, 0, 1, 1) + context.range(100, 4000, 1, 2);
  const Numbers sample = rdd.take_sample(2000, Replacement::without, 1);
  CHECK(std::set(sample.begin(), sample.end()).size() == 2000);
  CHECK(is_about(static_cast<std::size_t>(std::ranges::count_if(sample, [](Number i) { return i < 100; })),
                 50));
  CHECK_FALSE(std::ranges::is_sorted(sample));
  CHECK(sample == rdd.take_sample(2000, Replacement::without, 1));
  CHECK(sorted(rdd.take_sample(5000)) == from_to(0, 4000));
  CHECK(rdd.take_sample(5000, Replacement::with).size() == 5000);
}

TEST_CASE("random_split of a repeatable RDD shares out its records in order, without a shuffle") {
  Recorded app;
  Numbers all;
  const std::vector<double> weights{1, 0, 3};
  const auto parts = app.context.range(0, 8000, 1, 3).random_split(weights, 1);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Numbers part = parts[i].collect();
    CHECK(is_about(part.size(), 2000 * weights[i]));
    CHECK(std::ranges::is_sorted(part));
    all.insert(all.end(), part.begin(), part.end());
  }
  CHECK(sorted(all) == from_to(0, 8000));
  CHECK(app.activity().map_stages.empty());
}

TEST_CASE("random_split is disjoint and complete when its input's order varies") {
  Context context(master("local[2]").set("spark.driver.memory", "96k"));
  for (const Number distinct : {1, 10, 2000}) {
    CAPTURE(distinct);
    const auto rdd = reordered(context, distinct);
    REQUIRE((rdd.collect() != rdd.collect()) == (distinct > 1));
    // Each part comes from a call of its own, so that it computes the input anew, as it would after a loss.
    Numbers all = rdd.random_split({1, 3}, 5)[0].collect();
    CHECK(is_about(all.size(), 1500));
    const Numbers rest = rdd.random_split({1, 3}, 5)[1].collect();
    all.insert(all.end(), rest.begin(), rest.end());
    CHECK(sorted(all) == sorted(rdd.collect()));
  }
}

TEST_CASE("the parts of random_split keep their input's partitioner") {
  Context context(master("local[2]"));
  const auto placed = pairs(context, 500, 50, 2).partition_by(4);
  const auto parts = placed.random_split({1, 1});
  CHECK((parts[0].partitioner() == placed.partitioner()));
  CHECK(sorted((parts[0] + parts[1]).lookup(7)) == sorted(placed.lookup(7)));
}

TEST_CASE("fractions and weights that cannot be are refused") {
  Context context(master("local[2]"));
  const auto rdd = context.range(10);
  for (const double fraction : {-0.1, 1.1, std::nan("")}) {
    check_fails(ErrorKind::invalid_argument, {"fraction"}, [&] { rdd.sample(fraction); });
  }
  for (const auto& weights : std::vector<std::vector<double>>{{}, {0, 0}, {2, -1}, {1, std::nan("")}}) {
    check_fails(ErrorKind::invalid_argument, {"weights"}, [&] { rdd.random_split(weights); });
  }
}

}  // namespace
}  // namespace iskra::test
