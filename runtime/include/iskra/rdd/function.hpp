#pragma once

#include <iskra/codec/codec.hpp>
#include <iskra/rdd/function_table.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <functional>
#include <new>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

template <auto function>
struct NamedFunction {
  using Pointer = decltype(function);

  template <class... Inputs>
  requires std::invocable<decltype(function), Inputs...>
  decltype(auto) operator()(Inputs&&... inputs) const {
    return std::invoke(function, std::forward<Inputs>(inputs)...);
  }
};

template <class F>
using ClosureBytes = std::array<unsigned char, sizeof(F)>;

/// A constant expression cannot make a pointer or a reference out of bytes, which is how we find them.
template <class F>
concept PlainClosure = std::is_empty_v<F> ||(std::is_trivially_copyable_v<F>&& requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<F>(ClosureBytes<F>{})), true)>;
});

/// Throws ErrorKind::invalid_argument if a word of the closure is an address in this process.
void refuse_addresses(const unsigned char* closure, std::size_t size);

/// A user's function with its extra arguments, in a form that can be encoded.
template <class F, class... Extra>
class Function {
 public:
  Function() = default;
  Function(const ClosureBytes<F>& closure, std::tuple<Extra...> extra)
      : closure_(closure), extra_(std::move(extra)) {}

  template <class... Inputs>
  requires std::invocable<F&, Inputs..., const Extra&...>
  decltype(auto) operator()(Inputs&&... inputs) const {
    static_assert(std::invocable<const F&, Inputs..., const Extra&...>,
                  "remove `mutable`: tasks share a function and may repeat. Keep state in a local variable "
                  "of map_partitions, or in an accumulator");
    return call(std::index_sequence_for<Extra...>{}, std::forward<Inputs>(inputs)...);
  }

  const ClosureBytes<F>& closure() const noexcept { return closure_; }
  const std::tuple<Extra...>& extra() const noexcept { return extra_; }

 private:
  template <std::size_t... positions, class... Inputs>
  decltype(auto) call(std::index_sequence<positions...>, Inputs&&... inputs) const {
    const F& function = *std::launder(reinterpret_cast<const F*>(closure_.data()));
    return function(std::forward<Inputs>(inputs)..., std::get<positions>(extra_)...);
  }

  alignas(F) ClosureBytes<F> closure_{};
  std::tuple<Extra...> extra_;
};

template <class F>
inline constexpr bool is_shipped = false;
template <class F, class... Extra>
inline constexpr bool is_shipped<Function<F, Extra...>> = true;

template <class T>
using ExtraArgument = std::conditional_t<std::is_convertible_v<T, const char*>, std::string, Owned<T>>;

/// What with() insists on, each with its own message.
template <class F>
constexpr bool check_function() {
  constexpr bool is_address = std::is_pointer_v<F> || std::is_member_pointer_v<F>;
  static_assert(
      !is_address,
      "write iskra::fn<name> instead of a function pointer: an address means nothing to an executor");
  static_assert(is_address || PlainClosure<F>,
                "capture only numbers and plain structs, by value. Pass a string, container or Broadcast as "
                "an extra argument instead: rdd.map([](auto record, const std::string& s) {...}, s)");
  return !is_address && PlainClosure<F>;
}

}  // namespace detail

/// A free function or a member, as something that can go to an executor: `lines.map(iskra::fn<parse>)`.
template <auto function>
inline constexpr detail::NamedFunction<function> fn{};

/// `function`, to be called with copies of `extra` after its own arguments. Most calls take extra
/// arguments themselves; this serves the rest: `pairs.reduce_by_key(iskra::with(join, separator))`.
template <std::copy_constructible F, std::copy_constructible... Extra>
auto with(F function, Extra... extra) {
  if constexpr (detail::is_shipped<F> && sizeof...(Extra) == 0) {
    return function;
  } else if constexpr (detail::check_function<F>()) {
    (check_record<detail::ExtraArgument<Extra>>(), ...);
    detail::ClosureBytes<F> closure{};
    if constexpr (!std::is_empty_v<F>) {
#ifndef __clang__
      __builtin_clear_padding(&function);
#endif
      std::memcpy(closure.data(), &function, sizeof(F));
#ifndef __clang__
      // g++ lets pointers inside arrays through PlainClosure.
      detail::refuse_addresses(closure.data(), closure.size());
#endif
    }
    return detail::Function<F, detail::ExtraArgument<Extra>...>(
        closure, std::tuple<detail::ExtraArgument<Extra>...>(std::move(extra)...));
  }
}

template <class F, class... Extra>
struct Codec<detail::Function<F, Extra...>> {
  using Saved = std::pair<detail::ClosureBytes<F>, std::tuple<Extra...>>;

  static Saved save(const detail::Function<F, Extra...>& function) {
    return {function.closure(), function.extra()};
  }
  static detail::Function<F, Extra...> load(Saved saved) { return {saved.first, std::move(saved.second)}; }
};

}  // namespace iskra
