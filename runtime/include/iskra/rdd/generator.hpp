#pragma once

#include <concepts>
#include <coroutine>
#include <cstddef>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {
namespace detail {

/// g++ 12 destroys the members of an aggregate twice if it is made within a co_yield expression.
#if !defined(__clang__) && __GNUC__ < 13
template <class T>
inline constexpr bool is_unsafe_to_yield = std::is_aggregate_v<T> && !std::is_trivially_destructible_v<T>;
template <template <class...> class Holder, class... Parts>
inline constexpr bool is_unsafe_to_yield<Holder<Parts...>> =
    (std::is_aggregate_v<Holder<Parts...>> && !std::is_trivially_destructible_v<Holder<Parts...>>) ||
    (is_unsafe_to_yield<Parts> || ...);
#else
template <class T>
inline constexpr bool is_unsafe_to_yield = false;
#endif

}  // namespace detail

/// A range that a coroutine fills with `co_yield`, one record at a time, so that a function can produce
/// more than fits in memory. It can be read once. A variable is yielded as a copy, unless as
/// `std::ref(variable)`, which lets the reader move from it.
template <std::movable T>
class Generator {
 public:
  struct promise_type {
    /// Holds the copy of an lvalue while the coroutine is suspended, so that the reader may move from it.
    struct YieldedCopy : std::suspend_always {
      T copy;
      void await_suspend(std::coroutine_handle<promise_type> coroutine) noexcept {
        coroutine.promise().current = std::addressof(copy);
      }
    };

    Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    std::suspend_always yield_value(T&& value) noexcept {
      static_assert(
          !detail::is_unsafe_to_yield<T>,
          "put the record in a variable, and write `co_yield record` or `co_yield std::ref(record)`: "
          "g++ 12 frees a struct twice if it is made within a co_yield");
      return yield_value(std::ref(value));
    }
    template <std::same_as<T> Lent>
    std::suspend_always yield_value(std::reference_wrapper<Lent> value) noexcept {
      current = std::addressof(value.get());
      return {};
    }
    YieldedCopy yield_value(const T& value) { return {{}, value}; }
    void return_void() const noexcept {}
    void unhandled_exception() noexcept { error = std::current_exception(); }

    T* current = nullptr;
    std::exception_ptr error;
  };
  using Handle = std::coroutine_handle<promise_type>;

  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Handle coroutine) : coroutine_(coroutine) {}

    T& operator*() const noexcept { return *coroutine_.promise().current; }
    Iterator& operator++() {
      coroutine_.resume();
      if (coroutine_.promise().error) std::rethrow_exception(coroutine_.promise().error);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const noexcept { return coroutine_.done(); }

   private:
    Handle coroutine_;
  };

  Generator(Generator&& other) noexcept : coroutine_(std::exchange(other.coroutine_, {})) {}
  Generator& operator=(Generator other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~Generator() {
    if (coroutine_) coroutine_.destroy();
  }

  /// At the first record that no iterator has passed.
  Iterator begin() {
    Iterator position(coroutine_);
    if (coroutine_.promise().current == nullptr && !coroutine_.done()) ++position;
    return position;
  }
  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  explicit Generator(Handle coroutine) : coroutine_(coroutine) {}

  Handle coroutine_;
};

}  // namespace iskra
