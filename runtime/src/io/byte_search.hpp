#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Searches that test 16 bytes at a time. A `Test` is a generic lambda that takes one unsigned byte or a
// vector of them, so it joins its comparisons with | and not with ||.
namespace iskra::detail {

using ByteVector = unsigned char __attribute__((vector_size(16)));

inline constexpr std::size_t search_block_bytes = 64;

/// A bit for each byte of a ByteVector that passes the test.
template <class Test>
std::uint64_t vector_matches(const char* bytes, Test test) {
  ByteVector vector;
  std::memcpy(&vector, bytes, sizeof vector);
  const auto found = test(vector);
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(found)));
#else
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < sizeof vector; ++at) bits |= std::uint64_t{found[at] != 0} << at;
  return bits;
#endif
}

/// A bit for each of the first `size` bytes, 64 at most, that passes the test. It always reads 64.
template <class Test>
std::uint64_t block_matches(const char* block, std::size_t size, Test test) {
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < search_block_bytes; at += sizeof(ByteVector))
    bits |= vector_matches(block + at, test) << at;
  return size < search_block_bytes ? bits & ((std::uint64_t{1} << size) - 1) : bits;
}

/// How many bytes precede the first that passes the test; all, if none does. It reads only `text`.
template <class Test>
std::size_t bytes_before(std::string_view text, Test test) {
  if (text.size() < sizeof(ByteVector)) {
    std::size_t at = 0;
    while (at < text.size() && test(static_cast<unsigned char>(text[at])) == 0) ++at;
    return at;
  }
  // The last vector overlaps the one before it.
  const std::size_t last = text.size() - sizeof(ByteVector);
  for (std::size_t at = 0;; at = std::min(at + sizeof(ByteVector), last)) {
    if (const auto bits = vector_matches(&text[at], test))
      return at + static_cast<std::size_t>(std::countr_zero(bits));
    if (at == last) return text.size();
  }
}

}  // namespace iskra::detail
