#pragma once

#include "actor_jobs/messages.hpp"
#include "actor_jobs/snapshots.hpp"
#include "actor_jobs/unit_meter.hpp"

#include <iskra/rpc/hosting.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

namespace iskra::actor_jobs {

class LocalSystem;

/// One life of a unit in this process: a single actor, or those of a shard that have had a message. Its
/// actors share it. Any thread may call it.
class HostedUnit : public std::enable_shared_from_this<HostedUnit> {
 public:
  /// `store` is null unless the actors save their state.
  HostedUnit(RpcEnv& environment, std::weak_ptr<LocalSystem> owner,
             RpcEndpointRef<DirectoryProtocol> directory, StartUnit order,
             std::shared_ptr<const ActorKind> actor_kind, std::shared_ptr<SnapshotStore> snapshots);

  /// Reports UnitStarted once it can take messages.
  void start();
  /// Reports UnitEnded once its actors, also those still being built, have handled their messages and saved.
  void stop();
  /// Gives the name an inbox.
  void activate(std::string_view name);

  /// Nothing if it has not changed since the last one.
  std::optional<UnitSample> sample();

  // For its actors. `name` must stay valid from `enter` to `leave`.

  struct Admission {
    std::optional<ActorExit> refusal;
    /// Valid if an actor of that name is still stopping, and ready when it is worth asking again.
    Future<void> predecessor_gone;
  };

  /// For an inbox that was made before the order to stop. It calls this until it is let in or refused, or
  /// else calls `withdraw`.
  Admission enter(std::string_view name);
  void withdraw();
  /// Why later inboxes are refused.
  ActorExit refusal(std::string_view name);

  /// An inbox that is closed without an object would reject its messages, so one is closed only with it.
  void set_has_object(std::string_view name, bool has_object);

  /// If `final_save` fails, the actor has died: it must not come back with older state.
  void leave(std::string_view name, const ActorExit& exit, bool has_children, Future<void> final_save);
  /// As `leave`, for a process that has crashed.
  void vanish(std::string_view name);
  void actor_started();
  void actor_restarts(std::string_view name) const;

  bool is_sharded() const { return spec.shards > 0; }
  detail::ActorParent as_parent(std::string_view name) const { return {std::string(name), id, start_}; }

  RpcEnv& env;
  const std::weak_ptr<LocalSystem> system;
  const ActorSpec spec;
  const ActorUnitId id;
  const bool has_run_before;
  const std::shared_ptr<const ActorKind> kind;
  const std::shared_ptr<SnapshotStore> store;
  UnitMeter meter;

 private:
  void close_inbox(std::string_view name) const;
  void has_left(const std::string& name, const ActorExit& exit, bool has_children);
  void report_if_ended();
  bool is_process_leaving() const;

  const RpcEndpointRef<DirectoryProtocol> directory_;
  const std::int64_t start_;

  std::mutex mutex_;
  int arriving_ = 0;
  std::unordered_map<std::string_view, bool> living_;  // Whether each has its object.
  std::set<std::string, std::less<>> saving_;
  std::multimap<std::string, Promise<void>, std::less<>> successors_;
  std::map<std::string, ActorExit, std::less<>> dead_;
  std::optional<ActorExit> exit_;  // Set once no new inbox may enter.
  bool is_told_to_stop_ = false;
  bool has_reported_end_ = false;
};

}  // namespace iskra::actor_jobs
