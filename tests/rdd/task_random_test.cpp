#include <set>

#include "fixtures.hpp"

namespace iskra::test {
namespace {

Number draw(Number /*record*/) { return static_cast<Number>(TaskContext::current().random()() >> 1); }

Rdd<Number> draws(Context& context) { return context.range(0, 2000, 1, 2).map(fn<draw>); }

TEST_CASE("an RDD of random records is the same in every job") {
  Context context(master("local[2]"));
  const auto drawn = draws(context);
  const Numbers first = drawn.collect();
  CHECK(std::set(first.begin(), first.end()).size() == first.size());
  CHECK(drawn.coalesce(1).collect() == first);
  CHECK(sorted(drawn.repartition(3).collect()) == sorted(first));
  CHECK(drawn.filter([](Number i) { return draw(i) >= 0; }).collect() == first);
  CHECK(draws(context).collect() != first);
}

TEST_CASE("zip_with_index leaves no gaps after a random filter") {
  Context context(master("local[2]"));
  const auto kept = context.range(0, 8000, 1, 8).filter([](Number i) { return draw(i) % 2 == 0; });
  const Numbers indices = kept.zip_with_index().values().collect();
  CHECK(indices == from_to(0, std::ssize(indices)));
}

TEST_CASE("zip_with_index fails if a partition is not what it counted") {
  Context context(master("local[2]"));
  for (const bool grows : {true, false}) {
    const auto unsteady = [grows](Number i) {
      return i > 0 || (TaskContext::current().stage_id() % 2 == 1) == grows;
    };
    const auto indexed = context.range(0, 100, 1, 2).filter(unsteady).zip_with_index();
    CHECK_THROWS_WITH(indexed.collect(), doctest::Contains("than when zip_with_index counted them"));
  }
}

TEST_CASE("a task draws the same whether it computes a cached parent or finds it") {
  Context context(master("local[2]"));
  const auto child = draws(context).cache().map(fn<draw>);
  const Numbers first = child.collect();
  CHECK(child.collect() == first);
}

}  // namespace
}  // namespace iskra::test
