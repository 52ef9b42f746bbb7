#pragma once

#include "actor_jobs/messages.hpp"
#include "actor_jobs/snapshots.hpp"

#include <iskra/rpc/hosting.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

namespace iskra::actor_jobs {

/// One life of a unit in this process: a single actor, or those of a shard that have had a message. Its
/// actors share it. Any thread may call it.
class HostedUnit : public std::enable_shared_from_this<HostedUnit> {
 public:
  /// `store` is null unless the actors save their state.
  HostedUnit(RpcEnv& environment, std::weak_ptr<detail::ActorSystem> owner,
             RpcEndpointRef<DirectoryProtocol> directory, StartUnit order,
             std::shared_ptr<const ActorKind> actor_kind, std::shared_ptr<SnapshotStore> snapshots);

  /// Reports UnitStarted once it can take messages.
  void start();
  /// Reports UnitEnded once its actors have stopped and their state is saved.
  void stop();
  /// Gives the name an inbox.
  void activate(std::string_view name);

  // For its actors. `name` must stay valid from `enter` to `leave`.

  struct Admission {
    std::optional<ActorExit> refusal;
    /// Valid if an actor of that name is still stopping, and ready when it is worth asking again.
    Future<void> predecessor_gone;
  };

  Admission enter(std::string_view name);
  void leave(std::string_view name, const ActorExit& exit, bool has_children);
  /// As `leave`, for a process that has crashed.
  void vanish(std::string_view name);
  void actor_started();
  void actor_restarts(std::string_view name) const;

  bool is_sharded() const { return spec.shards > 0; }
  detail::ActorParent as_parent(std::string_view name) const { return {std::string(name), id, start_}; }

  RpcEnv& env;
  const std::weak_ptr<detail::ActorSystem> system;
  const ActorSpec spec;
  const ActorUnitId id;
  const bool has_run_before;
  const std::shared_ptr<const ActorKind> kind;
  const std::shared_ptr<SnapshotStore> store;

 private:
  void report_end(const ActorExit& exit) const;

  const RpcEndpointRef<DirectoryProtocol> directory_;
  const std::int64_t start_;

  std::mutex mutex_;
  std::unordered_set<std::string_view> living_;
  std::multimap<std::string, Promise<void>, std::less<>> successors_;
  std::map<std::string, ActorExit, std::less<>> dead_;
  std::optional<ActorExit> exit_;  // Set once no actor may enter.
};

}  // namespace iskra::actor_jobs
