#pragma once

#include <iskra/base/time.hpp>

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

namespace iskra {

namespace detail {

void append_part(std::string& text, double number);
void append_part(std::string& text, Duration duration);
inline void append_part(std::string& text, std::string_view part) { text += part; }

template <class Integer>
requires std::is_integral_v<Integer>
void append_part(std::string& text, Integer number) {
  if constexpr (std::is_same_v<Integer, char>) {
    text += number;
  } else {
    text += std::to_string(number);
  }
}

}  // namespace detail

/// Joins strings, numbers and durations: `concat("task ", 3, " took ", 1500ms)` is "task 3 took 1.5 s".
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append_part(text, parts), ...);
  return text;
}

/// `text` with its control characters written as escapes, so that it stays on one line.
std::string one_line(std::string_view text);

/// The message of any exception, whatever its type.
std::string error_text(const std::exception_ptr& error);

}  // namespace iskra
