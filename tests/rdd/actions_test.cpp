#include <cmath>
#include <limits>
#include <numeric>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

void for_each_trial(const std::function<void(Context&, const Numbers&, const Rdd<Number>&)>& check) {
  Context context(master("local[2]"));
  std::uint64_t seed = 0;
  for (const std::size_t size : {1U, 2U, 9U, 40U, 700U, 5000U}) {
    CAPTURE(size);
    Random random(++seed);
    Numbers numbers(size);
    for (Number& number : numbers) number = static_cast<Number>(random.below(2001)) - 1000;
    check(context, numbers, context.parallelize(numbers, 1 + static_cast<int>(random.below(20))));
  }
}

Numbers first_of(Numbers numbers, Number count) {
  numbers.resize(std::min(numbers.size(), static_cast<std::size_t>(count)));
  return numbers;
}

TEST_CASE("actions that give records agree with the model") {
  for_each_trial([](Context&, const Numbers& numbers, const Rdd<Number>& rdd) {
    CHECK(rdd.collect() == numbers);
    CHECK(rdd.count() == std::ssize(numbers));
    CHECK(rdd.first() == numbers.front());
    CHECK_FALSE(rdd.is_empty());
    CHECK(rdd.min() == std::ranges::min(numbers));
    CHECK(rdd.max() == std::ranges::max(numbers));

    const auto is_nearer_zero = [](Number x, Number y) { return std::abs(x) < std::abs(y); };
    Numbers by_size = numbers;
    std::ranges::stable_sort(by_size, is_nearer_zero);
    Numbers descending = numbers;
    std::ranges::sort(descending, std::greater{});
    for (const Number count :
         {Number{0}, Number{1}, Number{8}, Number{600}, std::numeric_limits<Number>::max()}) {
      CHECK(rdd.take(count) == first_of(numbers, count));
      CHECK(rdd.take_async(count).get() == first_of(numbers, count));
      CHECK(rdd.top(count) == first_of(descending, count));
      CHECK(rdd.take_ordered(count, is_nearer_zero) == first_of(by_size, count));
    }

    Numbers iterated;
    for (const Number number : rdd.to_local_iterator()) iterated.push_back(number);
    CHECK(iterated == numbers);
  });
}

TEST_CASE("actions that merge agree with the model, and keep the order of partitions") {
  for_each_trial([](Context&, const Numbers& numbers, const Rdd<Number>& rdd) {
    std::string text;
    for (const Number number : numbers) text += std::to_string(number);
    const auto texts = rdd.map([](Number number) { return std::to_string(number); });
    const auto append = [](std::string& all, Number number) { all += std::to_string(number); };
    CHECK(texts.reduce(std::plus{}) == text);
    CHECK(texts.fold("", std::plus{}) == text);
    CHECK(rdd.aggregate(std::string(), append, std::plus{}) == text);
    for (const int depth : {1, 2, 3, 40}) {
      CHECK(texts.tree_reduce(std::plus{}, depth) == text);
      CHECK(rdd.tree_aggregate(std::string(), append, std::plus{}, depth) == text);
    }

    const Number sum = std::accumulate(numbers.begin(), numbers.end(), Number{0});
    CHECK(rdd.sum() == sum);
    CHECK(rdd.fold(1, std::plus{}) == sum + rdd.num_partitions() + 1);

    const double mean = static_cast<double>(sum) / static_cast<double>(numbers.size());
    double squares = 0;
    for (const Number number : numbers) squares += std::pow(static_cast<double>(number) - mean, 2);
    const Stats stats = rdd.stats();
    CHECK(stats.count == std::ssize(numbers));
    CHECK(rdd.mean() == doctest::Approx(mean));
    CHECK(stats.variance() == doctest::Approx(squares / static_cast<double>(numbers.size())));
    CHECK(stats.min == static_cast<double>(std::ranges::min(numbers)));
    CHECK(stats.max == static_cast<double>(std::ranges::max(numbers)));
  });
}

TEST_CASE("for_each and for_each_partition see every record once") {
  for_each_trial([](Context& context, const Numbers& numbers, const Rdd<Number>& rdd) {
    const auto seen = context.accumulator<Collection<Number>>();
    rdd.for_each([seen](Number number) { seen.add(number); });
    CHECK(sorted(seen.value()) == sorted(numbers));

    const auto total = context.accumulator<Number>();
    rdd.for_each_partition(
        [total](Records<Number>& records, const Numbers& weights) {
          total.add(weights[0]);
          for (const Number number : records) total.add(weights[1] * number);
        },
        Numbers{1, 100});
    CHECK(total.value() == rdd.num_partitions() + 100 * rdd.sum());
  });
}

TEST_CASE("a sum that overflows is an error, in a task and between tasks") {
  Context context(master("local[2]"));
  const Numbers large(2, std::numeric_limits<Number>::max());
  check_fails(ErrorKind::job_failed, {"64 bits"}, [&] { context.parallelize(large, 1).sum(); });
  check_fails(ErrorKind::limit, {"64 bits"}, [&] { context.parallelize(large, 2).sum(); });
  CHECK(context.parallelize({2'000'000'000, 2'000'000'000}, 1).sum() == 4'000'000'000);
}

TEST_CASE("statistics stay accurate around a large mean") {
  Context context(master("local[2]"));
  const Stats stats = context.parallelize({1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16}, 3).stats();
  CHECK(stats.sample_variance() == doctest::Approx(30));
  CHECK(stats.sum() == doctest::Approx(4e9 + 40));
}

TEST_CASE("statistics of many numbers agree with adding them one by one, also at the ends of the range") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Context context(master("local[2]"));
  Random random(3);
  for (const double odd_one : {1e9, -5.0, 1e150, infinity, std::numeric_limits<double>::quiet_NaN()}) {
    std::vector<double> numbers(1500 + random.below(100));
    for (double& number : numbers) number = 1e9 + random.uniform();
    numbers[random.below(numbers.size())] = odd_one;
    Stats expected;
    for (const double number : numbers) expected.add(number);
    const Stats found = context.parallelize(numbers, 2).stats();
    CHECK(found.count == expected.count);
    CHECK(to_text(std::pair{found.min, found.max}) == to_text(std::pair{expected.min, expected.max}));
    if (std::isfinite(odd_one)) {
      CHECK(found.mean == doctest::Approx(expected.mean).epsilon(1e-12));
      CHECK(found.variance() == doctest::Approx(expected.variance()));
    } else {
      CHECK(!std::isfinite(found.mean));
    }
  }
  CHECK(context.parallelize(std::vector(1000, 1.7e308), 1).mean() == 1.7e308);
}

TEST_CASE("of many equal records, take_ordered keeps the first in their order") {
  Context context(master("local[2]"));
  const auto by_key = [](const Pair& left, const Pair& right) { return left.first < right.first; };
  const auto records = pairs(context, 5000, 37, 3);
  auto expected = records.collect();
  std::stable_sort(expected.begin(), expected.end(), by_key);
  for (const int count : {1, 40, 300, 5000}) {
    CHECK((records.take_ordered(count, by_key) == std::vector(expected.begin(), expected.begin() + count)));
  }
}

TEST_CASE("take and to_local_iterator compute no more partitions than they need") {
  Recorded app;
  const auto endless = app.context.range(0, std::numeric_limits<Number>::max(), 1, 100);
  CHECK(endless.take(3) == Numbers{0, 1, 2});
  CHECK(app.activity().tasks.size() == 1);

  CHECK(app.context.range(0, 100, 1, 100).filter([](Number i) { return i >= 10; }).first() == 10);
  CHECK(app.activity().tasks.size() == 1 + 4 + 20);

  auto records = app.context.range(0, 100, 1, 10).to_local_iterator();
  for (const Number number : records) {
    if (number == 15) break;
  }
  CHECK(app.activity().tasks.size() == 2);
  Numbers rest;
  for (const Number number : records) rest.push_back(number);
  CHECK(rest == from_to(15, 100));
  CHECK((records.begin() == records.end()));
}

TEST_CASE("every operation takes an RDD without partitions, or without records") {
  Context context(master("local[2]"));
  for (const Rdd<Number>& none : {context.empty_rdd<Number>(), context.range(0, 0, 1, 3)}) {
    CAPTURE(none.num_partitions());
    CHECK(none.is_empty());
    CHECK(none.take(2).empty());
    CHECK(none.top(2).empty());
    CHECK(none.take_sample(2, Replacement::with).empty());
    CHECK(none.sum() == 0);
    CHECK(none.fold(0, std::plus{}) == 0);
    CHECK(none.tree_aggregate(Number{0}, std::plus{}, std::plus{}, 3) == 0);
    CHECK(std::isnan(none.mean()));
    CHECK(none.count_by_value().empty());
    CHECK((none.to_local_iterator().begin() == std::default_sentinel));
    check_fails(ErrorKind::invalid_argument, {"first", "not empty"}, [&] { none.first(); });
    check_fails(ErrorKind::invalid_argument, {"max", "not empty"}, [&] { none.max(); });
    check_fails(ErrorKind::invalid_argument, {"reduce", "not empty"}, [&] { none.reduce(std::plus{}); });

    const auto some = context.range(3);
    for (const Rdd<Number>& made :
         {none + none, none.coalesce(2), none.repartition(2), none.distinct(), none.sample(0.5), none.cache(),
          none.sample(2, Replacement::with), none.distinct().random_split({1, 1})[0],
          none.random_split({1})[0], none.intersection(some), none.subtract(some),
          none.cartesian(some).keys(), some.cartesian(none).keys(), none.zip_with_index().keys(),
          none.zip_with_unique_id().keys()}) {
      CHECK_MESSAGE(made.collect().empty(), made.name());
    }
    CHECK(none.glom().count() == none.num_partitions());
    CHECK(sorted(some.subtract(none).collect()) == from_to(0, 3));

    const Rdd<Pair> no_pairs = none.zip(none);
    CHECK(no_pairs.sort_by_key().count() == 0);
    CHECK(no_pairs.group_by_key().count() == 0);
    CHECK(no_pairs.full_outer_join(no_pairs).count() == 0);
    CHECK(no_pairs.full_outer_join(some.zip(some)).count() == 3);
    CHECK(no_pairs.sort_by_key().lookup(1).empty());
  }
}

TEST_CASE("negative counts and depths are refused") {
  Context context(master("local[2]"));
  const auto rdd = context.range(10);
  check_fails(ErrorKind::invalid_argument, {"take", "-1"}, [&] { rdd.take(-1); });
  check_fails(ErrorKind::invalid_argument, {"top", "-1"}, [&] { rdd.top(-1); });
  check_fails(ErrorKind::invalid_argument, {"take_sample", "-1"}, [&] { rdd.take_sample(-1); });
  check_fails(ErrorKind::invalid_argument, {"depth"},
              [&] { rdd.tree_aggregate(Number{0}, std::plus{}, std::plus{}, 0); });
}

struct Event {
  bool operator<(const Event& other) const { return day < other.day; }

  int day = 0;
  int id = 0;
};

TEST_CASE("count_by_value loses no count where operator< ties distinct records") {
  Context context(master("local[2]"));
  const auto counts =
      context.parallelize(std::vector<Event>{{1, 1}, {1, 2}, {1, 2}, {2, 3}}, 2).count_by_value();
  CHECK(counts.at({1, 0}) == 3);
  CHECK(counts.at({2, 0}) == 1);
}

}  // namespace
}  // namespace iskra::test
