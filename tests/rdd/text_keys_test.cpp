#include "keyed_operations.hpp"

namespace iskra::test {
namespace {

/// Lengths lie around those at which a key is stored or compared differently, and beginnings are shared.
std::string draw_text(Random& random) {
  constexpr std::array<std::size_t, 10> shared{0, 0, 5, 6, 7, 13, 14, 15, 40, 300};
  constexpr std::string_view alphabet{"\0\1ab\x7f\x80\xff", 7};
  std::string text(shared[random.below(shared.size())], random.chance(0.3) ? '\0' : 'p');
  for (auto left = random.below(5); left > 0; --left) text += alphabet[random.below(alphabet.size())];
  return text;
}

using TextKeyOperations = KeyedOperations<DrawnKeys<std::string, Number, draw_text>>;

TEST_CASE("operations on text keys agree with the model") { check_in_memory(TextKeyOperations::run); }
TEST_CASE("operations on text keys agree with the model when they spill") {
  check_spilling(TextKeyOperations::run);
}

}  // namespace
}  // namespace iskra::test
