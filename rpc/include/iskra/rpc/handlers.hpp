#pragma once

#include <iskra/rpc/rpc_endpoint.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace iskra::detail {

class Environment;
struct Origin;

/// The way back to an asker. Any thread may use it, once. For a one-way message it leads nowhere.
struct Responder {
  void reply(AnyMessage message) const noexcept;
  void fail(const std::exception_ptr& error) const noexcept;

  std::shared_ptr<Environment> environment;
  std::shared_ptr<const Origin> origin;
  std::uint64_t ask = 0;
};

/// An endpoint's handlers for one type of message. One of the two may be null.
struct Handler {
  const MessageType* type;
  void (*receive)(RpcEndpoint& endpoint, AnyMessage& message);
  void (*answer)(RpcEndpoint& endpoint, AnyMessage& message, const Responder& responder);
};

struct EndpointType {
  std::span<const Handler> handlers;
  bool hears_network;  ///< Whether it overrides a network hook; the others need not be woken for one.
};

template <class R, class F>
void reply_with(const Responder& responder, F&& compute) {
  if constexpr (std::is_void_v<R>) {
    compute();
    responder.reply(AnyMessage::of(std::monostate{}));
  } else {
    responder.reply(AnyMessage::of<R>(compute()));
  }
}

template <class E, class M>
void answer(RpcEndpoint& endpoint, AnyMessage& message, const Responder& responder) {
  using R = ReplyOf<E, M>;
  using Result = HandlerResult<E, M>;
  static_assert(std::is_same_v<typename Awaited<Result>::Type, R>,
                "receive_and_reply must return the message's Reply type, or a Future of it");
  const auto handle = [&] { return static_cast<E&>(endpoint).receive_and_reply(std::move(message.as<M>())); };
  if constexpr (std::is_same_v<Result, R>) {
    reply_with<R>(responder, handle);
  } else {
    handle().on_ready([responder](Future<R> ready) {
      if (const std::exception_ptr error = ready.error()) return responder.fail(error);
      reply_with<R>(responder, [&] { return ready.get(); });
    });
  }
}

template <class E, class M>
constexpr Handler handler_of() {
  static_assert(HasReceive<E, M> || HasReply<E, M>,
                "a type in Messages has no handler: give the endpoint a public `void receive(Message)` or "
                "`Reply receive_and_reply(Message)`");
  Handler handler{&MessageTypeOf<M>::value, nullptr, nullptr};
  if constexpr (HasReceive<E, M>) {
    handler.receive = [](RpcEndpoint& endpoint, AnyMessage& message) {
      const auto handle = [&] { return static_cast<E&>(endpoint).receive(std::move(message.as<M>())); };
      if constexpr (std::is_convertible_v<decltype(handle()), Future<void>>) {
        report_failure(endpoint, handle());
      } else {
        handle();
      }
    };
  }
  if constexpr (HasReply<E, M>) handler.answer = answer<E, M>;
  return handler;
}

template <class E>
concept KeepsNetworkHooks = requires {
  { &E::on_connected } -> std::same_as<decltype(&RpcEndpoint::on_connected)>;
  { &E::on_disconnected } -> std::same_as<decltype(&RpcEndpoint::on_disconnected)>;
  { &E::on_network_error } -> std::same_as<decltype(&RpcEndpoint::on_network_error)>;
};

template <class E, class List = typename E::Messages>
struct EndpointTypeOf;

template <class E, class... Ms>
struct EndpointTypeOf<E, Messages<Ms...>> {
  static constexpr std::array<Handler, sizeof...(Ms)> handlers{handler_of<E, Ms>()...};
  static constexpr EndpointType value{handlers, !KeepsNetworkHooks<E>};
};

}  // namespace iskra::detail
