#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/rdd/function.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

namespace iskra {

class ClusterEndpoint;

namespace detail {

template <class E>
concept SavesState = requires(E& actor) {
  actor.saved_state;
};

/// The oldest version is tried last, and each migration brings the state one version forward.
template <class State, class Newest = State>
State load_state(const StateSnapshot& snapshot) {
  static_assert(
      NamedType<State>,
      "saved state outlives the program: give its struct `static constexpr std::string_view type_name` "
      "and `static constexpr int type_version`");
  if (snapshot.fingerprint == fingerprint<State>()) return decode<State>(snapshot.data);
  if constexpr (requires { typename State::Previous; }) {
    return State::migrate(load_state<typename State::Previous, Newest>(snapshot));
  } else {
    refuse_snapshot(snapshot, Newest::type_name, Newest::type_version);
  }
}

template <class E, class Arguments>
struct ActorKindOf final : ActorKind {
  ActorKindOf() = default;
  explicit ActorKindOf(Arguments arguments) : state(std::move(arguments)) {}

  const EndpointType& type() const override { return EndpointTypeOf<E>::value; }

  std::unique_ptr<RpcEndpoint> make() const override {
    return std::apply([](const auto&... arguments) { return std::make_unique<E>(arguments...); }, state);
  }

  StateSnapshot save([[maybe_unused]] const RpcEndpoint& actor) const override {
    if constexpr (SavesState<E>) {
      using State = decltype(E::saved_state);
      return {std::string(State::type_name), State::type_version, fingerprint<State>(),
              encode(static_cast<const E&>(actor).saved_state)};
    } else {
      return {};
    }
  }

  void restore([[maybe_unused]] RpcEndpoint& actor,
               [[maybe_unused]] const StateSnapshot& snapshot) const override {
    if constexpr (SavesState<E>)
      static_cast<E&>(actor).saved_state = load_state<decltype(E::saved_state)>(snapshot);
  }

  Arguments state;
};

template <class... Ms>
std::vector<std::uint64_t> wire_ids(Messages<Ms...> /*list*/) {
  std::vector<std::uint64_t> ids;
  for (const MessageType* type : std::initializer_list<const MessageType*>{&MessageTypeOf<Ms>::value...}) {
    if (type->codec) ids.push_back(type->codec->wire_id());
  }
  return ids;
}

template <class E>
ActorSpec describe_actor(SpawnOptions options, int shards) {
  static_assert(!SavesState<E> || std::derived_from<E, ClusterEndpoint>,
                "an actor with a `saved_state` must derive from iskra::ClusterEndpoint");
  return {.options = std::move(options),
          .shards = shards,
          .saves_state = SavesState<E>,
          .class_id = undeclared_wire_id(0, typeid(E)),
          .messages = wire_ids(typename E::Messages{})};
}

template <class E, class... Arguments>
ActorSpec ship_actor(SpawnOptions options, int shards, Arguments... arguments) {
  using Shipped = std::tuple<ExtraArgument<Arguments>...>;
  static_assert(
      Encodable<Shipped>,
      "an actor's arguments travel to its executor, so they must be encodable; spawn_on_driver takes "
      "any that can be copied");
  ActorSpec spec = describe_actor<E>(std::move(options), shards);
  spec.kind = ship_object<ActorKind, ActorKindOf<E, Shipped>>(Shipped(std::move(arguments)...));
  return spec;
}

}  // namespace detail
}  // namespace iskra
