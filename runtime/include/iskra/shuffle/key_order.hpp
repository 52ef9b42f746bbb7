#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/shuffle/key_batch.hpp>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace iskra {
namespace detail {

template <class T>
concept HasLess = requires(const T& value) {
  { value < value } -> std::convertible_to<bool>;
};

template <class T>
inline constexpr bool has_own_order = shape<T> == Shape::fields && !is_pair_or_tuple<T> && HasLess<T>;

/// Negative, zero or positive. A total order, so that a NaN cannot derail a sort.
template <class T>
int compare(const T& left, const T& right);

template <class Fields, std::size_t... positions>
int compare_fields(const Fields& left, const Fields& right, std::index_sequence<positions...>) {
  int order = 0;
  static_cast<void>(
      (((order = detail::compare(std::get<positions>(left), std::get<positions>(right))) != 0) || ...));
  return order;
}

template <class T, std::size_t... alternatives>
int compare_alternatives(const T& left, const T& right, std::index_sequence<alternatives...>) {
  if (left.index() != right.index()) return left.index() < right.index() ? -1 : 1;
  return ((left.index() == alternatives
               ? detail::compare(std::get<alternatives>(left), std::get<alternatives>(right))
               : 0) +
          ...);
}

template <class T>
int compare(const T& left, const T& right) {
  constexpr Shape kind = shape<T>;
  if constexpr (std::is_floating_point_v<T>) {
    if (__builtin_isunordered(left, right))
      return int{__builtin_isnan(left) != 0} - int{__builtin_isnan(right) != 0};
    return int{right < left} - int{left < right};
  } else if constexpr (is_text<T>) {
    return left.compare(right);
  } else if constexpr (kind == Shape::optional) {
    return left && right ? detail::compare(*left, *right) : int{left.has_value()} - int{right.has_value()};
  } else if constexpr (kind == Shape::variant) {
    return compare_alternatives(left, right, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (kind == Shape::container || kind == Shape::array) {
    auto other = right.begin();
    for (const auto& element : left) {
      if (other == right.end()) return 1;
      if (const int order = detail::compare<typename T::value_type>(element, *other++); order != 0)
        return order;
    }
    return other == right.end() ? 0 : -1;
  } else if constexpr (!is_pair_or_tuple<T> && HasLess<T>) {
    return left < right ? -1 : int{static_cast<bool>(right < left)};
  } else if constexpr (kind == Shape::custom) {
    return detail::compare(Codec<T>::save(left), Codec<T>::save(right));
  } else if constexpr (kind == Shape::bytes) {
    return left.view().compare(right.view());
  } else if constexpr (kind == Shape::empty) {
    return 0;
  } else {
    return compare_fields(fields_of(left), fields_of(right), FieldIndices<T>{});
  }
}

/// The first 7 bytes, then how many there are, up to 8.
inline std::uint64_t text_prefix(std::string_view text) noexcept {
  std::uint64_t bytes = 0;
  if (text.size() >= 8) {
    std::memcpy(&bytes, text.data(), 8);
  } else if (text.size() >= 4) {
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::memcpy(&head, text.data(), 4);
    std::memcpy(&tail, text.data() + text.size() - 4, 4);
    bytes = head | std::uint64_t{tail} << 8 * (text.size() - 4);
  } else {
    for (std::size_t i = 0; i < text.size(); ++i)
      bytes |= std::uint64_t{static_cast<unsigned char>(text[i])} << 8 * i;
  }
  return (__builtin_bswap64(bytes) & ~std::uint64_t{0xff}) | std::min<std::size_t>(text.size(), 8);
}

/// Whether keys with the same sort_prefix are equal.
template <class K>
inline constexpr bool has_exact_prefix = std::is_arithmetic_v<K> && sizeof(K) <= 8;

/// A number that never orders two keys against compare(), and mostly tells them apart.
template <class K>
std::uint64_t sort_prefix(const K& key) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<K>) {
    const auto bits = std::bit_cast<std::uint64_t>(canonical(static_cast<double>(key)));
    return (bits & sign) != 0 ? ~bits : bits | sign;
  } else if constexpr (has_exact_prefix<K>) {
    return std::is_signed_v<K> ? static_cast<std::uint64_t>(key) ^ sign : static_cast<std::uint64_t>(key);
  } else if constexpr (is_text<K>) {
    return text_prefix(key);
  } else if constexpr (shape<K> == Shape::fields && !has_own_order<K>) {
    return sort_prefix(std::get<0>(fields_of(key)));
  } else if constexpr (shape<K> == Shape::container || shape<K> == Shape::array) {
    return key.begin() == key.end() ? 0 : sort_prefix<typename K::value_type>(*key.begin());
  } else {
    return 0;
  }
}

}  // namespace detail

/// The order of sorts, and by default of top, min and max. Text goes bytewise, and NaN after every number.
/// Pairs, tuples and containers go element by element. A struct goes by its operator<, or else field by
/// field.
struct Less {
  template <class T>
  bool operator()(const T& left, const T& right) const {
    if constexpr (std::is_integral_v<T> || detail::has_own_order<T>) {
      return static_cast<bool>(left < right);
    } else {
      return detail::compare(left, right) < 0;
    }
  }
};

enum class Order : std::uint8_t { ascending, descending };

namespace detail {

template <class K>
bool precedes(const K& left, const K& right, Order order) {
  return order == Order::ascending ? Less{}(left, right) : Less{}(right, left);
}

inline std::uint64_t in_order(std::uint64_t prefix, Order order) noexcept {
  return order == Order::ascending ? prefix : ~prefix;
}

template <class K>
std::uint64_t sort_prefix(const K& key, Order order) {
  return in_order(sort_prefix(key), order);
}

}  // namespace detail
}  // namespace iskra
