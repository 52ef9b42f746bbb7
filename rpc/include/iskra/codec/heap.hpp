#pragma once

#include <iskra/codec/encode.hpp>
#include <iskra/codec/traits.hpp>

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

/// What glibc's malloc takes for a request.
constexpr std::size_t allocation_size(std::size_t requested) noexcept {
  if (requested == 0) return 0;
  return requested < 24 ? 32 : (requested + 23) / 16 * 16;
}

/// A container's own storage, without what its elements hold.
template <class T>
inline std::size_t storage_bytes(const T& container) {
  using Element = typename T::value_type;
  constexpr std::size_t link = sizeof(void*);
  if constexpr (std::is_same_v<T, std::string>) {
    return container.capacity() > std::string().capacity() ? allocation_size(container.capacity() + 1) : 0;
  } else if constexpr (Contiguous<T>) {
    return allocation_size(container.capacity() * sizeof(Element));
  } else if constexpr (requires { container.capacity(); } && std::is_same_v<Element, bool>) {
    return allocation_size(container.capacity() / 8);
  } else if constexpr (requires { container.bucket_count(); }) {
    return container.size() * allocation_size(sizeof(Element) + 2 * link) + container.bucket_count() * link;
  } else if constexpr (Keyed<T>) {
    return container.size() * allocation_size(sizeof(Element) + 4 * link);
  } else if constexpr (requires { container[0]; }) {
    constexpr std::size_t empty_deque = 608;
    return empty_deque + container.size() * sizeof(Element) * 17 / 16;
  } else {
    return detail::element_count(container) * allocation_size(sizeof(Element) + 2 * link);
  }
}

template <class T>
inline std::size_t heap_of(const T& value);

template <class T, std::size_t... I>
inline std::size_t heap_of_fields(const T& value, std::index_sequence<I...>) {
  return (detail::heap_of(detail::field<I>(value)) + ...);
}

template <class T>
inline std::size_t heap_of(const T& value) {
  constexpr Shape kind = shape<T>;
  if constexpr (!holds_heap<T>) {
    return 0;
  } else if constexpr (kind == Shape::custom) {
    const auto& saved = Codec<T>::save(value);
    if constexpr (is_borrowed<Saved<T>>) {
      return allocation_size(detail::size_of(saved));
    } else {
      return detail::heap_of(saved);
    }
  } else if constexpr (kind == Shape::bytes) {
    constexpr std::size_t shared_string = 64;
    return value.empty() ? 0 : shared_string + allocation_size(value.size());
  } else if constexpr (kind == Shape::fields) {
    return detail::heap_of_fields(value, FieldIndices<T>{});
  } else if constexpr (kind == Shape::optional) {
    return value.has_value() ? detail::heap_of(*value) : 0;
  } else if constexpr (kind == Shape::variant) {
    std::size_t total = 0;
    detail::visit_held(
        value, [&](const auto& held) { total = detail::heap_of(held); }, AlternativeIndices<T>{});
    return total;
  } else {
    std::size_t total = 0;
    if constexpr (kind == Shape::container) total = detail::storage_bytes(value);
    if constexpr (holds_heap<typename T::value_type>) {
      for (const auto& element : value) total += detail::heap_of(element);
    }
    return total;
  }
}

}  // namespace detail

/// An estimate of the heap that `value` owns, beyond sizeof(T). It walks a container only if the
/// elements hold heap themselves.
template <Encodable T>
inline std::size_t heap_bytes(const T& value) {
  return detail::heap_of(value);
}

}  // namespace iskra
