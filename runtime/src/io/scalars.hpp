#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "io/row_text.hpp"
#include "iskra/base/text.hpp"
#include "iskra/io/layout.hpp"

// Numbers and text behind a RowLayout, for CSV and JSON alike. Integers of any width are copied as
// little-endian bytes.
namespace iskra::detail {

/// With a size that is known when compiling, memcpy is one move and not a call.
inline void copy_integer(void* to, const void* from, std::size_t size) {
  if (size == sizeof(std::uint64_t)) {
    std::memcpy(to, from, sizeof(std::uint64_t));
  } else if (size == sizeof(std::uint32_t)) {
    std::memcpy(to, from, sizeof(std::uint32_t));
  } else {
    std::memcpy(to, from, size);
  }
}

/// False if the value does not fit.
inline bool store_integer(const RowLayout& layout, void* value, bool is_negative, std::uint64_t magnitude) {
  const bool is_signed = layout.kind == RowLayout::Kind::signed_integer;
  const auto largest =
      std::numeric_limits<std::uint64_t>::max() >> (64 - 8 * layout.size + (is_signed ? 1 : 0));
  if (magnitude > (!is_negative ? largest : is_signed ? largest + 1 : 0)) return false;
  const std::uint64_t bits = is_negative ? 0 - magnitude : magnitude;
  copy_integer(value, &bits, layout.size);
  return true;
}

inline bool store_real(const RowLayout& layout, void* value, double number) {
  if (layout.size == sizeof(double)) {
    *static_cast<double*>(value) = number;
    return true;
  }
  const auto narrow = static_cast<float>(number);
  *static_cast<float*>(value) = narrow;
  return std::isfinite(narrow) == std::isfinite(number);
}

/// False if a char is to hold more or less than one.
inline bool store_text(const RowLayout& layout, void* value, std::string_view text) {
  if (layout.kind == RowLayout::Kind::text) {
    set_text(*static_cast<std::string*>(value), text);
    return true;
  }
  if (layout.kind != RowLayout::Kind::character || text.size() != 1) return false;
  *static_cast<char*>(value) = text[0];
  return true;
}

inline bool holds_text(const RowLayout& layout) {
  return layout.kind == RowLayout::Kind::text || layout.kind == RowLayout::Kind::text_view ||
         layout.kind == RowLayout::Kind::character;
}

inline std::string_view load_text(const RowLayout& layout, const void* value) {
  if (layout.kind == RowLayout::Kind::text) return *static_cast<const std::string*>(value);
  if (layout.kind == RowLayout::Kind::text_view) return *static_cast<const std::string_view*>(value);
  return {static_cast<const char*>(value), 1};
}

inline double load_real(const RowLayout& layout, const void* value) {
  return layout.size == sizeof(double) ? *static_cast<const double*>(value)
                                       : *static_cast<const float*>(value);
}

/// A bool or a number, in the shortest form that reads back the same.
inline void append_scalar(RowText& out, const RowLayout& layout, const void* value) {
  if (layout.kind == RowLayout::Kind::boolean) {
    out += *static_cast<const bool*>(value) ? "true" : "false";
    return;
  }
  if (layout.kind == RowLayout::Kind::real) {
    if (layout.size == sizeof(float)) return out.append_number(*static_cast<const float*>(value));
    return out.append_number(*static_cast<const double*>(value));
  }
  std::uint64_t bits = 0;
  copy_integer(&bits, value, layout.size);
  if (layout.kind == RowLayout::Kind::unsigned_integer) return out.append_number(bits);
  const auto unused = 64 - 8 * layout.size;
  out.append_number(static_cast<std::int64_t>(bits << unused) >> unused);
}

/// As in "expected a whole number that fits 32 bits".
inline std::string describe_kind(const RowLayout& layout) {
  switch (layout.kind) {
    case RowLayout::Kind::boolean:
      return "true or false";
    case RowLayout::Kind::signed_integer:
      return concat("a whole number that fits ", 8 * layout.size, " bits");
    case RowLayout::Kind::unsigned_integer:
      return concat("a whole number from 0 that fits ", 8 * layout.size, " bits");
    case RowLayout::Kind::real:
      return layout.size == sizeof(float) ? "a number that fits a float" : "a number";
    case RowLayout::Kind::character:
      return "one character";
    case RowLayout::Kind::record:
      return layout.fields.front().name.empty() ? concat("an array of ", layout.fields.size()) : "an object";
    case RowLayout::Kind::list:
      return "an array";
    case RowLayout::Kind::map:
      return "an object";
    default:
      return "text";
  }
}

}  // namespace iskra::detail
