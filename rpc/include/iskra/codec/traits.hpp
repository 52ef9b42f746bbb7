#pragma once

#include <iskra/codec/shape.hpp>

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

static_assert(std::endian::native == std::endian::little, "Iskra runs on little-endian machines only.");

/// What may be found anywhere inside a type.
namespace holds {
inline constexpr unsigned pointer = 1U << 0;
inline constexpr unsigned buried_view = 1U << 1;
inline constexpr unsigned unknown = 1U << 2;
inline constexpr unsigned borrowed_text = 1U << 3;
inline constexpr unsigned floating_point = 1U << 4;
inline constexpr unsigned unordered = 1U << 5;
inline constexpr unsigned heap = 1U << 6;
inline constexpr unsigned recursion = 1U << 7;
}  // namespace holds

template <class T, class... Enclosing>
constexpr unsigned find_contents();

template <class... Enclosing, class... Parts>
constexpr unsigned contents_of_parts(TypeList<Parts...>) {
  return (0U | ... | find_contents<Parts, Enclosing...>());
}

constexpr unsigned bury_views(unsigned found) {
  return (found & holds::borrowed_text) != 0 ? (found & ~holds::borrowed_text) | holds::buried_view : found;
}

/// `Enclosing` are the user's types on the way here, so that a type that contains itself ends the walk.
template <class T, class... Enclosing>
constexpr unsigned find_contents() {
  constexpr Shape kind = shape<T>;
  if constexpr ((std::is_same_v<T, Enclosing> || ...)) {
    return holds::recursion;
  } else if constexpr (kind == Shape::custom) {
    // A view that `save` returns points into the value itself, and `load` copies it.
    const unsigned found = contents_of_parts<T, Enclosing...>(parts<T>()) & ~holds::borrowed_text;
    return std::is_trivially_destructible_v<T> ? found & ~holds::heap : found | holds::heap;
  } else if constexpr (kind == Shape::fields && is_pair_or_tuple<T>) {
    return contents_of_parts<Enclosing...>(parts<T>());
  } else if constexpr (kind == Shape::fields) {
    return bury_views(contents_of_parts<T, Enclosing...>(parts<T>()));
  } else if constexpr (kind == Shape::container) {
    return bury_views(contents_of_parts<Enclosing...>(parts<T>())) | holds::heap |
           (Hashed<T> ? holds::unordered : 0U);
  } else if constexpr (kind == Shape::array || kind == Shape::optional || kind == Shape::variant) {
    return bury_views(contents_of_parts<Enclosing...>(parts<T>()));
  } else {
    return (std::is_floating_point_v<T> ? holds::floating_point : 0U) |
           (kind == Shape::text_view ? holds::borrowed_text : 0U) |
           (kind == Shape::bytes ? holds::heap : 0U) | (kind == Shape::pointer ? holds::pointer : 0U) |
           (kind == Shape::view ? holds::buried_view : 0U) | (kind == Shape::unknown ? holds::unknown : 0U);
  }
}

template <class T>
inline constexpr unsigned contents = find_contents<std::remove_cvref_t<T>>();

template <class T>
constexpr bool contains(unsigned what) {
  return (contents<T> & what) != 0;
}

/// The size of a type's encoding.
struct Extent {
  std::size_t least = 1;
  bool fixed = false;
  bool flat = false;
};

template <class T>
constexpr Extent find_extent();

template <class T>
inline constexpr Extent extent = find_extent<T>();

template <class... Parts>
constexpr Extent joined_extent(TypeList<Parts...>) {
  return {(extent<Parts>.least + ...), (extent<Parts>.fixed && ...), (extent<Parts>.flat && ...)};
}

template <class T>
constexpr Extent find_extent() {
  constexpr Shape kind = shape<T>;
  if constexpr (kind == Shape::number) {
    return {sizeof(T), true, true};
  } else if constexpr (kind == Shape::boolean || kind == Shape::empty) {
    return {1, true, false};
  } else if constexpr (kind == Shape::custom || kind == Shape::fields || kind == Shape::array) {
    Extent whole = joined_extent(parts<T>());
    if constexpr (kind == Shape::array) whole.least *= std::tuple_size_v<T>;
    // A tuple's fields may lie in any order, and a reference's bytes are not its value.
    whole.flat = whole.flat && whole.least == sizeof(T) && kind != Shape::custom &&
                 !is_instance<T, std::tuple> && std::is_standard_layout_v<T> &&
                 std::is_trivially_destructible_v<T>;
    return whole;
  } else {
    return {};
  }
}

template <class T>
struct Owner {
  using Type = T;
};
template <>
struct Owner<std::string_view> {
  using Type = std::string;
};
template <class First, class Second>
struct Owner<std::pair<First, Second>> {
  using Type = std::pair<typename Owner<std::remove_cvref_t<First>>::Type,
                         typename Owner<std::remove_cvref_t<Second>>::Type>;
};
template <class... Fields>
struct Owner<std::tuple<Fields...>> {
  using Type = std::tuple<typename Owner<std::remove_cvref_t<Fields>>::Type...>;
};

}  // namespace detail

/// Numbers, enums, strings, Bytes, durations, plain structs, pairs, tuples, arrays, optionals, variants
/// and containers of these, and whatever has a Codec. Every encoding takes at least one byte.
template <class T>
concept Encodable =
    !detail::contains<T>(detail::holds::pointer | detail::holds::buried_view | detail::holds::unknown);

/// Equal values have equal key encodings, which an unordered container cannot promise.
template <class T>
concept KeyType = Encodable<T> && !detail::contains<T>(detail::holds::unordered);

/// The size of every encoding of T, or 0 if it varies.
template <class T>
inline constexpr std::size_t fixed_size =
    detail::extent<std::remove_cvref_t<T>>.fixed ? detail::extent<std::remove_cvref_t<T>>.least : 0;

/// The encoding is the object's bytes, and any bytes are a valid object.
template <class T>
inline constexpr bool is_flat = detail::extent<std::remove_cvref_t<T>>.flat;

/// T is a std::string_view, or has one in its pairs and tuples.
template <class T>
inline constexpr bool is_borrowed = detail::contains<T>(detail::holds::borrowed_text);

template <class T>
inline constexpr bool holds_heap = detail::contains<T>(detail::holds::heap);

/// T with std::string for each borrowed view, and without const. Both have the same encoding.
template <class T>
using Owned = typename detail::Owner<std::remove_cvref_t<T>>::Type;

/// Fails to compile, saying what to write instead, unless T can be a record or a message.
template <class T>
constexpr bool check_record() {
  static_assert(!detail::contains<T>(detail::holds::pointer),
                "A pointer cannot be part of a record or message, since it means nothing in another "
                "process. Hold the value itself: std::string for text, std::vector or std::optional for "
                "the rest.");
  static_assert(!detail::contains<T>(detail::holds::buried_view),
                "A view cannot be part of a struct or container in a record or message, since it would "
                "outlive what it points to. Use std::string or std::vector there. A std::string_view may "
                "only stand alone, or in a std::pair or std::tuple.");
  static_assert(!detail::contains<T>(detail::holds::unknown),
                "This type, or one inside it, cannot be encoded. Make it a plain struct (public fields, no "
                "constructors, no base class), or specialise iskra::Codec<T> with save and load.");
  static_assert(!Encodable<T> || std::is_default_constructible_v<Owned<T>>,
                "A record or message is decoded into a blank value. Give this type a default constructor.");
  return Encodable<T>;
}

}  // namespace iskra
