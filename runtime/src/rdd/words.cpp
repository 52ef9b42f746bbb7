#include <iskra/rdd/words.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace iskra::detail {

constexpr std::size_t block_bytes = 64;

std::uint64_t scan_portably(const char* text, std::size_t size) noexcept {
  using Lanes [[gnu::vector_size(16)]] = unsigned char;
  const auto scan_lanes = [](const char* start) {
    Lanes bytes;
    std::memcpy(&bytes, start, sizeof bytes);
    const auto is_word = (bytes != ' ') & (bytes - '\t' > '\r' - '\t');
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(is_word);
    const auto gather = [](std::uint64_t half) {
      return (half & 0x8040201008040201) * 0x0101010101010101 >> 56;
    };
    return gather(halves[0]) | gather(halves[1]) << 8;
  };
  size = std::min(size, block_bytes);
  if (size < sizeof(Lanes)) {
    std::array<char, sizeof(Lanes)> padded{};
    padded.fill(' ');
    std::copy_n(text, size, padded.begin());
    return scan_lanes(padded.data());
  }
  std::uint64_t mask = 0;
  for (std::size_t offset = 0; offset < block_bytes; offset += sizeof(Lanes)) {
    const std::size_t start = std::min(offset, size - sizeof(Lanes));
    mask |= scan_lanes(text + start) << start;
  }
  return mask;
}

namespace {

#ifdef __x86_64__
[[gnu::target("avx512bw,bmi2")]] std::uint64_t scan_with_avx512(const char* text, std::size_t size) noexcept {
  const __mmask64 present = _bzhi_u64(~std::uint64_t{0}, static_cast<unsigned>(std::min(size, block_bytes)));
  const __m512i bytes = _mm512_maskz_loadu_epi8(present, text);
  return _mm512_mask_cmpneq_epi8_mask(present, bytes, _mm512_set1_epi8(' ')) &
         _mm512_cmpgt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8('\t')),
                                _mm512_set1_epi8('\r' - '\t'));
}
#endif

}  // namespace

constinit WordScan word_bytes = &scan_portably;

#ifdef __x86_64__
[[maybe_unused]] const bool uses_avx512 = [] {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2")) word_bytes = &scan_with_avx512;
  return word_bytes == &scan_with_avx512;
}();
#endif

}  // namespace iskra::detail
