#include <bit>
#include <cmath>
#include <limits>

#include "keyed_operations.hpp"

namespace iskra::test {
namespace {

/// In order: minus infinity, the negative number nearest to zero, zero of either sign, positive numbers,
/// infinity, and NaN of any sign and payload.
struct FloatKeys {
  using Key = double;
  using Value = Number;
  using Limits = std::numeric_limits<double>;

  static double make(Number rank, Number variation) {
    const double sign = variation % 2 == 0 ? 1 : -1;
    if (rank == 0) return -Limits::infinity();
    if (rank == 1) return -Limits::denorm_min();
    if (rank == key_count - 2) return Limits::infinity();
    if (rank == key_count - 1)
      return std::copysign(std::bit_cast<double>(0x7ff8000000000000 + variation), sign);
    return rank == 2 ? sign * 0.0 : static_cast<double>(rank - 2) / 7;
  }

  static Number rank(double key) {
    if (std::isnan(key)) return key_count - 1;
    if (std::isinf(key)) return key < 0 ? 0 : key_count - 2;
    return key < 0 ? 1 : std::llround(key * 7) + 2;
  }
};

using FloatKeyOperations = KeyedOperations<FloatKeys>;

TEST_CASE("operations on floating-point keys agree with the model") {
  check_in_memory(FloatKeyOperations::run);
}
TEST_CASE("operations on floating-point keys agree with the model when they spill") {
  check_spilling(FloatKeyOperations::run);
}

}  // namespace
}  // namespace iskra::test
