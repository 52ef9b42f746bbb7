#pragma once

#include <iskra/base/random.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>

namespace simulate {

/// Compilers evaluate a call's arguments in different orders, so no call may have two that throw dice.
class Dice : public iskra::Random {
 public:
  using Random::Random;

  int between(int least, int most) {
    return least + static_cast<int>(below(static_cast<std::uint64_t>(most - least) + 1));
  }

  /// In [1, most], with each power of two as likely as the next.
  int magnitude(int most) {
    const int low = 1 << below(std::bit_width(static_cast<std::uint64_t>(std::max(most, 1))));
    return between(low, std::clamp(most, low, 2 * low - 1));
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
};

}  // namespace simulate
