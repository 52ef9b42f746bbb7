#include <cstring>

#include "keyed_operations.hpp"

namespace iskra::test {
namespace {

/// It has no operators, so it is compared field by field.
struct Padded {
  std::int8_t high;
  std::int64_t middle;
  std::uint16_t low;
};
static_assert(sizeof(Padded) > 11);

struct PaddedKeys {
  using Key = Padded;
  using Value = std::string;

  static Padded make(Number rank, Number variation) {
    Padded key;
    std::memset(&key, static_cast<int>(variation), sizeof key);
    key.high = static_cast<std::int8_t>(rank / 1000 - 3);
    key.middle = (rank / 10 % 100 - 50) * step;
    key.low = static_cast<std::uint16_t>(rank % 10 * 7000);
    return key;
  }

  static Number rank(const Padded& key) {
    return (key.high + 3) * 1000 + (key.middle / step + 50) * 10 + key.low / 7000;
  }

  static constexpr Number step = 100'000'000'000'000'003;
};

using StructKeyOperations = KeyedOperations<PaddedKeys>;

TEST_CASE("operations on padded struct keys agree with the model") {
  check_in_memory(StructKeyOperations::run);
}
TEST_CASE("operations on padded struct keys agree with the model when they spill") {
  check_spilling(StructKeyOperations::run);
}

}  // namespace
}  // namespace iskra::test
