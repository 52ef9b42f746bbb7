#pragma once

#include <iskra/actor_jobs/actors.hpp>

#include <string_view>
#include <utility>

namespace iskra {

namespace detail {
class Incarnation;
}

/// A spawned endpoint that has children, a key or saved state. Any RpcEndpoint can be spawned; derive from
/// this for the methods below, which are for handlers and hooks, not the constructor.
///
/// To save state, have a public member `saved_state`, of a struct with a `type_name` and a `type_version`. It
/// is restored between the constructor and `on_start`, and saved by `save_state` and at an orderly stop. To
/// read an older version's snapshots, that struct declares `using Previous = Older;` and
/// `static Newer migrate(Older)`.
class ClusterEndpoint : public RpcEndpoint {
 protected:
  /// What it spawns is stopped when this actor ends or restarts. It must not outlive this object.
  Actors actors() const { return Actors(life().system(), &life()); }

  /// In a sharded group, the key that this actor stands for. Otherwise empty.
  std::string_view key() const;

  /// Ready once `saved_state` as it is now, or a later one, would survive a crash. If it fails, the snapshot
  /// is the old state or the new. It does fail once the actor has been replaced.
  Future<void> save_state() const { return life().save_state(); }

  /// For a handler to return: the asker gets `reply` only once the state is saved.
  template <class Reply>
  Future<Reply> reply_when_saved(Reply reply) const {
    return save_state().then([reply = std::move(reply)]() mutable { return std::move(reply); });
  }

 private:
  friend class detail::Incarnation;

  detail::ActorLife& life() const;

  detail::ActorLife* life_ = nullptr;
};

}  // namespace iskra
