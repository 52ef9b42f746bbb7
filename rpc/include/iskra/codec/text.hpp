#pragma once

#include <iskra/codec/traits.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

void print_number(std::string& out, std::int64_t number);
void print_number(std::string& out, std::uint64_t number);
void print_number(std::string& out, float number);
void print_number(std::string& out, double number);
void print_quoted(std::string& out, std::string_view text);
void print_size(std::string& out, std::size_t bytes);
void print_seconds(std::string& out, double seconds);

/// Starts element `index` of `count`. Returns false once a long list has been cut short.
bool print_separator(std::string& out, std::size_t index, std::size_t count);

template <class T>
void print(std::string& out, const T& value);

template <class T, std::size_t... I>
void print_fields(std::string& out, const T& value, std::index_sequence<I...>) {
  out += '{';
  ((out += I == 0 ? "" : ", ", detail::print(out, detail::field<I>(value))), ...);
  out += '}';
}

template <class T>
void print_elements(std::string& out, const T& elements) {
  const std::size_t count = detail::element_count(elements);
  std::size_t index = 0;
  out += '[';
  for (const auto& element : elements) {
    if (!print_separator(out, index++, count)) break;
    detail::print<typename T::value_type>(out, element);
  }
  out += ']';
}

template <class T>
void print(std::string& out, const T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (requires { out += value.to_text(); }) {
    out += value.to_text();
  } else if constexpr (std::is_enum_v<T> && requires { out += to_string(value); }) {
    out += to_string(value);
  } else if constexpr (DurationLike<T>) {
    print_seconds(out, static_cast<double>(value.count()) * T::period::num / T::period::den);
  } else if constexpr (kind == Shape::custom) {
    detail::print(out, Codec<T>::save(value));
  } else if constexpr (kind == Shape::boolean) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    detail::print(out, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, char>) {
    print_quoted(out, {&value, 1});
  } else if constexpr (std::is_floating_point_v<T>) {
    print_number(out, value);
  } else if constexpr (kind == Shape::number) {
    print_number(out,
                 static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(value));
  } else if constexpr (kind == Shape::text_view || std::is_same_v<T, std::string>) {
    print_quoted(out, value);
  } else if constexpr (kind == Shape::bytes) {
    print_size(out, value.size());
  } else if constexpr (kind == Shape::empty) {
    out += "{}";
  } else if constexpr (kind == Shape::fields) {
    detail::print_fields(out, value, FieldIndices<T>{});
  } else if constexpr (kind == Shape::optional) {
    if (value.has_value()) return detail::print(out, *value);
    out += "none";
  } else if constexpr (kind == Shape::variant) {
    out += '#';
    print_number(out, std::uint64_t{value.index()});
    out += ' ';
    detail::visit_held(
        value, [&](const auto& held) { detail::print(out, held); }, AlternativeIndices<T>{});
  } else {
    detail::print_elements(out, value);
  }
}

}  // namespace detail

/// One line for logs and traces, such as `{7, "a\n", [1.5, 2], none}`. Long strings and lists
/// are cut short. A type prints itself if it has a member `to_text()`, and an enum if `to_string` takes it.
template <Encodable T>
std::string to_text(const T& value) {
  std::string out;
  detail::print(out, value);
  return out;
}

}  // namespace iskra
