#pragma once

#include <iskra/actor_jobs/options.hpp>
#include <iskra/rpc/handlers.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The untyped core under Actors and ClusterEndpoint.
namespace iskra::detail {

struct StateSnapshot {
  std::string type_name;
  int type_version = 0;
  std::uint64_t fingerprint = 0;
  Bytes data;
};

/// An actor's class, with its constructor's arguments.
class ActorKind {
 public:
  virtual ~ActorKind() = default;

  virtual const EndpointType& type() const = 0;
  virtual std::unique_ptr<RpcEndpoint> make() const = 0;

  // Only for a class that saves its state.
  virtual StateSnapshot save(const RpcEndpoint& actor) const = 0;
  /// Throws ErrorKind::corrupt for a snapshot of an unknown type or version.
  virtual void restore(RpcEndpoint& actor, const StateSnapshot& snapshot) const = 0;
};

/// What is placed, moved and fenced as a whole: one actor, or one shard of a group.
struct ActorUnitId {
  std::string group;
  int shard = -1;
};

/// An actor, as the parent of others.
struct ActorParent {
  std::string name;  ///< Empty for none.
  ActorUnitId unit;
  std::int64_t start = 0;  ///< Tells the unit's lives apart.
};

struct ActorSpec {
  SpawnOptions options;
  int shards = 0;  ///< 0 for a single actor.
  bool saves_state = false;
  Bytes kind;  ///< A shipped ActorKind.
  std::uint64_t class_id = 0;
  std::vector<std::uint64_t> messages;  ///< Their wire ids.
  ActorParent parent;
};

struct FoundActor {
  Target target;
  int shards = 0;
};

/// One process's part in actor jobs. Any thread may call it, and no call waits.
class ActorSystem {
 public:
  virtual ~ActorSystem() = default;

  /// That of the running handler or task. Throws ErrorKind::invalid_argument elsewhere.
  static std::shared_ptr<ActorSystem> current();

  /// `local_kind`, if set, stands in for `spec.kind`; only the driver may give one.
  virtual Future<Target> spawn(ActorSpec spec, std::shared_ptr<const ActorKind> local_kind) = 0;
  virtual Future<FoundActor> look_up(std::string name, std::vector<std::uint64_t> messages, bool sharded) = 0;
  virtual Future<ActorExit> watch(const EndpointId& actor) = 0;
  virtual Future<void> stop(const EndpointId& actor) = 0;
  /// Runs `body`, which must not throw, on a thread of the driver's that may wait.
  virtual void start_thread(std::function<void()> body) = 0;
};

/// What a ClusterEndpoint asks of its supervisor.
class ActorLife {
 public:
  virtual std::shared_ptr<ActorSystem> system() const = 0;
  virtual ActorParent as_parent() = 0;
  virtual Future<void> save_state() = 0;

 protected:
  ~ActorLife() = default;
};

/// The actor for `key` in a sharded group. Throws ErrorKind::limit or invalid_argument for a bad key.
Target shard_member(const Target& group, int shards, std::string_view key);

[[noreturn]] void refuse_snapshot(const StateSnapshot& snapshot, std::string_view type_name,
                                  int type_version);

}  // namespace iskra::detail
