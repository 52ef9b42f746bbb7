#include <tuple>
#include <variant>

#include "keyed_operations.hpp"

namespace iskra::test {
namespace {

using Nested = std::tuple<std::vector<std::string>, std::optional<int>, std::variant<short, std::string>>;

/// Many of these would be equal if their parts were simply run together.
Nested draw_nested(Random& random) {
  const auto text = [&random] { return std::string(random.below(4), random.chance(0.5) ? 'a' : '\0'); };
  const auto small = [&random] { return static_cast<short>(static_cast<int>(random.below(5)) - 2); };
  Nested key;
  for (auto left = random.below(4); left > 0; --left) std::get<0>(key).push_back(text());
  if (random.chance(0.7)) std::get<1>(key) = small();
  if (random.chance(0.5)) {
    std::get<2>(key) = text();
  } else {
    std::get<2>(key) = small();
  }
  return key;
}

using NestedKeyOperations = KeyedOperations<DrawnKeys<Nested, Number, draw_nested>>;

TEST_CASE("operations on nested keys agree with the model") { check_in_memory(NestedKeyOperations::run); }
TEST_CASE("operations on nested keys agree with the model when they spill") {
  check_spilling(NestedKeyOperations::run);
}

}  // namespace
}  // namespace iskra::test
