#pragma once

#include "actor_jobs/local_system.hpp"
#include "actor_jobs/placement.hpp"
#include "actor_jobs/restarts.hpp"

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace iskra::actor_jobs {

/// The driver's record of which actors exist and where. It places units, and moves those of lost executors.
///
/// A unit starts again only after every process that knew its old place has forgotten that, and its state has
/// been claimed. So an old copy that is merely cut off can neither be reached nor save.
class ActorDirectory final : public RpcEndpoint {
 public:
  using Messages = DirectoryProtocol::Messages;

  ActorDirectory(std::shared_ptr<LocalSystem> system, DriverSide driver)
      : system_(std::move(system)), driver_(std::move(driver)) {}

  // directory.cpp: names, from spawn to end.
  void on_start() override;
  Future<void> receive_and_reply(SpawnActor request);
  Future<void> receive_and_reply(SpawnActorOnDriver request);
  int receive_and_reply(const LookUpActor& request) const;
  Future<void> receive_and_reply(const StopActor& request);
  Future<void> receive_and_reply(StopAllActors request);
  void receive_and_reply(Barrier /*request*/) const {}
  void receive(const LocateUnit& request);
  void receive(const WatchActor& request);
  void receive(const IncarnationEnded& report);

  // directory_units.cpp: the life of a unit.
  void receive(const ExecutorJoined& joined);
  void receive(const ExecutorLeft& left);
  void receive(ClusterReady news);
  void receive(const UnitStarted& report);
  void receive(const UnitEnded& report);
  void receive(const RouteForgotten& report);

  // directory_statistics.cpp: what listeners hear.
  void receive(ListenerAdded news);

 private:
  struct Group;

  struct Unit {
    enum class State : std::uint8_t { preparing, unplaced, starting, running, evicting, ended };

    Group* group = nullptr;
    int shard = -1;
    State state = State::preparing;
    std::int64_t start = 0;  // Changes whenever what is under way for it stops mattering.
    std::string executor;    // While it starts or runs, and until an ended one is released.
    std::string state_directory;
    bool has_run = false;
    RestartBudget budget;
    ActorPlace load;  // Where it last ran, and as it was last sampled there.
    bool is_restarting = false;
    Duration backoff{};
    std::optional<ActorExit> exit;
    std::set<std::string> routers;  // The processes that know its place.
    std::vector<Requester> askers;
    std::multimap<std::string, Requester> watchers;
    std::map<std::string, ActorExit> dead_members;
    std::map<std::string, std::set<std::string>> children;  // By the parent's name.
  };

  struct Spawn {
    ActorSpec spec;
    std::shared_ptr<const ActorKind> local_kind;
    Promise<void> started;
  };

  /// A single actor, or a sharded group.
  struct Group : Spawn {
    std::int64_t order = 0;  // Of spawning.
    std::string checkpoints;
    std::vector<Unit> units;
    std::size_t units_run = 0;
    std::size_t units_ended = 0;
    bool is_stopping = false;
    std::optional<ActorExit> death;  // Its first unit's to die.
    std::optional<ActorExit> death_while_stopping;
    std::vector<Promise<void>> stoppers;
    std::vector<Spawn> successors;  // They wait for the name.
    std::int64_t handled = 0;
    std::int64_t restarts = 0;
    std::vector<ActorRestart> last_restarts;
    bool has_changed = false;  // Since listeners last heard of it.
  };

  static ActorUnitId id_of(const Unit& unit) { return {unit.group->spec.options.name, unit.shard}; }
  Unit* find(const ActorUnitId& id);
  /// Null unless that is its present start.
  Unit* find(const ActorUnitId& id, std::int64_t start);
  ActorExit exit_of(const std::string& name) const;

  void spawn(Spawn request);
  void stop_group(const std::string& name);
  void stop_children(Unit& unit, const std::string& parent);
  void stop_all_children(Unit& unit);
  void answer(Unit& unit, const Requester& asker);
  void tell_watchers(Unit& unit, const std::string& name, const ActorExit& exit);
  void end_groups();

  void prepare(Unit& unit);
  Future<std::string> claim(const Unit& unit);
  void place(Unit& unit);
  std::optional<Placement> resolve_placement(const Unit& unit);
  void wait_for_site(Unit& unit);
  void place_waiting();
  void report_waiting();
  void count_on(Site& site, const Unit& unit, int change);
  void fail(Unit& unit, const std::string& executor, ErrorKind kind, const std::string& reason,
            bool may_restart);
  void evict(Unit& unit, PeerId lost_peer);
  void check_evicted(Unit& unit);
  void end(Unit& unit, ActorExit exit);

  bool is_listened_to() const { return driver_.has_listeners && driver_.has_listeners(); }
  void changed(Group& group);
  void note_end(const Group& group, const ActorExit& exit);
  void note_restart(Unit& unit, const std::string& executor, const std::string& cause);
  void note_sample(const std::string& executor, UnitSample sample);
  static ActorInfo describe(const Group& group);
  void sample_soon();
  void sample();
  void tell_listeners();

  std::shared_ptr<LocalSystem> system_;
  DriverSide driver_;
  RpcEndpointRef<ExecutorsProtocol> scheduler_;
  Sites sites_;
  int executors_ = 0;
  bool is_cluster_ready_ = false;
  bool has_reported_waiting_ = false;
  std::int64_t last_start_ = 0;

  std::map<std::string, Group> groups_;
  std::vector<std::pair<ActorUnitId, std::int64_t>> unplaced_;
  std::vector<std::string> groups_to_end_;
  std::map<std::string, ActorExit> exits_;
  std::deque<std::string> exit_order_;
  std::optional<Promise<void>> all_stopped_;
  std::optional<std::string> failed_last_save_;  // The first, once all actors are being stopped.

  std::deque<std::string> changed_;
  std::vector<ActorInfo> news_;
  std::set<std::string> sampled_executors_;  // Those that have yet to reply.
  Timer sample_timer_;
};

}  // namespace iskra::actor_jobs
