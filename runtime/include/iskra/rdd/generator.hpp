#pragma once

#include <concepts>
#include <coroutine>
#include <cstddef>
#include <exception>
#include <iterator>
#include <memory>
#include <utility>

namespace iskra {

/// A range that a coroutine fills with `co_yield`, one record at a time, so that a function can produce
/// more than fits in memory. It can be read once.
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
      current = std::addressof(value);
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
