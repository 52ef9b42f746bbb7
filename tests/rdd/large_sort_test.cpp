#include "rdd/fixtures.hpp"

#include <compare>
#include <cstdlib>

namespace iskra::test {
namespace {

enum class Comparing : std::uint8_t { by_fields, second_first, ignoring_second, by_magnitude };

/// One type with several orders, of which only the first goes field by field.
struct TwoFields {
  bool operator==(const TwoFields&) const = default;
  bool operator<(const TwoFields& other) const { return rank() < other.rank(); }

  Pair rank() const {
    switch (static_cast<Comparing>(comparing)) {
      case Comparing::by_fields:
        return {first, second};
      case Comparing::second_first:
        return {second, first};
      case Comparing::ignoring_second:
        return {first, 0};
      case Comparing::by_magnitude:
        break;
    }
    return {std::abs(first), second};
  }

  int first;
  int second;
  int comparing;
};

template <class K>
void check_stable_sort(Context& context, std::vector<std::pair<K, Number>> records, int partitions,
                       Order order) {
  const auto result = context.parallelize(records, 3).sort_by_key(order, partitions).collect();
  std::ranges::stable_sort(records, [order](const auto& left, const auto& right) {
    return order == Order::ascending ? left.first < right.first : right.first < left.first;
  });
  CHECK((result == records));
}

TEST_CASE("a struct sorts by its own operator<, and stably, whether or not that goes field by field") {
  Context context(master("local[2]"));
  Random random(1);
  for (int comparing = 0; comparing <= static_cast<int>(Comparing::by_magnitude); ++comparing) {
    CAPTURE(comparing);
    std::vector<std::pair<TwoFields, Number>> records;
    // Few are negative, so that by magnitude the fields' order is nearly right.
    const auto draw = [&] { return static_cast<int>(random.below(60)) * (random.chance(0.002) ? -1 : 1); };
    for (Number row = 0; row < 5000; ++row) records.push_back({{draw(), draw(), comparing}, row});
    check_stable_sort(context, records, 4, Order::ascending);
    check_stable_sort(context, records, 1, Order::descending);
  }
}

TEST_CASE("a partition far larger than the cache sorts stably, also if it is in order or mostly one key") {
  constexpr Number rows = 300'000;
  Context context(master("local[2]"));
  Random random(2);
  const auto check = [&](Order order, const auto& key_of) {
    std::vector<Pair> records;
    for (Number row = 0; row < rows; ++row) records.emplace_back(key_of(row), row);
    check_stable_sort(context, std::move(records), 1, order);
  };
  check(Order::descending, [&](Number) { return static_cast<Number>(random.below(50'000)); });
  check(Order::ascending,
        [&](Number) { return random.chance(0.95) ? 7 : static_cast<Number>(random.below(20)); });
  check(Order::ascending, [](Number row) { return row / 3; });
  check(Order::descending, [](Number row) { return row / 3; });
  check(Order::ascending, [](Number row) { return row % (rows - 512); });
}

}  // namespace
}  // namespace iskra::test
