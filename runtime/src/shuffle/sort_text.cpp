#include <iskra/shuffle/sort_text.hpp>

#include <algorithm>

namespace iskra::detail {

// A 0 ends it. So that none occurs within, a 0 or a 1 becomes a 1 and itself plus 1.
void SortTexts::put_inner_text(std::string_view text) {
  const auto is_escaped = [](char byte) { return static_cast<unsigned char>(byte) <= 1; };
  const auto escapes = static_cast<std::size_t>(std::ranges::count_if(text, is_escaped));
  char* out = extend(text.size() + escapes + 1);
  if (escapes == 0) {
    out = copy_bytes(out, text.data(), text.size());
  } else {
    for (const char byte : text) {
      if (is_escaped(byte)) *out++ = 1;
      *out++ = is_escaped(byte) ? static_cast<char>(byte + 1) : byte;
    }
  }
  *out = 0;
}

std::string_view shared_start(std::string_view one, std::string_view other) noexcept {
  if (other.starts_with(one)) return one;
  return {one.begin(), std::ranges::mismatch(one, other).in1};
}

}  // namespace iskra::detail
