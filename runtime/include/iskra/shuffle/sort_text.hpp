#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/shuffle/key_order.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// A compound key is sorted by way of a text whose bytes order as the keys do under iskra::Less. So its fields
// are never compared one by one, however many of the first are equal.
namespace iskra::detail {

template <class T, bool guesses>
constexpr bool orders_by_parts();

template <bool guesses, class... Parts>
constexpr bool all_order_by_parts(TypeList<Parts...>) {
  return (orders_by_parts<Parts, guesses>() && ...);
}

/// False wherever a user's Codec may have a say, or without `guesses` a user's operator<.
template <class T, bool guesses>
constexpr bool orders_by_parts() {
  constexpr Shape kind = shape<T>;
  if constexpr (has_exact_prefix<T> || is_text<T>) {
    return true;
  } else if constexpr (!contains<T>(holds::recursion) &&
                       (kind == Shape::optional || kind == Shape::container || kind == Shape::array ||
                        (kind == Shape::fields && (guesses || !has_own_order<T>)))) {
    return all_order_by_parts<guesses>(parts<T>());
  } else {
    return false;
  }
}

template <class K>
inline constexpr bool sorts_as_text = orders_by_parts<K, false>() && !has_exact_prefix<K>;

/// Most structs' own operator< goes field by field. So their texts are tried first, and the outcome is
/// checked with that operator.
template <class K>
inline constexpr bool guesses_by_text = orders_by_parts<K, true>() && !orders_by_parts<K, false>();

template <class K>
inline constexpr bool has_sort_text = sorts_as_text<K> || guesses_by_text<K>;

/// The sort texts of some keys, one after another. That of a text is the text itself.
class SortTexts {
 public:
  template <class K>
  void add(const K& key) {
    if constexpr (is_text<K>) {
      copy_bytes(extend(key.size()), key.data(), key.size());
    } else {
      put(key);
    }
    bounds_.push_back(used_);
  }

  /// Valid until the next add.
  std::string_view operator[](std::size_t i) const noexcept {
    return {bytes_.data() + bounds_[i], bounds_[i + 1] - bounds_[i]};
  }
  /// How many bytes may be read past the end of any of them.
  static constexpr std::size_t padding = 16;

  /// What it may take at the height of its next growth.
  std::size_t memory_bytes() const noexcept { return 2 * (used_ + bounds_.size() * sizeof(std::size_t)); }

  void clear() noexcept {
    used_ = 0;
    bounds_.resize(1);
  }

 private:
  /// No value's bytes are the start of another's, so those of the next field cannot change their order.
  template <class T>
  void put(const T& value) {
    constexpr Shape kind = shape<T>;
    if constexpr (std::is_floating_point_v<T>) {
      put_high_first(extend(8), sort_prefix(value));
    } else if constexpr (std::is_integral_v<T>) {
      if constexpr (std::is_signed_v<T>) {
        put_integer(static_cast<std::uint64_t>(std::int64_t{value}), value < 0);
      } else {
        put_integer(value, false);
      }
    } else if constexpr (is_text<T>) {
      put_inner_text(value);
    } else if constexpr (kind == Shape::optional) {
      *extend(1) = value ? 1 : 0;
      if (value) put(*value);
    } else if constexpr (kind == Shape::fields) {
      put_fields(value, FieldIndices<T>{});
    } else {
      for (const typename T::value_type& element : value) {
        if constexpr (kind == Shape::container) *extend(1) = 1;
        put(element);
      }
      if constexpr (kind == Shape::container) *extend(1) = 0;
    }
  }

  template <class T, std::size_t... positions>
  void put_fields(const T& value, std::index_sequence<positions...>) {
    (put(field<positions>(value)), ...);
  }

  static void put_high_first(char* out, std::uint64_t bits) noexcept {
    bits = __builtin_bswap64(bits);
    std::memcpy(out, &bits, sizeof bits);
  }

  /// A byte for the sign and the length, then only the bytes that matter, so that a prefix holds more fields.
  void put_integer(std::uint64_t bits, bool is_negative) {
    const std::size_t length =
        (static_cast<std::size_t>(std::bit_width((is_negative ? ~bits : bits) | 1)) + 7) / 8;
    char* const out = extend(1 + length);
    *out = static_cast<char>(is_negative ? 0x7f - length : 0x80 + length);
    put_high_first(out + 1, bits << (64 - 8 * length));
  }

  void put_inner_text(std::string_view text);

  char* extend(std::size_t bytes) {
    if (used_ + bytes + padding > bytes_.size()) [[unlikely]] {
      // Only a little ahead, since what is zeroed is resident. The capacity still doubles.
      bytes_.resize(used_ + bytes + 1024);
    }
    return bytes_.data() + std::exchange(used_, used_ + bytes);
  }

  std::string bytes_;
  std::size_t used_ = 0;
  std::vector<std::size_t> bounds_{0};
};

/// The bytes that all texts from `one` to `other` start with.
std::string_view shared_start(std::string_view one, std::string_view other) noexcept;

/// As text_prefix, of what follows `shared`. Texts that do not start with that get the least or the greatest.
inline std::uint64_t prefix_after(std::string_view shared, std::string_view text) noexcept {
  const int order = shared.empty() ? 0 : text.substr(0, shared.size()).compare(shared);
  if (order != 0) return order < 0 ? 0 : ~std::uint64_t{0};
  return text_prefix({text.data() + shared.size(), text.size() - shared.size()});
}

}  // namespace iskra::detail
