#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

namespace iskra {

/// A seeded stream (SplitMix64) that is the same with every compiler, unlike <random>'s distributions.
/// It also serves as a standard random bit generator. Not for secrets.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit constexpr Random(std::uint64_t seed = 0) noexcept : state_(seed) {}

  /// Stream number `stream` of `seed`; neighbouring numbers give unrelated streams.
  constexpr Random(std::uint64_t seed, std::uint64_t stream) noexcept
      : state_(Random(Random(seed)() ^ stream)()) {}

  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return ~result_type{0}; }

  constexpr result_type operator()() noexcept {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }

  /// In [0, bound).
  constexpr std::uint64_t below(std::uint64_t bound) noexcept {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>((*this)()) * bound >> 64);
  }

  /// In [0, 1).
  constexpr double uniform() noexcept { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

  constexpr bool chance(double probability) noexcept { return uniform() < probability; }

  template <std::random_access_iterator Iterator>
  constexpr void shuffle(Iterator first, Iterator last) {
    for (auto left = last - first; left > 1; --left) {
      std::iter_swap(first + (left - 1),
                     first + static_cast<std::ptrdiff_t>(below(static_cast<std::uint64_t>(left))));
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace iskra
