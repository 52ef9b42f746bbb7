#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace iskra {

template <class Signature>
class UniqueFunction;

/// Like std::function, but move-only, so that a callable may own a Promise or a message.
/// A callable of up to five words is stored without an allocation.
template <class Result, class... Arguments>
class UniqueFunction<Result(Arguments...)> {
 public:
  UniqueFunction() noexcept = default;
  UniqueFunction(std::nullptr_t) noexcept {}

  template <class F>
  requires(!std::is_same_v<F, UniqueFunction> && std::is_invocable_r_v<Result, F&, Arguments...>)
      UniqueFunction(F function) {
    if constexpr (is_inline<F>) {
      ::new (storage_) F(std::move(function));
    } else {
      ::new (storage_) F*(new F(std::move(function)));
    }
    call_ = &call<F>;
    relocate_ = &relocate<F>;
  }

  UniqueFunction(UniqueFunction&& other) noexcept { take(other); }

  UniqueFunction& operator=(UniqueFunction&& other) noexcept {
    if (this != &other) {
      const UniqueFunction previous = std::move(*this);
      take(other);
    }
    return *this;
  }

  ~UniqueFunction() {
    if (call_) relocate_(storage_, nullptr);
  }

  explicit operator bool() const noexcept { return call_ != nullptr; }

  Result operator()(Arguments... arguments) const {
    return call_(storage_, std::forward<Arguments>(arguments)...);
  }

 private:
  static constexpr std::size_t inline_bytes = 5 * sizeof(void*);

  template <class F>
  static constexpr bool is_inline = sizeof(F) <= inline_bytes &&
                                    alignof(F) <= alignof(void*) && std::is_nothrow_move_constructible_v<F>;

  template <class F>
  static F* stored(void* storage) noexcept {
    if constexpr (is_inline<F>) {
      return std::launder(static_cast<F*>(storage));
    } else {
      return *std::launder(static_cast<F**>(storage));
    }
  }

  template <class F>
  static Result call(void* storage, Arguments&&... arguments) {
    return static_cast<Result>((*stored<F>(storage))(std::forward<Arguments>(arguments)...));
  }

  /// Ends the callable in `from`, after moving it to `to` unless that is null.
  template <class F>
  static void relocate(void* from, void* to) noexcept {
    F* function = stored<F>(from);
    if constexpr (is_inline<F>) {
      if (to) ::new (to) F(std::move(*function));
      function->~F();
    } else if (to) {
      ::new (to) F*(function);
    } else {
      delete function;
    }
  }

  void take(UniqueFunction& other) noexcept {
    call_ = std::exchange(other.call_, nullptr);
    relocate_ = other.relocate_;
    if (call_) relocate_(other.storage_, storage_);
  }

  Result (*call_)(void*, Arguments&&...) = nullptr;
  void (*relocate_)(void*, void*) noexcept = nullptr;
  alignas(void*) mutable unsigned char storage_[inline_bytes];
};

}  // namespace iskra
