#pragma once

#include <iskra/actor_jobs/actor_kind.hpp>
#include <iskra/actor_jobs/groups.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace iskra {

/// Starts, finds, watches and stops an application's actors. `Context::actors()` gives one, and
/// `ClusterEndpoint::actors()` one whose actors become that actor's children. Any thread may use it. No call
/// waits: `get()` the future, or in a handler give it a name and `co_await` that.
///
/// Bad options throw ErrorKind::invalid_argument. A spawn's future fails with `already_exists` for a name in
/// use, `not_found` or `limit` if there is no such place or no room, or with what the actor's start threw.
class Actors {
 public:
  /// A Future that cannot be awaited without a name, since g++ 12 would destroy the options twice.
  template <class T>
  using Spawned = detail::AwaitByName<Future<T>>;

  explicit Actors(std::shared_ptr<detail::ActorSystem> system, detail::ActorLife* parent = nullptr)
      : system_(std::move(system)), parent_(parent) {}

  /// For a task, or an endpoint that is no ClusterEndpoint. What it spawns has no parent.
  static Actors current() { return Actors(detail::ActorSystem::current()); }

  /// Starts `E(arguments...)`. The arguments are kept, for restarts.
  template <Endpoint E, std::copy_constructible... Arguments>
  Spawned<RpcEndpointRef<E>> spawn(SpawnOptions options, Arguments... arguments) const {
    return typed<E>(start(detail::ship_actor<E>(std::move(options), 0, std::move(arguments)...)));
  }

  // The name's type is deduced because g++ would also try to make a string of braced options.
  template <Endpoint E, std::convertible_to<std::string_view> Name, std::copy_constructible... Arguments>
  Spawned<RpcEndpointRef<E>> spawn(const Name& name, Arguments... arguments) const {
    return spawn<E>(SpawnOptions{.name = std::string(name)}, std::move(arguments)...);
  }

  /// From the driver only. The arguments stay there, so they may be RDDs, or `std::ref(context)`.
  template <Endpoint E, std::copy_constructible... Arguments>
  Spawned<RpcEndpointRef<E>> spawn_on_driver(SpawnOptions options, Arguments... arguments) const {
    using Kind = detail::ActorKindOf<E, std::tuple<Arguments...>>;
    options.placement = Placement::on_driver();
    return typed<E>(start(detail::describe_actor<E>(std::move(options), 0),
                          std::make_shared<Kind>(std::tuple<Arguments...>(std::move(arguments)...))));
  }

  /// Starts the actors "name#0", "name#1" and so on, spread out unless another placement is given. If one
  /// cannot start, the others are stopped.
  template <Endpoint E, std::copy_constructible... Arguments>
  Spawned<ActorPool<E>> spawn_pool(SpawnOptions options, int size, Arguments... arguments) const {
    return Spawned<ActorPool<E>>(
        start_pool(detail::ship_actor<E>(std::move(options), 0, std::move(arguments)...), size)
            .then([](const std::vector<detail::Target>& targets) {
              return ActorPool<E>(std::vector<RpcEndpointRef<E>>(targets.begin(), targets.end()));
            }));
  }

  /// Keys are hashed to `shards` parts (1 to 4096). The options apply to each part: it is placed, spread out
  /// by default, and moved as a whole.
  template <Endpoint E, std::copy_constructible... Arguments>
  Spawned<ShardedActors<E>> spawn_sharded(SpawnOptions options, int shards, Arguments... arguments) const {
    return Spawned<ShardedActors<E>>(
        start_shards(detail::ship_actor<E>(std::move(options), shards, std::move(arguments)...))
            .then([shards](const detail::Target& group) {
              return ShardedActors<E>(RpcEndpointRef<E>(group), shards);
            }));
  }

  /// Fails with `not_found` if no such actor lives, and with `refused` unless it accepts all of P's messages.
  template <Protocol P>
  Future<RpcEndpointRef<P>> lookup(std::string name) const {
    return system_->look_up(std::move(name), detail::wire_ids(typename P::Messages{}), false)
        .then([](const detail::FoundActor& found) { return RpcEndpointRef<P>(found.target); });
  }

  template <Protocol P>
  Future<ShardedActors<P>> lookup_sharded(std::string name) const {
    return system_->look_up(std::move(name), detail::wire_ids(typename P::Messages{}), true)
        .then([](const detail::FoundActor& found) {
          return ShardedActors<P>(RpcEndpointRef<P>(found.target), found.shards);
        });
  }

  /// Ready when the actor has ended for good, or at once if it has. A restart is no end.
  template <class P>
  Future<ActorExit> watch(const RpcEndpointRef<P>& actor) const {
    return system_->watch(actor.target().id);
  }

  /// Stops the actor after the messages that it has or that this process has sent it, and then its children.
  /// When the future is ready its state is saved and its name is free.
  template <class P>
  Future<void> stop(const RpcEndpointRef<P>& actor) const {
    return system_->stop(actor.target().id);
  }

  template <class P>
  Future<void> stop(const ShardedActors<P>& group) const {
    return stop(group.group_);
  }

  template <class P>
  Future<void> stop(const ActorPool<P>& pool) const {
    std::vector<Future<void>> stops;
    for (const auto& member : pool.members()) stops.push_back(stop(member));
    return when_all(std::move(stops));
  }

 private:
  template <class E>
  static Spawned<RpcEndpointRef<E>> typed(Future<detail::Target> target) {
    return Spawned<RpcEndpointRef<E>>(
        target.then([](const detail::Target& started) { return RpcEndpointRef<E>(started); }));
  }

  Future<detail::Target> start(detail::ActorSpec spec,
                               std::shared_ptr<const detail::ActorKind> kind = nullptr) const;
  Future<std::vector<detail::Target>> start_pool(detail::ActorSpec spec, int size) const;
  Future<detail::Target> start_shards(detail::ActorSpec spec) const;

  std::shared_ptr<detail::ActorSystem> system_;
  detail::ActorLife* parent_;
};

}  // namespace iskra
