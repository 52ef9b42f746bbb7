#pragma once

#include <iskra/shuffle/key_batch.hpp>

#include <cstdint>

// A key's hash picks its partition with the high half and its piece with the low half. A table and each
// further split of a piece mix it again, so that keys that share a piece still spread out.
namespace iskra::detail {

inline std::uint64_t fold_product(std::uint64_t left, std::uint64_t right) noexcept {
  const __uint128_t product = static_cast<__uint128_t>(left) * right;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

inline std::uint64_t hash_key(PackedKey key) noexcept {
  return fold_product(fold_product(key.low ^ 0x243f6a8885a308d3, 0x9e3779b97f4a7c15) ^ key.high,
                      0xd6e8feb86659fd93);
}

inline std::uint64_t hash_key(std::uint64_t word) noexcept { return hash_key(PackedKey{word, 0}); }

/// Maps 32 hash bits evenly to [0, bound).
inline std::uint32_t scale(std::uint32_t bits, std::uint32_t bound) noexcept {
  return static_cast<std::uint32_t>(std::uint64_t{bits} * bound >> 32);
}

}  // namespace iskra::detail
