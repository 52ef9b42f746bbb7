#pragma once

#include <iskra/codec/traits.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace iskra {
namespace detail {

/// 64-bit FNV-1a over a type's description.
class Fingerprint {
 public:
  constexpr void add(std::string_view text) {
    for (const char letter : text) hash_ = (hash_ ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }

  constexpr void add(std::string_view tag, std::uint64_t number) {
    add(tag);
    if (number >= 10) add("", number / 10);
    add(std::string_view("0123456789").substr(number % 10, 1));
  }

  constexpr std::uint64_t value() const { return hash_; }

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

template <class T, class... Enclosing>
constexpr void describe(Fingerprint& print);

template <class... Enclosing, class... Parts>
constexpr void describe_parts(Fingerprint& print, TypeList<Parts...>) {
  print.add("(");
  ((describe<Parts, Enclosing...>(print), print.add(",")), ...);
  print.add(")");
}

template <class T>
constexpr void describe_name(Fingerprint& print) {
  if constexpr (requires { std::string_view(*&T::type_name); }) {
    print.add("<");
    print.add(T::type_name);
    print.add(">");
  }
  if constexpr (requires { static_cast<std::uint64_t>(*&T::type_version); }) {
    print.add("v", static_cast<std::uint64_t>(T::type_version));
  }
}

template <class T>
constexpr void describe_number(Fingerprint& print) {
  if constexpr (std::is_enum_v<T>) {
    describe_number<std::underlying_type_t<T>>(print);
  } else if constexpr (std::is_same_v<T, char>) {
    print.add("char");  // Its sign depends on the machine.
  } else {
    print.add(std::is_floating_point_v<T> ? "f" : (std::is_signed_v<T> ? "i" : "u"), 8 * sizeof(T));
  }
}

template <class T, class... Enclosing>
constexpr void describe(Fingerprint& print) {
  constexpr Shape kind = shape<T>;
  if constexpr ((std::is_same_v<T, Enclosing> || ...)) {
    std::size_t levels = 0;
    static_cast<void>(((++levels, std::is_same_v<T, Enclosing>) || ...));
    print.add("up", levels);
  } else if constexpr (kind == Shape::custom) {
    describe_name<Codec<T>>(print);
    if constexpr (DurationLike<T>) {
      print.add("seconds", T::period::num);
      print.add("/", T::period::den);
    }
    describe<Saved<T>, T, Enclosing...>(print);
  } else if constexpr (kind == Shape::boolean) {
    print.add("bool");
  } else if constexpr (kind == Shape::number) {
    describe_number<T>(print);
  } else if constexpr (kind == Shape::text_view || kind == Shape::bytes) {
    print.add("list(char,)");
  } else if constexpr ((kind == Shape::fields || kind == Shape::empty) && !is_pair_or_tuple<T>) {
    describe_name<T>(print);
    describe_parts<T, Enclosing...>(print, parts<T>());
  } else {
    if constexpr (kind == Shape::array) print.add("array", std::tuple_size_v<T>);
    if constexpr (kind == Shape::optional) print.add("optional");
    if constexpr (kind == Shape::variant) print.add("variant");
    if constexpr (kind == Shape::container) print.add("list");
    describe_parts<Enclosing...>(print, parts<T>());
  }
}

}  // namespace detail

/// T declares the name and the version that its fingerprint includes.
template <class T>
concept NamedType = requires {
  std::string_view(*&T::type_name);
  static_cast<std::uint64_t>(*&T::type_version);
};

/// A hash of T's structure that is the same with every compiler. Types of one structure are told apart
/// only if they, or their Codec, declare a name and a version:
///
///     static constexpr std::string_view type_name = "shop.Order";
///     static constexpr int type_version = 2;
template <Encodable T>
constexpr std::uint64_t fingerprint() {
  detail::Fingerprint print;
  detail::describe<std::remove_cvref_t<T>>(print);
  return print.value();
}

}  // namespace iskra
