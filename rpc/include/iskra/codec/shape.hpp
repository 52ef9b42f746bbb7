#pragma once

#include <iskra/base/bytes.hpp>

#include <boost/pfr/core.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace iskra {

/// Specialise this for a type that is not a plain struct. The type needs a default constructor.
///
///     template <> struct iskra::Codec<Money> {
///       static std::int64_t save(const Money& money) { return money.cents(); }
///       static Money load(std::int64_t cents) { return Money::from_cents(cents); }
///     };
///
/// `save` may return any encodable type, also by const reference, and must give the same value each
/// time it is called. `load` may throw to refuse a value.
template <class T>
struct Codec {};

namespace detail {

// Library types are known by their members, so that nobody pays for headers they do not use.
template <class T>
concept DurationLike = requires(const T& value) {
  typename T::period;
  T(value.count());
};

template <class T>
concept TimePointLike = requires(const T& value) {
  typename T::clock;
  T(value.time_since_epoch());
};

template <class T>
concept ContainerAdaptor = requires(T& value) {
  typename T::container_type;
  value.pop();
};

template <class T>
concept Iterable = requires(T& value) {
  typename T::value_type;
  value.begin() != value.end();
};

template <class T>
concept Keyed = requires {
  typename T::key_type;
};

template <class T>
concept Mapped = requires {
  typename T::mapped_type;
};

template <class T>
concept Hashed = requires {
  typename T::hasher;
};

template <class T>
concept SinglyLinked = requires(T& value) {
  value.before_begin();
};

template <class T>
concept Contiguous = requires(T& value) {
  value.data();
  value.capacity();
};

template <class T>
concept Container = Iterable<T> &&(Keyed<T> || SinglyLinked<T> || requires(T & value) { value.pop_back(); });

/// How the codec takes a type apart.
enum class Shape : std::uint8_t {
  custom,
  boolean,
  number,
  text_view,
  bytes,
  empty,
  fields,
  array,
  optional,
  variant,
  container,
  pointer,
  view,
  unknown,
};

template <class... Types>
struct TypeList {};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
inline constexpr bool is_pair_or_tuple = is_instance<T, std::pair> || is_instance<T, std::tuple>;

template <class T>
constexpr Shape find_shape() {
  if constexpr (requires { &Codec<T>::save; }) {
    return Shape::custom;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Shape::boolean;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    // The bytes of a long double differ between machines, and some of them are padding.
    return std::is_same_v<T, long double> ? Shape::unknown : Shape::number;
  } else if constexpr (std::is_pointer_v<std::decay_t<T>> || std::is_member_pointer_v<T>) {
    return Shape::pointer;
  } else if constexpr (!std::is_class_v<T>) {
    return Shape::unknown;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return Shape::text_view;
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return Shape::bytes;
  } else if constexpr (is_pair_or_tuple<T>) {
    return std::tuple_size_v<T> == 0 ? Shape::empty : Shape::fields;
  } else if constexpr (is_std_array<T>) {
    return std::tuple_size_v<T> == 0 ? Shape::empty : Shape::array;
  } else if constexpr (is_instance<T, std::optional>) {
    return Shape::optional;
  } else if constexpr (is_instance<T, std::variant>) {
    return std::variant_size_v<T> <= 256 ? Shape::variant : Shape::unknown;
  } else if constexpr (std::is_empty_v<T>) {
    return Shape::empty;
  } else if constexpr (Container<T>) {
    return Shape::container;
  } else if constexpr (std::is_aggregate_v<T>) {
    return Shape::fields;
  } else if constexpr (Iterable<T> && std::is_trivially_copyable_v<T>) {
    return Shape::view;
  } else if constexpr (
      requires(T & value) { value.get(); } || requires { typename T::element_type; }) {
    return Shape::pointer;
  } else {
    return Shape::unknown;
  }
}

template <class T>
inline constexpr Shape shape = find_shape<T>();

template <class T>
using Saved = std::remove_cvref_t<decltype(Codec<T>::save(std::declval<const T&>()))>;

template <class T>
constexpr auto field_indices() {
  if constexpr (is_pair_or_tuple<T>) {
    return std::make_index_sequence<std::tuple_size_v<T>>{};
  } else if constexpr (std::is_empty_v<T>) {
    return std::index_sequence<>{};
  } else {
    return std::make_index_sequence<boost::pfr::tuple_size_v<T>>{};
  }
}

template <class T>
using FieldIndices = decltype(field_indices<T>());

template <std::size_t I, class T>
[[gnu::always_inline]] constexpr auto& field(T& value) noexcept {
  if constexpr (is_pair_or_tuple<std::remove_const_t<T>>) {
    return std::get<I>(value);
  } else {
    return boost::pfr::get<I>(value);
  }
}

template <class T, std::size_t... I>
auto field_types(std::index_sequence<I...>)
    -> TypeList<std::remove_cvref_t<decltype(detail::field<I>(std::declval<T&>()))>...>;

template <class... Alternatives>
TypeList<Alternatives...> alternative_types(const std::variant<Alternatives...>*);

/// The types directly inside T.
template <class T>
constexpr auto parts() {
  if constexpr (shape<T> == Shape::custom) {
    return TypeList<Saved<T>>{};
  } else if constexpr (shape<T> == Shape::fields) {
    return decltype(detail::field_types<T>(FieldIndices<T>{})){};
  } else if constexpr (shape<T> == Shape::variant) {
    return decltype(detail::alternative_types(static_cast<T*>(nullptr))){};
  } else if constexpr (shape<T> == Shape::array || shape<T> == Shape::optional ||
                       shape<T> == Shape::container) {
    return TypeList<std::remove_const_t<typename T::value_type>>{};
  } else {
    return TypeList<>{};
  }
}

template <class T>
std::size_t element_count(const T& container) noexcept {
  if constexpr (SinglyLinked<T>) {
    std::size_t count = 0;
    for (auto at = container.begin(); at != container.end(); ++at) ++count;
    return count;
  } else {
    return container.size();
  }
}

/// Like std::visit, at a fraction of its compile time.
template <class Variant, class Visitor, std::size_t... I>
void visit_held(Variant& value, Visitor visitor, std::index_sequence<I...>) {
  if (!((value.index() == I && (visitor(*std::get_if<I>(&value)), true)) || ...)) {
    throw std::bad_variant_access();
  }
}

template <class Variant>
using AlternativeIndices = std::make_index_sequence<std::variant_size_v<Variant>>;

}  // namespace detail

template <detail::DurationLike T>
struct Codec<T> {
  static typename T::rep save(const T& value) { return value.count(); }
  static T load(typename T::rep count) { return T(count); }
};

template <detail::TimePointLike T>
struct Codec<T> {
  static typename T::duration save(const T& value) { return value.time_since_epoch(); }
  static T load(typename T::duration since_epoch) { return T(since_epoch); }
};

/// Stacks, queues and priority queues travel as the container that the standard names `c`.
template <detail::ContainerAdaptor T>
struct Codec<T> : private T {
  static const typename T::container_type& save(const T& value) { return value.*&Codec::c; }
  static T load(typename T::container_type elements) {
    T value;
    value.*& Codec::c = std::move(elements);
    return value;
  }
};

/// A std::tie of the fields of a struct, pair or tuple.
template <class T>
requires(detail::shape<std::remove_const_t<T>> == detail::Shape::fields ||
         std::is_empty_v<T>) constexpr auto fields_of(T& value) noexcept {
  return [&]<std::size_t... I>(std::index_sequence<I...>) { return std::tie(detail::field<I>(value)...); }
  (detail::FieldIndices<std::remove_const_t<T>>{});
}

}  // namespace iskra
