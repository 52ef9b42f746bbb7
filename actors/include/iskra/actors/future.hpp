#pragma once

#include <iskra/base/error.hpp>
#include <iskra/base/time.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace iskra {

template <class T>
class Promise;
template <class T>
class SharedFuture;

namespace detail {

/// Runs once, when a future becomes ready, and is then deleted.
struct Continuation {
  virtual ~Continuation() = default;
  virtual void run() noexcept = 0;
  Continuation* next = nullptr;
};

template <class F>
struct ContinuationOf final : Continuation {
  explicit ContinuationOf(F body) : function(std::move(body)) {}
  void run() noexcept override { function(); }
  F function;
};

/// What a promise and its future share, but for the value.
class FutureCore {
 public:
  bool is_ready() const noexcept;
  void subscribe(std::unique_ptr<Continuation> continuation) noexcept;
  void complete() noexcept;
  void abandon() noexcept;
  bool wait(std::optional<Duration> timeout, std::string_view what);
  bool wait_quietly(std::optional<Duration> timeout, std::string_view what) noexcept;

  std::exception_ptr error;

 private:
  std::atomic<Continuation*> continuations_{nullptr};
};

struct Nothing {};

template <class T>
struct FutureState : FutureCore {
  std::optional<std::conditional_t<std::is_void_v<T>, Nothing, T>> value;
};

}  // namespace detail

/// A value or an exception that arrives later. One owner at a time, on any thread.
///
/// Waiting blocks a thread, suspends a simulated thread, and runs the seeded loop when called from outside
/// it. Waiting inside a handler would stop that handler's loop, so it throws `invalid_argument` at once.
/// `what` completes "waits for ..." in the report of a long or hopeless wait.
template <class T>
class [[nodiscard]] Future {
 public:
  using Value = T;

  Future() = default;
  Future(Future&&) noexcept = default;
  Future& operator=(Future&&) noexcept = default;

  bool is_valid() const noexcept { return state_ != nullptr; }
  bool is_ready() const { return state().is_ready(); }

  /// The exception of a ready future, or null.
  std::exception_ptr error() const { return is_ready() ? state_->error : nullptr; }

  /// Waits, then moves the value out or throws the exception. The future is no longer valid afterwards.
  /// A ready future may be read anywhere, also in a handler.
  T get(std::string_view what = {}) {
    wait(what);
    const auto state = std::move(state_);
    if (state->error) std::rethrow_exception(state->error);
    if constexpr (!std::is_void_v<T>) return std::move(*state->value);
  }

  void wait(std::string_view what = {}) const { state().wait(std::nullopt, what); }

  /// False if the future is not ready after `timeout`.
  bool wait_for(Duration timeout, std::string_view what = {}) const { return state().wait(timeout, what); }

  /// For destructors: returns false wherever `wait` would throw.
  bool wait_quietly(std::optional<Duration> timeout = std::nullopt,
                    std::string_view what = {}) const noexcept {
    return state_ && state_->wait_quietly(timeout, what);
  }

  /// Calls `callback(ready_future)` on the thread that fulfils the promise, or now if that has happened.
  /// It must neither throw nor wait. Actors use `Actor::when_ready`. Consumes the future.
  template <class F>
  requires std::is_invocable_v<F&, Future>
  void on_ready(F callback) {
    detail::FutureCore& core = state();
    auto body = [callback = std::move(callback), ready = std::move(*this)]() mutable {
      callback(std::move(ready));
    };
    core.subscribe(std::make_unique<detail::ContinuationOf<decltype(body)>>(std::move(body)));
  }

  /// The future of `function(value)`, called where `on_ready` would be. Exceptions pass through.
  template <class F>
  auto then(F function) {
    auto apply = [function = std::move(function)](Future& ready) mutable {
      if constexpr (std::is_void_v<T>) {
        ready.get();
        return function();
      } else {
        return function(ready.get());
      }
    };
    Promise<std::invoke_result_t<decltype(apply)&, Future&>> promise;
    auto result = promise.future();
    on_ready([apply = std::move(apply), promise = std::move(promise)](Future ready) mutable {
      promise.set_from([&] { return apply(ready); });
    });
    return result;
  }

  /// Consumes the future, for a result that several callers wait for.
  SharedFuture<T> share() { return SharedFuture<T>(std::move(*this)); }

 private:
  friend class Promise<T>;
  friend class SharedFuture<T>;

  explicit Future(std::shared_ptr<detail::FutureState<T>> state) : state_(std::move(state)) {}

  detail::FutureState<T>& state() const {
    if (!state_) throw Error(ErrorKind::invalid_argument, "this future is empty, or its result was taken");
    return *state_;
  }

  std::shared_ptr<detail::FutureState<T>> state_;
};

/// A future that may be copied, and read by many threads at once. It waits as a Future does.
template <class T>
class SharedFuture {
 public:
  SharedFuture() = default;
  explicit SharedFuture(Future<T> future) : state_(std::move(future.state_)) {}

  bool is_valid() const noexcept { return state_ != nullptr; }
  bool is_ready() const { return view().is_ready(); }
  void wait(std::string_view what = {}) const { view().wait(what); }
  bool wait_for(Duration timeout, std::string_view what = {}) const { return view().wait_for(timeout, what); }

  bool wait_quietly(std::optional<Duration> timeout = std::nullopt,
                    std::string_view what = {}) const noexcept {
    return view().wait_quietly(timeout, what);
  }

  /// A const reference to the value, valid while any copy of this future lives.
  decltype(auto) get(std::string_view what = {}) const {
    wait(what);
    if (state_->error) std::rethrow_exception(state_->error);
    if constexpr (!std::is_void_v<T>) return std::as_const(*state_->value);
  }

  template <class F>
  requires std::is_invocable_v<F&, SharedFuture>
  void on_ready(F callback) const {
    view().on_ready([callback = std::move(callback)](Future<T> ready) mutable { callback(ready.share()); });
  }

 private:
  Future<T> view() const noexcept { return Future<T>(state_); }

  std::shared_ptr<detail::FutureState<T>> state_;
};

/// The writing end of a Future. One owner at a time, on any thread. The first result counts and later ones
/// are ignored. A promise destroyed without a result fails its future with `ErrorKind::stopped`.
template <class T>
class Promise {
 public:
  Promise() : state_(std::make_shared<detail::FutureState<T>>()) {}
  Promise(Promise&&) noexcept = default;

  Promise& operator=(Promise&& other) noexcept {
    Promise taken = std::move(other);
    state_.swap(taken.state_);
    return *this;
  }

  ~Promise() {
    if (is_pending()) state_->abandon();
  }

  /// Call it once.
  Future<T> future() const { return Future<T>(state_); }

  bool is_pending() const noexcept { return state_ && !state_->is_ready(); }

  /// Takes no argument if T is void.
  template <class... Arguments>
  void set_value(Arguments&&... arguments) {
    if (!is_pending()) return;
    state_->value.emplace(std::forward<Arguments>(arguments)...);
    state_->complete();
  }

  void set_error(std::exception_ptr error) noexcept {
    if (!is_pending()) return;
    state_->error = std::move(error);
    state_->complete();
  }

  template <class Exception>
  requires std::is_base_of_v<std::exception, Exception>
  void set_error(Exception error) noexcept { set_error(std::make_exception_ptr(std::move(error))); }

  /// Sets what `function()` returns or throws.
  template <class F>
  void set_from(F&& function) noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        function();
        set_value();
      } else {
        set_value(function());
      }
    } catch (...) {
      set_error(std::current_exception());
    }
  }

 private:
  std::shared_ptr<detail::FutureState<T>> state_;
};

template <class T = void, class... Arguments>
Future<T> ready_future(Arguments&&... arguments) {
  Promise<T> promise;
  promise.set_value(std::forward<Arguments>(arguments)...);
  return promise.future();
}

/// `error` is an exception or a std::exception_ptr.
template <class T, class Exception>
Future<T> failed_future(Exception error) {
  Promise<T> promise;
  promise.set_error(std::move(error));
  return promise.future();
}

}  // namespace iskra
