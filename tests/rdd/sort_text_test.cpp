#include <doctest/doctest.h>
#include <iskra/base/random.hpp>
#include <iskra/rdd/range_partitioner.hpp>
#include <iskra/shuffle/sort_text.hpp>
#include <iskra/shuffle/sorter.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace iskra::test {
namespace {

struct Mixed {
  std::optional<std::int16_t> level;
  std::vector<std::string> path;
  bool flag;
  float weight;
};

struct Backwards {
  bool operator<(const Backwards& other) const { return number > other.number; }

  int number;
};

static_assert(detail::sorts_as_text<Mixed> && !detail::sorts_as_text<std::pair<int, Backwards>>);

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(choices.size())];
}

std::string awkward_text(Random& random) {
  std::string text = random.chance(0.9) ? "a long start that most share" : "";
  for (auto left = random.below(4); left > 0; --left)
    text += one_of<char>(random, {'\0', '\1', '\2', 'b', '\xff'});
  return text;
}

/// On either side of a power of two, so that every length and both ends of the range come up.
std::uint64_t awkward_bits(Random& random) {
  const std::uint64_t bits =
      (std::uint64_t{1} << one_of(random, {0, 7, 8, 16, 55, 56, 63})) - random.below(2);
  return random.chance(0.5) ? bits : ~bits;
}

template <class Make>
void check_order_of(const Make& make) {
  using K = decltype(make(std::declval<Random&>()));
  Random random(7);
  for (const Order order : {Order::ascending, Order::descending}) {
    std::vector<std::pair<K, int>> records;
    while (records.size() < detail::batch_records)
      records.emplace_back(make(random), static_cast<int>(records.size()));
    auto expected = records;
    const auto precedes = [order](const auto& left, const auto& right) {
      return detail::precedes(left.first, right.first, order);
    };
    std::stable_sort(expected.begin(), expected.end(), precedes);

    detail::SortBuffer<K, int> buffer(order);
    std::vector<std::pair<detail::KeyView<K>, int>> given(records.begin(), records.end());
    buffer.add(given);
    buffer.sort();
    std::vector<std::pair<K, int>> found;
    for (auto batch = buffer.next(); !batch.empty(); batch = buffer.next())
      found.insert(found.end(), batch.begin(), batch.end());
    CHECK((encode(found).view() == encode(expected).view()));

    // The bounds come from the middle, so that some keys lack the start that they share.
    detail::RangeRouter<K> router;
    router.state.order = order;
    for (std::size_t at = 150; at < 350; at += 9) router.state.keys.push_back({expected[at].first});
    router.state.seal();
    detail::PerRecord<std::uint32_t> ranges{};
    router.route({&records[0].first, sizeof records[0], records.size()}, ranges.data());
    for (std::size_t i = 0; i < records.size(); ++i) {
      const auto is_below = [&](const auto& bound) {
        return detail::precedes(bound.value, records[i].first, order);
      };
      REQUIRE(ranges[i] == std::ranges::count_if(router.state.keys, is_below));
    }
  }
}

TEST_CASE("keys are sorted and cut into ranges as iskra::Less orders them") {
  check_order_of(awkward_text);
  check_order_of([](Random& random) { return std::string(random.below(3000), 'a'); });
  check_order_of([](Random& random) {
    return std::string(one_of<std::size_t>(random, {2303, 2304, 2305, 2600}), 'a') + awkward_text(random);
  });
  check_order_of([](Random& random) { return static_cast<std::int8_t>(random()); });
  check_order_of([](Random& random) {
    return std::tuple{static_cast<std::int64_t>(awkward_bits(random)), awkward_bits(random)};
  });
  check_order_of([](Random& random) {
    return std::pair{awkward_text(random),
                     std::array{static_cast<char>(awkward_bits(random)), static_cast<char>(random())}};
  });
  check_order_of([](Random& random) {
    using Limits = std::numeric_limits<float>;
    Mixed key{
        one_of<std::optional<std::int16_t>>(random, {std::nullopt, std::int16_t{-1}, std::int16_t{0}}),
        {},
        random.chance(0.5),
        one_of(random, {0.0F, -0.0F, -1.5F, Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN()})};
    while (random.chance(0.5)) key.path.push_back(awkward_text(random));
    return key;
  });
  check_order_of([](Random& random) {
    return std::pair{static_cast<int>(random.below(3)), Backwards{static_cast<int>(random.below(50))}};
  });
}

}  // namespace
}  // namespace iskra::test
