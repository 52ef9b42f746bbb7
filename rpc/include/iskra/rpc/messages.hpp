#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/rpc/any_message.hpp>

#include <type_traits>
#include <utility>
#include <variant>

namespace iskra {

/// The types that an endpoint accepts: `using Messages = iskra::Messages<Offer, GetBest>;`.
template <class... Ms>
struct Messages {};

/// A type with such a list: an endpoint's class, or a bare struct that stands for any endpoint that accepts
/// those messages. Under a bare struct, a message that is asked declares `using Reply = ...;`.
template <class P>
concept Protocol = requires {
  typename P::Messages;
};

namespace detail {

template <class M, class List>
inline constexpr bool is_listed = false;
template <class M, class... Ms>
inline constexpr bool is_listed<M, Messages<Ms...>> = (std::is_same_v<M, Ms> || ...);

template <class Part, class Whole>
inline constexpr bool is_sublist = false;
template <class... Ms, class Whole>
inline constexpr bool is_sublist<Messages<Ms...>, Whole> = (is_listed<Ms, Whole> && ...);

template <class Wider, class P>
concept WiderThan = !std::is_same_v<Wider, P> && is_sublist<typename P::Messages, typename Wider::Messages>;

template <class E, class M>
concept HasReceive = requires(E& endpoint, M message) {
  endpoint.receive(std::move(message));
};

template <class E, class M>
concept HasReply = requires(E& endpoint, M message) {
  endpoint.receive_and_reply(std::move(message));
};

template <class M>
concept DeclaresReply = requires {
  typename M::Reply;
};

template <class Result>
struct Awaited {
  using Type = Result;
};

template <class Value>
struct Awaited<Future<Value>> {
  using Type = Value;
};

template <class Result>
struct AwaitByName;

template <class Result>
struct Awaited<AwaitByName<Result>> : Awaited<Result> {};

template <class E, class M>
using HandlerResult = std::remove_cvref_t<decltype(std::declval<E&>().receive_and_reply(std::declval<M>()))>;

template <class P, class M>
auto find_reply() {
  if constexpr (DeclaresReply<M>) {
    return std::type_identity<typename M::Reply>{};
  } else if constexpr (HasReply<P, M>) {
    return std::type_identity<typename Awaited<HandlerResult<P, M>>::Type>{};
  } else {
    return std::type_identity<void>{};
  }
}

/// What travels for a reply of type R.
template <class R>
using ReplyMessage = std::conditional_t<std::is_void_v<R>, std::monostate, R>;

}  // namespace detail

/// What asking a P with an M gives.
template <class P, class M>
using ReplyOf = typename decltype(detail::find_reply<P, M>())::type;

}  // namespace iskra
