#pragma once

#include <iskra/shuffle/key_batch.hpp>

#include <bit>
#include <cstdint>

// A key's hash picks its partition with the high half and its piece with the low half. Each further split
// of a piece mixes it again, and a table has a hash of its own, so keys that share a piece still spread out.
namespace iskra::detail {

inline std::uint64_t fold_product(std::uint64_t left, std::uint64_t right) noexcept {
  // The low half is a product of its own, since g++ takes both halves of one through the stack.
  return left * right ^ static_cast<std::uint64_t>(static_cast<__uint128_t>(left) * right >> 64);
}

inline std::uint64_t hash_key(PackedKey key) noexcept {
  return fold_product(fold_product(key.low ^ 0x243f6a8885a308d3, 0x9e3779b97f4a7c15) ^ key.high,
                      0xd6e8feb86659fd93);
}

inline std::uint64_t hash_key(std::uint64_t word) noexcept { return hash_key(PackedKey{word, 0}); }

/// Only its high bits are good.
inline std::uint64_t table_hash(std::uint64_t word) noexcept {
  const std::uint64_t mixed = (word ^ word >> 32) * 0xbf58476d1ce4e5b9;
  return (mixed ^ mixed >> 32) * 0x94d049bb133111eb;
}

inline std::uint64_t table_hash(PackedKey key) noexcept {
  return table_hash(std::rotr(key.low * 0x9e3779b97f4a7c15, 29) + key.high);
}

/// Maps 32 hash bits evenly to [0, bound).
inline std::uint32_t scale(std::uint32_t bits, std::uint32_t bound) noexcept {
  return static_cast<std::uint32_t>(std::uint64_t{bits} * bound >> 32);
}

}  // namespace iskra::detail
