#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/io/part_writer.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace iskra::detail {

/// Appends a value in full. Outside lists, fields are joined by tabs at any depth, and nothing is quoted.
template <bool in_list, class T>
void append_text(std::string& out, const T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out += std::string_view(value);
  } else if constexpr (kind == Shape::bytes) {
    out += value.view();
  } else if constexpr (std::is_same_v<T, char>) {
    out += value;
  } else if constexpr (requires { out += value.to_text(); }) {
    out += value.to_text();
  } else if constexpr (kind == Shape::custom) {
    append_text<in_list>(out, Codec<T>::save(value));
  } else if constexpr (kind == Shape::boolean || kind == Shape::number) {
    print(out, value);
  } else if constexpr (kind == Shape::optional) {
    if (value) append_text<in_list>(out, *value);
  } else if constexpr (kind == Shape::variant) {
    visit_held(
        value, [&out](const auto& held) { append_text<in_list>(out, held); }, AlternativeIndices<T>{});
  } else if constexpr (kind == Shape::fields) {
    if (in_list) out += '(';
    const auto append_all = [&out](const auto& first, const auto&... rest) {
      append_text<in_list>(out, first);
      ((in_list ? out += ", " : out += '\t', append_text<in_list>(out, rest)), ...);
    };
    std::apply(append_all, fields_of(value));
    if (in_list) out += ')';
  } else if constexpr (kind == Shape::array || kind == Shape::container) {
    const char* separator = "";
    out += '[';
    for (const typename T::value_type& element : value) {
      out += separator;
      append_text<true>(out, element);
      separator = ", ";
    }
    out += ']';
  }
}

struct TextFormat {
  template <class T>
  void write(Stream<T>& records, PartWriter& part) const {
    part.write(records, [](std::string& out, const T& record) {
      append_text<false>(out, record);
      out += '\n';
    });
  }
};

}  // namespace iskra::detail
