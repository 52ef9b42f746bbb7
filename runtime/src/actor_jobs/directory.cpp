#include "actor_jobs/directory.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::actor_jobs {
namespace {

constexpr std::size_t remembered_exits = 10'000;

}  // namespace

void start_directory(RpcEnv& env, std::shared_ptr<LocalSystem> system, DriverSide driver) {
  env.setup_endpoint<ActorDirectory>({directory_name, Lane::control}, std::move(system), std::move(driver));
}

void ActorDirectory::on_start() {
  const Requester& here = system_->self();
  sites_[here.executor] = {.executor = here.executor, .endpoint = here.host};
  scheduler_ = env().endpoint_ref<ExecutorsProtocol>(driver_endpoint_name, Lane::control);
  scheduler_.send(WatchExecutors{self<ExecutorWatcher>()});
  // Actors wait for the first executors as jobs do, or they would all land on the quickest.
  when_ready(scheduler_.ask(GetTotalCores{}),
             [this](Future<int> /*cores*/) { self(this).send(ClusterReady{}); });
}

ActorDirectory::Unit* ActorDirectory::find(const ActorUnitId& id) {
  const auto entry = groups_.find(id.group);
  if (entry == groups_.end()) return nullptr;
  Group& group = entry->second;
  if (group.spec.shards == 0) return id.shard < 0 ? &group.units.front() : nullptr;
  return id.shard >= 0 && id.shard < group.spec.shards ? &group.units[static_cast<std::size_t>(id.shard)]
                                                       : nullptr;
}

ActorDirectory::Unit* ActorDirectory::find(const ActorUnitId& id, std::int64_t start) {
  Unit* unit = find(id);
  return unit != nullptr && unit->start == start ? unit : nullptr;
}

ActorExit ActorDirectory::exit_of(const std::string& name) const {
  const auto exit = exits_.find(name);
  return exit != exits_.end() ? exit->second : ActorExit{{}, "it ended long ago, or was never spawned"};
}

Future<void> ActorDirectory::receive_and_reply(SpawnActor request) {
  return receive_and_reply(SpawnActorOnDriver{std::move(request.spec), nullptr});
}

Future<void> ActorDirectory::receive_and_reply(SpawnActorOnDriver request) {
  Spawn spawned{std::move(request.spec), std::move(request.kind), {}};
  Future<void> started = spawned.started.future();
  spawn(std::move(spawned));
  end_groups();
  return started;
}

void ActorDirectory::spawn(Spawn request) {
  const std::string name = request.spec.options.name;
  const auto refuse = [&](ErrorKind kind, std::string_view why) {
    request.started.set_error(Error(kind, concat("cannot spawn '", one_line(name), "': ", why)));
  };
  if (all_stopped_) return refuse(ErrorKind::stopped, "the application is ending");
  const detail::ActorParent parent = request.spec.parent;
  Unit* parent_unit = find(parent.unit, parent.start);
  if (!parent.name.empty() && parent_unit == nullptr)
    return refuse(ErrorKind::stopped, "its parent has ended");
  const std::optional<std::string> checkpoints =
      request.spec.saves_state ? driver_.checkpoint_directory() : "";
  if (!checkpoints) {
    return refuse(
        ErrorKind::invalid_argument,
        "it saves its state, so call set_checkpoint_dir on the context, or set spark.checkpoint.dir");
  }
  const auto [entry, is_new] = groups_.try_emplace(name);
  Group& group = entry->second;
  if (!is_new && !group.is_stopping) return refuse(ErrorKind::already_exists, "an actor of that name lives");
  if (parent_unit != nullptr) parent_unit->children[parent.name].insert(name);
  if (!is_new) return group.successors.push_back(std::move(request));

  static_cast<Spawn&>(group) = std::move(request);
  group.order = ++last_start_;
  group.checkpoints = *checkpoints;
  group.units.resize(static_cast<std::size_t>(std::max(group.spec.shards, 1)));
  int shard = group.spec.shards == 0 ? -1 : 0;
  for (Unit& unit : group.units) {
    unit.group = &group;
    unit.shard = shard++;
  }
  for (Unit& unit : group.units) {
    if (!group.is_stopping) prepare(unit);
  }
}

int ActorDirectory::receive_and_reply(const LookUpActor& request) const {
  const std::string name = one_line(request.name);
  const auto entry = groups_.find(request.name);
  if (entry == groups_.end() || entry->second.is_stopping) {
    throw Error(ErrorKind::not_found, exits_.contains(request.name)
                                          ? describe_exit(request.name, exit_of(request.name))
                                          : concat("there is no actor '", name, "'"));
  }
  const ActorSpec& spec = entry->second.spec;
  if (request.sharded != (spec.shards > 0)) {
    throw Error(ErrorKind::refused, concat("'", name,
                                           request.sharded ? "' is a single actor: use lookup"
                                                           : "' is a sharded group: use lookup_sharded"));
  }
  const auto missing = std::ranges::count_if(request.messages, [&](std::uint64_t id) {
    return std::ranges::find(spec.messages, id) == spec.messages.end();
  });
  if (missing > 0) {
    throw Error(ErrorKind::refused,
                concat("actor '", name, "' has another type: it does not accept ", missing, " of the ",
                       request.messages.size(), " messages that the reference would send"));
  }
  return spec.shards;
}

Future<void> ActorDirectory::receive_and_reply(const StopActor& request) {
  const auto entry = groups_.find(request.name);
  if (entry == groups_.end()) return ready_future();
  Future<void> stopped = entry->second.stoppers.emplace_back().future();
  stop_group(request.name);
  end_groups();
  return stopped;
}

Future<void> ActorDirectory::receive_and_reply(StopAllActors /*request*/) {
  Future<void> stopped = all_stopped_.emplace().future();
  // Children go after their parents, as at any other time.
  for (const auto& [name, group] : groups_) {
    if (group.spec.parent.name.empty()) stop_group(name);
  }
  end_groups();
  return stopped;
}

void ActorDirectory::stop_group(const std::string& name) {
  Group& group = groups_.at(name);
  if (std::exchange(group.is_stopping, true)) return;
  for (Unit& unit : group.units) {
    const ActorExit told{{}, "it was told to"};
    if (unit.state == Unit::State::starting || unit.state == Unit::State::running) {
      sites_.at(unit.executor).endpoint.send(StopUnit{id_of(unit)});
    } else if (unit.state == Unit::State::evicting) {
      if (!unit.exit) unit.exit = told;
    } else if (unit.state != Unit::State::ended) {
      end(unit, told);
    }
  }
}

void ActorDirectory::stop_children(Unit& unit, const std::string& parent) {
  const auto children = unit.children.extract(parent);
  if (!children) return;
  const auto is_its = [&parent](const Spawn& child) { return child.spec.parent.name == parent; };
  for (const std::string& name : children.mapped()) {
    const auto child = groups_.find(name);
    if (child == groups_.end()) continue;
    std::erase_if(child->second.successors, is_its);
    if (is_its(child->second)) stop_group(name);
  }
}

void ActorDirectory::stop_all_children(Unit& unit) {
  while (!unit.children.empty()) stop_children(unit, std::string(unit.children.begin()->first));
}

void ActorDirectory::receive(const IncarnationEnded& report) {
  Unit* unit = find(report.actor.unit, report.actor.start);
  if (unit == nullptr) return;
  stop_children(*unit, report.actor.name);
  if (report.death) {
    unit->dead_members[report.actor.name] = *report.death;
    changed(*unit->group);
    tell_watchers(*unit, report.actor.name, *report.death);
  }
  end_groups();
}

void ActorDirectory::receive(const LocateUnit& request) {
  Unit* unit = find(request.unit);
  if (unit == nullptr)
    return void(request.from.host.send(UnitLocated{request.unit, {}, exit_of(request.unit.group)}));
  if (unit->state == Unit::State::running || unit->state == Unit::State::ended)
    return answer(*unit, request.from);
  unit->askers.push_back(request.from);
}

void ActorDirectory::answer(Unit& unit, const Requester& asker) {
  // An executor that was given up could not be told of a later move.
  if (!sites_.contains(asker.executor)) return;
  if (unit.exit) return void(asker.host.send(UnitLocated{id_of(unit), {}, *unit.exit}));
  unit.routers.insert(asker.executor);
  asker.host.send(UnitLocated{id_of(unit), sites_.at(unit.executor).endpoint.target().id, {}});
}

void ActorDirectory::receive(const WatchActor& request) {
  Unit* unit = find(request.unit);
  const auto tell = [&request](const ActorExit& exit) {
    request.from.host.send(ActorEnded{request.name, exit});
  };
  if (unit == nullptr) return tell(exit_of(request.unit.group));
  if (const auto dead = unit->dead_members.find(request.name); dead != unit->dead_members.end())
    return tell(dead->second);
  if (unit->state == Unit::State::ended) return tell(unit->exit.value_or(ActorExit{}));
  unit->watchers.emplace(request.name, request.from);
}

void ActorDirectory::tell_watchers(Unit& unit, const std::string& name, const ActorExit& exit) {
  while (const auto watcher = unit.watchers.extract(name)) {
    if (sites_.contains(watcher.mapped().executor)) watcher.mapped().host.send(ActorEnded{name, exit});
  }
}

// Apart from the rest, which may hold references into the groups.
void ActorDirectory::end_groups() {
  while (!groups_to_end_.empty()) {
    auto node = groups_.extract(groups_to_end_.back());
    groups_to_end_.pop_back();
    const std::string& name = node.key();
    Group& group = node.mapped();
    const ActorExit exit = group.death ? *group.death : group.units.front().exit.value_or(ActorExit{});
    note_end(group, exit);
    if (exits_.insert_or_assign(name, exit).second) exit_order_.push_back(name);
    if (exit_order_.size() > remembered_exits) {
      exits_.erase(exit_order_.front());
      exit_order_.pop_front();
    }
    const detail::ActorParent& parent = group.spec.parent;
    if (Unit* unit = find(parent.unit, parent.start);
        unit != nullptr && unit->children.contains(parent.name)) {
      unit->children[parent.name].erase(name);
    }
    group.started.set_error(Error(
        exit.error.value_or(ErrorKind::stopped),
        concat("cannot spawn '", one_line(name), "': ", exit.has_died() ? exit.reason : "it was stopped")));
    const std::optional<ActorExit>& death = group.death_while_stopping;
    if (all_stopped_ && !failed_last_save_ && group.spec.saves_state && death &&
        death->error == ErrorKind::io) {
      failed_last_save_ = describe_exit(name, *death);
    }
    for (Promise<void>& stopper : group.stoppers) {
      if (!death || !group.spec.saves_state) {
        stopper.set_value();
      } else {
        stopper.set_error(Error(death->error.value_or(ErrorKind::stopped), describe_exit(name, *death)));
      }
    }
    for (Spawn& successor : group.successors) spawn(std::move(successor));
    place_waiting();
  }
  report_waiting();
  if (!all_stopped_ || !groups_.empty()) return;
  tell_listeners();
  if (failed_last_save_) return all_stopped_->set_error(Error(ErrorKind::io, *failed_last_save_));
  all_stopped_->set_value();
}

}  // namespace iskra::actor_jobs
