#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/codec/traits.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

namespace iskra {

/// The size of the length that stands before a string or a container's elements.
constexpr std::size_t length_size(std::uint64_t length) noexcept {
  std::size_t size = 1;
  for (; length >= 0x80; length >>= 7) ++size;
  return size;
}

inline char* encode_length_to(char* out, std::uint64_t length) noexcept {
  for (; length >= 0x80; length >>= 7) *out++ = static_cast<char>(length | 0x80);
  *out = static_cast<char>(length);
  return out + 1;
}

namespace detail {

/// Short text is the common case, and two overlapping moves cost less than a call to memcpy.
inline char* copy_bytes(char* out, const void* source, std::size_t size) noexcept {
  const char* from = static_cast<const char*>(source);
  // Else g++ warns of branches that a short literal never takes.
  asm("" : "+r"(from), "+r"(size));
  if (size > 16) {
    std::memcpy(out, from, size);
  } else if (size >= 8) {
    std::memcpy(out, from, 8);
    std::memcpy(out + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, from, 4);
    std::memcpy(out + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    out[0] = from[0];
    out[size / 2] = from[size / 2];
    out[size - 1] = from[size - 1];
  }
  return out + size;
}

template <class T>
T canonical(T number) noexcept {
  if (number != number) return static_cast<T>(__builtin_nan(""));  // NOLINT(misc-redundant-expression)
  return number == 0 ? T{0} : number;
}

template <class T>
inline std::size_t size_of(const T& value);

template <bool AsKey, class T>
inline char* put(char* out, const T& value);

template <class T, std::size_t... I>
inline std::size_t size_of_fields(const T& value, std::index_sequence<I...>) {
  return (detail::size_of(detail::field<I>(value)) + ...);
}

template <class T>
inline std::size_t size_of_elements(const T& elements, std::size_t count) {
  if constexpr (fixed_size<typename T::value_type> != 0) {
    return count * fixed_size<typename T::value_type>;
  } else {
    std::size_t size = 0;
    for (const auto& element : elements) size += detail::size_of(element);
    return size;
  }
}

template <class T>
inline std::size_t size_of(const T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (fixed_size<T> != 0) {
    return fixed_size<T>;
  } else if constexpr (kind == Shape::custom) {
    return detail::size_of(Codec<T>::save(value));
  } else if constexpr (kind == Shape::text_view || kind == Shape::bytes) {
    return length_size(value.size()) + value.size();
  } else if constexpr (kind == Shape::fields) {
    return detail::size_of_fields(value, FieldIndices<T>{});
  } else if constexpr (kind == Shape::array) {
    return detail::size_of_elements(value, value.size());
  } else if constexpr (kind == Shape::optional) {
    return value ? 1 + detail::size_of(*value) : 1;
  } else if constexpr (kind == Shape::variant) {
    std::size_t size = 1;
    detail::visit_held(
        value, [&](const auto& held) { size += detail::size_of(held); }, AlternativeIndices<T>{});
    return size;
  } else {
    const std::size_t count = detail::element_count(value);
    return length_size(count) + detail::size_of_elements(value, count);
  }
}

template <bool AsKey, class T, std::size_t... I>
inline char* put_fields(char* out, const T& value, std::index_sequence<I...>) {
  ((out = detail::put<AsKey>(out, detail::field<I>(value))), ...);
  return out;
}

template <bool AsKey, class T>
inline char* put_elements(char* out, const T& elements) {
  using Element = typename T::value_type;
  if constexpr (Contiguous<T> && is_flat<Element> && !AsKey) {
    return copy_bytes(out, elements.data(), elements.size() * sizeof(Element));
  } else {
    for (const auto& element : elements) out = detail::put<AsKey, Element>(out, element);
    return out;
  }
}

template <bool AsKey, class T>
inline char* put(char* out, const T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (AsKey && !contains<T>(holds::floating_point)) {
    return detail::put<false>(out, value);
  } else if constexpr (AsKey && kind == Shape::number) {
    return detail::put<false>(out, detail::canonical(value));
  } else if constexpr (is_flat<T> && !AsKey) {
    std::memcpy(out, static_cast<const void*>(&value), sizeof(T));
    return out + sizeof(T);
  } else if constexpr (kind == Shape::boolean) {
    *out = value ? 1 : 0;
    return out + 1;
  } else if constexpr (kind == Shape::empty) {
    *out = 0;
    return out + 1;
  } else if constexpr (kind == Shape::custom) {
    return detail::put<AsKey>(out, Codec<T>::save(value));
  } else if constexpr (kind == Shape::text_view) {
    return copy_bytes(encode_length_to(out, value.size()), value.data(), value.size());
  } else if constexpr (kind == Shape::bytes) {
    return detail::put<false>(out, value.view());
  } else if constexpr (kind == Shape::fields) {
    return detail::put_fields<AsKey>(out, value, FieldIndices<T>{});
  } else if constexpr (kind == Shape::array) {
    return detail::put_elements<AsKey>(out, value);
  } else if constexpr (kind == Shape::optional) {
    *out = value.has_value() ? 1 : 0;
    return value.has_value() ? detail::put<AsKey>(out + 1, *value) : out + 1;
  } else if constexpr (kind == Shape::variant) {
    *out++ = static_cast<char>(value.index());
    detail::visit_held(
        value, [&](const auto& held) { out = detail::put<AsKey>(out, held); }, AlternativeIndices<T>{});
    return out;
  } else {
    return detail::put_elements<AsKey>(encode_length_to(out, detail::element_count(value)), value);
  }
}

}  // namespace detail

template <Encodable T>
inline std::size_t encoded_size(const T& value) {
  return detail::size_of(value);
}

/// Writes exactly encoded_size(value) bytes, unchecked, and returns their end.
template <Encodable T>
inline char* encode_to(char* out, const T& value) {
  return detail::put<false>(out, value);
}

/// Appends the encoding to `out`.
template <Encodable T>
void append_encoded(std::string& out, const T& value) {
  const std::size_t start = out.size();
  out.resize(start + detail::size_of(value));
  detail::put<false>(out.data() + start, value);
}

template <Encodable T>
Bytes encode(const T& value) {
  std::string out;
  iskra::append_encoded(out, value);
  return Bytes(std::move(out));
}

template <KeyType T>
inline std::size_t key_size(const T& key) {
  return detail::size_of(key);
}

/// As encode_to, but -0.0 becomes 0.0 and every NaN the same NaN, so that equal keys are equal bytes.
template <KeyType T>
inline char* encode_key_to(char* out, const T& key) {
  return detail::put<true>(out, key);
}

}  // namespace iskra
