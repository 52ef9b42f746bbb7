#pragma once

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cstddef>
#include <string_view>

namespace iskra::detail {

/// A row that is being written. Unlike a std::string's, its appends are inlined, and a row has many.
class RowText {
 public:
  std::size_t size() const noexcept { return bytes_.size(); }
  std::string_view view() const noexcept { return {bytes_.data(), bytes_.size()}; }
  void clear() noexcept { bytes_.clear(); }

  RowText& operator+=(char byte) {
    *extend(1) = byte;
    return *this;
  }

  RowText& operator+=(std::string_view text) {
    text.copy(extend(text.size()), text.size());
    return *this;
  }

  /// In the shortest form that reads back the same.
  template <class Number>
  void append_number(Number number) {
    constexpr std::size_t longest = 32;
    const char* const end = fmt::format_to(extend(longest), FMT_COMPILE("{}"), number);
    bytes_.resize(static_cast<std::size_t>(end - bytes_.data()));
  }

 private:
  [[gnu::always_inline]] char* extend(std::size_t count) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + count);
    return bytes_.data() + start;
  }

  fmt::memory_buffer bytes_;
};

}  // namespace iskra::detail
