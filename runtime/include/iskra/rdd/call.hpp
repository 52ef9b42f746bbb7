#pragma once

#include <iskra/rdd/function.hpp>
#include <iskra/rdd/range_stream.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

// How a user's function is called with a record.
namespace iskra::detail {

template <class Fn, class T>
concept Takes = std::invocable<const Fn&, T> || std::invocable<const Fn&, T&>;

/// Lets the function move from the record.
template <class T, Takes<T> Fn>
decltype(auto) call_with(const Fn& function, T& record) {
  if constexpr (std::invocable<const Fn&, T>) {
    return function(std::move(record));
  } else {
    return function(record);
  }
}

template <class Fn, class T>
using ResultOf = decltype(call_with(std::declval<const Fn&>(), std::declval<T&>()));

/// The function asks for std::string where the records borrow their text, so they are to be copied first.
template <class Fn, class T>
concept NeedsOwned = is_borrowed<T> && !Takes<Fn, T> && Takes<Fn, Owned<T>>;

template <class Result, class First, class... Rest>
constexpr bool copies_first_argument(Result (*)(First, Rest...)) {
  return !std::is_reference_v<First> && !std::is_trivially_destructible_v<First>;
}

template <class Result, class Closure, class First, class... Rest>
constexpr bool copies_first_argument(Result (Closure::*)(First, Rest...) const) {
  return copies_first_argument(static_cast<Result (*)(First, Rest...)>(nullptr));
}

template <class F, class T>
constexpr bool copies_record() {
  if constexpr (requires { copies_first_argument(typename F::Pointer{}); }) {
    return copies_first_argument(typename F::Pointer{});
  } else if constexpr (requires { copies_first_argument(&F::operator()); }) {
    return copies_first_argument(decltype(&F::operator()){});
  } else if constexpr (requires { copies_first_argument(&F::template operator()<T>); }) {
    return copies_first_argument(decltype(&F::template operator()<T>){});
  }
  return false;
}

template <class Output, class T, class F, class... Extra>
constexpr void check_borrowing(const Function<F, Extra...>&) {
  if constexpr (is_borrowed<Output> && holds_heap<T>) {
    static_assert(!copies_record<F, T>(),
                  "take the record by const reference: the result borrows text from it, and a copy ends with "
                  "the call");
  }
}

/// The return type is deduced, so that this message comes before the errors of the call itself.
template <class T, class F, class... Extra>
constexpr auto check_call(const Function<F, Extra...>&) {
  static_assert(Takes<Function<F, Extra...>, T>,
                "this function cannot be called with the RDD's record followed by the extra arguments");
}

}  // namespace iskra::detail
