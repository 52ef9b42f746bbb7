#pragma once

// Makes a function that returns an iskra::Future a coroutine of the endpoint that calls it.

#include <iskra/actors/future.hpp>
#include <iskra/base/unique_function.hpp>
#include <iskra/rpc/rpc_endpoint_ref.hpp>

#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {

class RpcEndpoint;

namespace detail {

class Inbox;
class Mailbox;
struct Origin;

/// Runs functions as handlers of one endpoint, ahead of its messages, unless it has gone. For any thread.
struct Poster {
  void operator()(UniqueFunction<void()> function) const;

  std::shared_ptr<Mailbox> mailbox;
  std::uint32_t generation = 0;
};

/// Ties a coroutine to the endpoint whose code is running, which destroys it if it ends first.
class CoroutineFrame {
 public:
  /// Throws `invalid_argument` outside an endpoint, and `limit` if that has too many coroutines.
  CoroutineFrame();
  CoroutineFrame(const CoroutineFrame&) = delete;
  CoroutineFrame& operator=(const CoroutineFrame&) = delete;
  ~CoroutineFrame();

  Poster poster() const;
  void resume();

 protected:
  std::coroutine_handle<> handle_;

 private:
  friend class Inbox;

  Inbox* inbox_ = nullptr;
  CoroutineFrame* older_ = nullptr;
  CoroutineFrame* newer_ = nullptr;
  std::shared_ptr<const Origin> origin_;
};

/// Awaits a Future or a SharedFuture.
template <class AnyFuture>
struct Awaiter {
  bool await_ready() const { return future.is_ready(); }

  template <class CoroutinePromise>
  void await_suspend(std::coroutine_handle<CoroutinePromise> coroutine) {
    CoroutineFrame& frame = coroutine.promise();
    future.on_ready([this, &frame, post = frame.poster()](AnyFuture ready) {
      post([this, &frame, ready = std::move(ready)]() mutable {
        future = std::move(ready);
        frame.resume();
      });
    });
  }

  auto await_resume() { return future.get(); }

  AnyFuture future;
};

struct CreditAwaiter : Awaiter<SharedFuture<void>> {
  bool await_ready() const { return !future.is_valid() || future.is_ready(); }
  void await_resume() const noexcept {}
};

template <class Awaitable>
inline constexpr bool needs_name = false;
template <class Result>
inline constexpr bool needs_name<AwaitByName<Result>> = true;

template <class T>
Awaiter<Future<T>> awaiter_of(Future<T>& future) {
  return {std::move(future)};
}

template <class T>
Awaiter<SharedFuture<T>> awaiter_of(const SharedFuture<T>& future) {
  return {future};
}

inline CreditAwaiter awaiter_of(const Sent& sent) { return {{sent.credit}}; }

template <class T>
class CoroutineResult : public CoroutineFrame {
 public:
  template <class Value = T>
  void return_value(Value&& value) {
    promise_.set_value(std::forward<Value>(value));
  }

 protected:
  Promise<T> promise_;
};

template <>
class CoroutineResult<void> : public CoroutineFrame {
 public:
  void return_void() { promise_.set_value(); }

 protected:
  Promise<void> promise_;
};

template <class T>
class CoroutinePromise : public CoroutineResult<T> {
 public:
  Future<T> get_return_object() {
    this->handle_ = std::coroutine_handle<CoroutinePromise>::from_promise(*this);
    return this->promise_.future();
  }

  std::suspend_never initial_suspend() const noexcept { return {}; }
  std::suspend_never final_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { this->promise_.set_error(std::current_exception()); }

  template <class Awaitable>
  auto await_transform(Awaitable&& awaitable) {
    static_assert(!needs_name<Awaitable>,
                  "name the message, or the result, before co_await: `auto reply = ref.ask(Message{text}); "
                  "co_await reply;` (g++ 12 destroys a temporary's members twice within co_await)");
    if constexpr (requires { detail::awaiter_of(awaitable); }) {
      return detail::awaiter_of(awaitable);
    } else {
      static_assert(
          requires { to_future(std::forward<Awaitable>(awaitable)); },
          "an endpoint can co_await a Future, a SharedFuture, a send, or a type with a to_future()");
      auto future = to_future(std::forward<Awaitable>(awaitable));
      return detail::awaiter_of(future);
    }
  }
};

/// A coroutine outlives its caller's arguments and a lambda's captures, but not its endpoint.
template <class Parameter, class Referred = std::remove_cvref_t<Parameter>>
concept OutlivesCoroutine =
    !std::is_reference_v<Parameter> || std::is_convertible_v<Referred*, const RpcEndpoint*>;

}  // namespace detail
}  // namespace iskra

template <class T, class... Parameters>
struct std::coroutine_traits<iskra::Future<T>, Parameters...> {
  static_assert(
      (iskra::detail::OutlivesCoroutine<Parameters> && ...),
      "a coroutine must take its message and other parameters by value, and be an endpoint's method or a "
      "plain function: what a reference or a lambda's capture refers to is gone after the first co_await");

  using promise_type = iskra::detail::CoroutinePromise<T>;
};
