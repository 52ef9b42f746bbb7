#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/base/unique_function.hpp>
#include <iskra/rpc/address.hpp>
#include <iskra/rpc/messages.hpp>
#include <iskra/rpc/settings.hpp>

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace iskra {

namespace detail {

/// All that it takes to reach an endpoint from anywhere.
struct EndpointId {
  PeerId peer = 0;
  std::uint64_t key = 0;  ///< The hash of the endpoint's name.
  PackedHost host{};
  std::uint16_t port = 0;
  Lane lane = Lane::control;
  std::array<char, 61> label{};  ///< The start of the name, for messages to people.

  std::string_view name() const noexcept;
};

struct Target {
  EndpointId id;
  /// The environment that made or decoded the reference. It sends for threads that belong to none.
  std::uint64_t home = 0;
};

/// Gets the reply, or else null and the error.
using ReplyCallback = UniqueFunction<void(AnyMessage*, std::exception_ptr)>;

enum class WithoutCredit : std::uint8_t { wait, give_up };

bool send(const Target& target, AnyMessage& message, WithoutCredit without_credit);
void ask(const Target& target, AnyMessage message, const MessageType& reply_type, const RpcTimeout* timeout,
         ReplyCallback callback);
Future<void> credit(const Target& target);
Target adopt(const EndpointId& id);

/// If the running handler's last send overdrew its credit, the future of that credit's return.
SharedFuture<void> take_overdraft() noexcept;

/// g++ 12 destroys the members of such a temporary twice if it is made within a co_await expression. So what
/// comes of a call that takes one is marked, and must be given a name before it is awaited.
template <class Argument>
concept FragileTemporary =
    !std::is_lvalue_reference_v<Argument> && std::is_aggregate_v<std::remove_cvref_t<Argument>> &&
    !std::is_trivially_destructible_v<std::remove_cvref_t<Argument>>;

template <class Result>
struct AwaitByName : Result {
  explicit AwaitByName(Result result) : Result(std::move(result)) {}
  using Result::operator=;
};

template <class Result, bool is_fragile>
using MarkedIf = std::conditional_t<is_fragile, AwaitByName<Result>, Result>;

template <class R>
ReplyCallback fulfil(Promise<R> promise) {
  return [promise = std::move(promise)](AnyMessage* reply, std::exception_ptr error) mutable {
    if (!reply) {
      promise.set_error(std::move(error));
    } else if constexpr (std::is_void_v<R>) {
      promise.set_value();
    } else {
      promise.set_value(std::move(reply->as<R>()));
    }
  };
}

}  // namespace detail

/// What `send` returns. A coroutine may await it, to go on when it has credit again. Others ignore it.
struct Sent {
  SharedFuture<void> credit;  ///< Empty if the sender still has some.
};

/// The address of an endpoint whose messages are `P::Messages`, here or in another process. It is a plain
/// value that owns nothing: any thread may use it, a lambda may capture it, and a message may carry it.
///
/// A message arrives at most once, and in order with the others from its sender to that receiver. The sender
/// is the running handler or task; other threads send as the environment that gave them the reference.
template <class P>
class RpcEndpointRef {
 public:
  /// Refers to nothing; using it throws `invalid_argument`.
  constexpr RpcEndpointRef() = default;
  explicit constexpr RpcEndpointRef(const detail::Target& target) noexcept : target_(target) {}

  /// Narrows a reference to a part of its messages.
  template <detail::WiderThan<P> Wider>
  constexpr RpcEndpointRef(const RpcEndpointRef<Wider>& other) noexcept : target_(other.target()) {}

  /// Sends one way. What cannot be delivered is logged and counted, not thrown. Out of credit, a thread or
  /// task waits. A handler's message goes anyway: a coroutine should await the result, and an endpoint that
  /// sends on regardless takes no message until the credit is back.
  /// Throws `limit` for a message that is too large, or a queue that is at its bound.
  template <class M>
  auto send(M&& message) const {
    using Message = std::remove_cvref_t<M>;
    if constexpr (accepts<Message>()) {
      auto any = detail::AnyMessage::of<Message>(std::forward<M>(message));
      detail::send(target_, any, detail::WithoutCredit::wait);
    }
    return detail::MarkedIf<Sent, detail::FragileTemporary<M>>(Sent{detail::take_overdraft()});
  }

  /// As `send`, but out of credit it returns false and leaves `message` as it was.
  template <class M>
  [[nodiscard]] bool try_send(M&& message) const {
    using Message = std::remove_cvref_t<M>;
    if constexpr (accepts<Message>()) {
      auto any = detail::AnyMessage::of<Message>(std::forward<M>(message));
      if (detail::send(target_, any, detail::WithoutCredit::give_up)) return true;
      if constexpr (std::is_same_v<M, Message>) message = std::move(any.template as<Message>());
    }
    return false;
  }

  /// Ready when the calling sender has credit with this receiver again, or never will have.
  Future<void> credit() const { return detail::credit(target_); }

  /// The future of the reply. It always ends, if not in a reply then in an Error: `timeout`, `unreachable`,
  /// `refused`, `not_found`, `stopped`, `limit`, `handler_failed`, or the kind that the handler threw.
  template <class M>
  [[nodiscard]] auto ask(M&& message) const {
    return ask_within(std::forward<M>(message), nullptr);
  }

  template <class M>
  [[nodiscard]] auto ask(M&& message, const RpcTimeout& timeout) const {
    return ask_within(std::forward<M>(message), &timeout);
  }

  template <class M>
  [[nodiscard]] auto ask(M&& message, Duration timeout) const {
    return ask(std::forward<M>(message), RpcTimeout{timeout, {}});
  }

  explicit operator bool() const noexcept { return target_.id.peer != 0; }

  /// The endpoint's name, cut to 61 bytes. Valid while this reference is.
  std::string_view name() const noexcept { return target_.id.name(); }

  std::string to_text() const { return '@' + std::string(name()); }

  /// The endpoint's environment, as `RpcPeer::id` names it.
  PeerId peer_id() const noexcept { return target_.id.peer; }

  constexpr const detail::Target& target() const noexcept { return target_; }

  friend bool operator==(const RpcEndpointRef& left, const RpcEndpointRef& right) noexcept {
    return left.target_.id.peer == right.target_.id.peer && left.target_.id.key == right.target_.id.key;
  }

 private:
  template <class M>
  static constexpr bool accepts() {
    constexpr bool listed = detail::is_listed<M, typename P::Messages>;
    static_assert(listed,
                  "the endpoint does not accept this message: add its exact type to the endpoint's "
                  "`using Messages = iskra::Messages<...>`, or send one of the types listed there");
    return listed;
  }

  template <class Argument>
  auto ask_within(Argument&& message, const RpcTimeout* timeout) const {
    using M = std::remove_cvref_t<Argument>;
    using R = ReplyOf<P, M>;
    Promise<R> promise;
    Future<R> reply = promise.future();
    if constexpr (accepts<M>()) {
      static_assert(detail::DeclaresReply<M> || detail::HasReply<P, M>,
                    "this message has no reply: use send, or give the endpoint a receive_and_reply for it, "
                    "or declare `using Reply = ...;` in the message");
      detail::ask(target_, detail::AnyMessage::of<M>(std::forward<Argument>(message)),
                  detail::MessageTypeOf<detail::ReplyMessage<R>>::value, timeout,
                  detail::fulfil(std::move(promise)));
    }
    return detail::MarkedIf<Future<R>, detail::FragileTemporary<Argument>>(std::move(reply));
  }

  detail::Target target_;
};

template <class P>
struct Codec<RpcEndpointRef<P>> {
  static detail::EndpointId save(const RpcEndpointRef<P>& ref) { return ref.target().id; }
  static RpcEndpointRef<P> load(const detail::EndpointId& id) { return RpcEndpointRef<P>(detail::adopt(id)); }
};

}  // namespace iskra
