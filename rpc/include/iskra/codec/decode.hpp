#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/codec/reader.hpp>
#include <iskra/codec/traits.hpp>

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace iskra {
namespace detail {

/// Stands in for a Reader once the whole of a fixed-size value is known to be there.
struct UncheckedReader {
  const char* at;

  const char* take(std::size_t size) noexcept { return std::exchange(at, at + size); }
};

template <class Input, class T>
inline void take_value(Input& input, T& value);

/// Reads a byte that must be below `bound`.
template <class Input>
inline std::size_t take_tag(Input& input, std::size_t bound) {
  const std::size_t tag = static_cast<unsigned char>(*input.take(1));
  if (tag >= bound) [[unlikely]] {
    throw_undecodable("a tag is out of range");
  }
  return tag;
}

template <class Input, class T, std::size_t... I>
inline void take_fields(Input& input, T& value, std::index_sequence<I...>) {
  static_assert(!(std::is_const_v<std::remove_reference_t<decltype(detail::field<I>(value))>> || ...),
                "A const field cannot be decoded. Remove the const.");
  (detail::take_value(input, detail::field<I>(value)), ...);
}

template <std::size_t I, class T>
void take_alternative(Reader& input, T& value) {
  // Assigning needs less of the type than emplace, which clang refuses for some nested structs.
  if (value.index() != I) value = T(std::in_place_index<I>, std::variant_alternative_t<I, T>{});
  detail::take_value(input, *std::get_if<I>(&value));
}

template <class T, std::size_t... I>
void take_variant(Reader& input, T& value, std::index_sequence<I...>) {
  const std::size_t index = take_tag(input, sizeof...(I));
  static_cast<void>(((index == I && (detail::take_alternative<I>(input, value), true)) || ...));
}

template <class T>
void take_keyed(Reader& input, T& container, std::size_t count) {
  container.clear();
  for (std::size_t i = 0; i < count; ++i) {
    typename T::key_type key{};
    detail::take_value(input, key);
    if constexpr (Mapped<T>) {
      typename T::mapped_type mapped{};
      detail::take_value(input, mapped);
      container.emplace_hint(container.end(), std::move(key), std::move(mapped));
    } else {
      container.emplace_hint(container.end(), std::move(key));
    }
  }
  if (container.size() != count) throw_undecodable("a key occurs twice");
}

template <class T>
void take_sequence(Reader& input, T& container, std::size_t count) {
  using Element = typename T::value_type;
  if constexpr (Contiguous<T> && is_flat<Element>) {
    container.resize(count);
    const std::size_t size = count * sizeof(Element);
    if (size != 0) std::memcpy(static_cast<void*>(container.data()), input.take(size), size);
  } else if constexpr (SinglyLinked<T>) {
    container.clear();
    for (auto last = container.before_begin(); count > 0; --count) {
      last = container.emplace_after(last);
      detail::take_value(input, *last);
    }
  } else if constexpr (std::is_same_v<Element, bool>) {
    container.clear();
    for (; count > 0; --count) container.push_back(take_tag(input, 2) != 0);
  } else {
    while (container.size() > count) container.pop_back();
    for (Element& element : container) detail::take_value(input, element);
    if constexpr (Contiguous<T>) {
      // Elements may be far larger than their encodings, so a count alone earns little memory.
      const std::size_t justified = 4 * input.remaining() / sizeof(Element) + 1;
      if (container.empty()) container.reserve(count < justified ? count : justified);
    }
    while (container.size() < count) detail::take_value(input, container.emplace_back());
  }
}

template <class T>
inline void take_container(Reader& input, T& value) {
  constexpr bool recursive = contains<T>(holds::recursion);
  if constexpr (recursive) input.descend();
  const std::size_t count = input.count(extent<typename T::value_type>.least);
  if constexpr (Keyed<T>) {
    detail::take_keyed(input, value, count);
  } else {
    detail::take_sequence(input, value, count);
  }
  if constexpr (recursive) input.ascend();
}

template <class Input, class T>
inline void take_custom(Input& input, T& value) {
  constexpr bool recursive = contains<T>(holds::recursion);
  if constexpr (recursive) input.descend();
  Saved<T> saved{};
  detail::take_value(input, saved);
  value = Codec<T>::load(std::move(saved));
  if constexpr (recursive) input.ascend();
}

template <class Input, class T>
inline void take_value(Input& input, T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (is_flat<T>) {
    std::memcpy(static_cast<void*>(&value), input.take(sizeof(T)), sizeof(T));
  } else if constexpr (kind == Shape::boolean) {
    value = take_tag(input, 2) != 0;
  } else if constexpr (kind == Shape::empty) {
    take_tag(input, 1);
  } else if constexpr (fixed_size<T> != 0 && std::is_same_v<Input, Reader>) {
    UncheckedReader whole{input.take(fixed_size<T>)};
    detail::take_value(whole, value);
  } else if constexpr (kind == Shape::custom) {
    detail::take_custom(input, value);
  } else if constexpr (kind == Shape::text_view) {
    value = input.text();
  } else if constexpr (std::is_same_v<T, std::string>) {
    const std::string_view text = input.text();
    set_text(value, text, input.remaining());
  } else if constexpr (kind == Shape::bytes) {
    value = input.bytes();
  } else if constexpr (kind == Shape::fields) {
    detail::take_fields(input, value, FieldIndices<T>{});
  } else if constexpr (kind == Shape::array) {
    for (auto& element : value) detail::take_value(input, element);
  } else if constexpr (kind == Shape::optional) {
    if (take_tag(input, 2) == 0) return value.reset();
    if (!value.has_value()) value.emplace(typename T::value_type{});
    detail::take_value(input, *value);
  } else if constexpr (kind == Shape::variant) {
    detail::take_variant(input, value, AlternativeIndices<T>{});
  } else {
    detail::take_container(input, value);
  }
}

}  // namespace detail

/// Overwrites `value`, reusing the capacity of its strings and vectors. A std::string_view points into
/// the reader's input. Bad bytes throw ErrorKind::corrupt and leave `value` valid but unspecified.
template <Encodable T>
inline void decode_into(Reader& input, T& value) {
  detail::take_value(input, value);
}

/// Reads a fixed-size value without a bounds check, and returns the end of its bytes.
template <Encodable T>
requires(fixed_size<T> != 0) inline const char* decode_fixed(const char* input, T& value) {
  detail::UncheckedReader whole{input};
  detail::take_value(whole, value);
  return whole.at;
}

/// Reads the next value.
template <Encodable T>
T decode(Reader& input) {
  T value{};
  detail::take_value(input, value);
  return value;
}

/// `input` must hold one value and nothing more.
template <Encodable T>
T decode(std::string_view input) {
  Reader reader(input);
  T value = iskra::decode<T>(reader);
  reader.expect_end();
  return value;
}

template <Encodable T>
T decode(const Bytes& input) {
  Reader reader(input);
  T value = iskra::decode<T>(reader);
  reader.expect_end();
  return value;
}

}  // namespace iskra
