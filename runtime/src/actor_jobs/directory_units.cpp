// A unit's state is claimed, it is placed and runs; then its routes are evicted, and it ends or starts over.
#include "actor_jobs/directory.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

namespace iskra::actor_jobs {

void ActorDirectory::prepare(Unit& unit) {
  unit.state = Unit::State::preparing;
  unit.start = ++last_start_;
  changed(*unit.group);
  if (!unit.group->spec.saves_state) return place(unit);
  when_ready(claim(unit), [this, id = id_of(unit), start = unit.start](Future<std::string> claimed) {
    Unit* waiting = find(id, start);
    if (waiting == nullptr) return;
    try {
      waiting->state_directory = claimed.get();
    } catch (const Error& error) {
      fail(*waiting, {}, error.kind(), error.what(), waiting->has_run);
      evict(*waiting, 0);
      return end_groups();
    }
    place(*waiting);
    end_groups();
  });
}

Future<std::string> ActorDirectory::claim(const Unit& unit) {
  Promise<std::string> claimed;
  Future<std::string> result = claimed.future();
  system_->file_loop()->post([files = env().settings().files, root = unit.group->checkpoints,
                              id = id_of(unit), shards = unit.group->spec.shards,
                              claimed = std::move(claimed)]() mutable {
    claimed.set_from([&] { return claim_state(*files, files->resolve(root), id, shards); });
  });
  return result;
}

std::optional<Placement> ActorDirectory::resolve_placement(const Unit& unit) {
  const Placement& wanted = unit.group->spec.options.placement;
  if (wanted.kind != Placement::Kind::beside) return wanted;
  const Unit* neighbour = find(unit_of(wanted.neighbour));
  // A name can be spawned again beside this very unit, and then one of the two must go first.
  if (neighbour == nullptr || neighbour->exit || neighbour->group->order >= unit.group->order) return wanted;
  const bool is_placed =
      neighbour->state == Unit::State::starting || neighbour->state == Unit::State::running;
  return is_placed ? std::optional(Placement::on_executor(neighbour->executor)) : std::nullopt;
}

void ActorDirectory::place(Unit& unit) {
  const Group& group = *unit.group;
  const std::optional<Placement> placement = resolve_placement(unit);
  const bool lacks_neighbour = placement && placement->kind == Placement::Kind::beside;
  if (lacks_neighbour && !unit.has_run) {
    return end(unit, {ErrorKind::not_found, concat("actor '", one_line(placement->neighbour.name()),
                                                   "', beside which it should run, has ended")});
  }
  const bool may_choose = placement && (is_cluster_ready_ || placement->kind == Placement::Kind::driver);
  Site* site = may_choose && !lacks_neighbour ? choose_site(sites_, group.spec, *placement) : nullptr;
  if (site == nullptr && may_choose && unit.has_run)
    site = choose_site(sites_, group.spec, Placement::anywhere());
  if (site == nullptr && may_choose && !unit.has_run && executors_ >= driver_.expected_executors) {
    return end(unit, explain_no_site(sites_, group.spec, *placement));
  }
  if (site == nullptr) return wait_for_site(unit);

  unit.state = Unit::State::starting;
  unit.executor = site->executor;
  count_on(*site, unit, 1);
  StartUnit order{group.spec,   unit.shard,        unit.start,      unit.state_directory,
                  unit.has_run, unit.dead_members, is_listened_to()};
  try {
    if (group.local_kind)
      return void(site->endpoint.send(StartUnitOnDriver{std::move(order), group.local_kind}));
    site->endpoint.send(std::move(order));
  } catch (const Error& error) {
    count_on(*site, unit, -1);
    end(unit, {error.kind(), error.what()});
  }
}

void ActorDirectory::wait_for_site(Unit& unit) {
  unplaced_.emplace_back(id_of(unit), unit.start);
  if (std::exchange(unit.state, Unit::State::unplaced) == Unit::State::unplaced) return;
  // Before the spawner's own timeout, so that no actor appears after its spawn has failed.
  const Duration patience = env().settings().ask_timeout.duration * 9 / 10;
  after(patience, [this, id = id_of(unit), start = unit.start, patience] {
    Unit* waiting = find(id, start);
    if (waiting == nullptr || waiting->state != Unit::State::unplaced) return;
    const std::string why = concat("no executor had room for it for ", patience);
    if (waiting->has_run) return log_warning("actor '", id.group, "' has not restarted: ", why);
    end(*waiting, {ErrorKind::timeout, why});
    end_groups();
  }).detach();
}

void ActorDirectory::place_waiting() {
  // A unit that is placed may be the neighbour that an earlier one waits for.
  for (std::size_t before = unplaced_.size() + 1; unplaced_.size() < before;) {
    before = unplaced_.size();
    for (const auto& [id, start] : std::exchange(unplaced_, {})) {
      if (Unit* unit = find(id, start); unit != nullptr && unit->state == Unit::State::unplaced) place(*unit);
    }
  }
}

void ActorDirectory::report_waiting() {
  if (!driver_.reports_load || !is_cluster_ready_) return;
  const bool any = std::ranges::any_of(unplaced_, [this](const auto& entry) {
    const Unit* unit = find(entry.first, entry.second);
    return unit != nullptr && unit->state == Unit::State::unplaced;
  });
  if (std::exchange(has_reported_waiting_, any) != any) scheduler_.send(ActorsWait{any});
}

void ActorDirectory::count_on(Site& site, const Unit& unit, int change) {
  const ActorSpec& spec = unit.group->spec;
  site.units += change;
  site.units_by_class[spec.class_id] += change;
  if (!site.is_executor) return;
  if (driver_.reports_load && (site.units == 0 || site.units == change))
    scheduler_.send(HostsActors{site.executor, site.units > 0});
  if (spec.options.cores == 0) return;
  site.reserved_cores += change * spec.options.cores;
  scheduler_.send(ReserveCores{site.executor, site.reserved_cores});
}

void ActorDirectory::receive(const UnitStarted& report) {
  Unit* unit = find(report.unit, report.start);
  if (unit == nullptr || unit->state != Unit::State::starting) return;
  Group& group = *unit->group;
  unit->state = Unit::State::running;
  unit->budget.started(now());
  unit->load = {.executor = unit->executor, .actors = unit->shard < 0 ? 1 : 0};
  unit->is_restarting = false;
  changed(group);
  for (const Requester& asker : std::exchange(unit->askers, {})) answer(*unit, asker);
  if (!std::exchange(unit->has_run, true) && ++group.units_run == group.units.size())
    group.started.set_value();
  place_waiting();
  end_groups();
}

void ActorDirectory::receive(const UnitEnded& report) {
  Unit* unit = find(report.unit, report.start);
  if (unit == nullptr) return;
  count_on(sites_.at(unit->executor), *unit, -1);
  if (report.last_sample) note_sample(unit->executor, *report.last_sample);
  unit->exit = report.exit;
  evict(*unit, 0);
  end_groups();
}

void ActorDirectory::receive(const ExecutorJoined& joined) {
  detail::Target host = joined.endpoint.target();
  detail::Hosting::set_name(host.id, host_name);
  Site& site = sites_[joined.executor];
  site.executor = joined.executor;
  site.host = joined.host;
  site.is_executor = true;
  site.cores = joined.cores;
  site.endpoint = RpcEndpointRef<HostProtocol>(host);
  ++executors_;
  place_waiting();
  end_groups();
}

void ActorDirectory::receive(ClusterReady /*news*/) {
  is_cluster_ready_ = true;
  place_waiting();
  end_groups();
}

void ActorDirectory::receive(const ExecutorLeft& left) {
  if (left.executor == system_->self().executor) return;
  const auto site = sites_.extract(left.executor);
  if (!site) return;
  --executors_;
  // All are marked first, since stopping a child must not send to this executor.
  std::vector<Unit*> lost;
  std::vector<Unit*> evicting;
  for (auto& [name, group] : groups_) {
    for (Unit& unit : group.units) {
      if (unit.routers.erase(left.executor) > 0 && unit.state == Unit::State::evicting)
        evicting.push_back(&unit);
      if (unit.executor != left.executor) continue;
      unit.executor.clear();
      if (unit.state != Unit::State::starting && unit.state != Unit::State::running) continue;
      unit.state = Unit::State::evicting;
      lost.push_back(&unit);
    }
  }
  for (Unit* unit : lost) {
    const ActorSpec& spec = unit->group->spec;
    fail(*unit, left.executor, ErrorKind::unreachable, concat("its executor ", left.executor, " was lost"),
         !unit->has_run || restarts_if_lost(spec));
    if (unit->exit && spec.saves_state) static_cast<void>(claim(*unit));
    evict(*unit, site.mapped().endpoint.peer_id());
  }
  for (Unit* unit : evicting) check_evicted(*unit);
  end_groups();
}

// Decides what follows the eviction.
void ActorDirectory::fail(Unit& unit, const std::string& executor, ErrorKind kind, const std::string& reason,
                          bool may_restart) {
  const Group& group = *unit.group;
  const std::optional<Duration> wait = unit.budget.failed(group.spec.options.supervision, now());
  if (may_restart && wait && !group.is_stopping) {
    unit.backoff = *wait;
    if (unit.has_run) note_restart(unit, executor, reason);
    return log_at(unit.has_run ? LogLevel::warning : LogLevel::info, "actor '", group.spec.options.name,
                  "' restarts in ", *wait, ": ", reason);
  }
  const bool is_spent = may_restart && !wait;
  unit.exit = {kind, is_spent ? concat(reason, ", after ", unit.budget.restarts(),
                                       " restarts, the limit of max_restarts")
                              : reason};
  if (unit.has_run && !group.is_stopping) log_warning(describe_exit(group.spec.options.name, *unit.exit));
}

void ActorDirectory::evict(Unit& unit, PeerId lost_peer) {
  unit.state = Unit::State::evicting;
  unit.start = ++last_start_;
  changed(*unit.group);
  // The name is as good as free, so a spawn of it waits rather than fails.
  if (unit.exit && unit.group->units.size() == 1) unit.group->is_stopping = true;
  stop_all_children(unit);
  for (const std::string& router : unit.routers)
    sites_.at(router).endpoint.send(ForgetRoute{id_of(unit), lost_peer});
  check_evicted(unit);
}

void ActorDirectory::receive(const RouteForgotten& report) {
  Unit* unit = find(report.unit);
  if (unit == nullptr || unit->state != Unit::State::evicting) return;
  unit->routers.erase(report.executor);
  check_evicted(*unit);
  end_groups();
}

void ActorDirectory::check_evicted(Unit& unit) {
  if (unit.state != Unit::State::evicting || !unit.routers.empty()) return;
  if (const std::string executor = std::exchange(unit.executor, {}); !executor.empty()) {
    sites_.at(executor).endpoint.send(ReleaseUnit{id_of(unit)});
  }
  if (unit.exit) return end(unit, *unit.exit);
  unit.state = Unit::State::preparing;
  after(unit.backoff, [this, id = id_of(unit), start = unit.start] {
    if (Unit* rested = find(id, start)) prepare(*rested);
    end_groups();
  }).detach();
}

void ActorDirectory::end(Unit& unit, ActorExit exit) {
  Group& group = *unit.group;
  unit.state = Unit::State::ended;
  unit.start = ++last_start_;
  unit.executor.clear();
  unit.exit = exit;
  for (const Requester& asker : std::exchange(unit.askers, {})) answer(unit, asker);
  while (!unit.watchers.empty()) tell_watchers(unit, std::string(unit.watchers.begin()->first), exit);
  if (exit.has_died() && group.is_stopping) group.death_while_stopping = exit;
  if (exit.has_died() && !group.death) group.death = std::move(exit);
  if (++group.units_ended == group.units.size()) groups_to_end_.push_back(group.spec.options.name);
  // A group starts whole or not at all.
  if (group.started.is_pending()) stop_group(group.spec.options.name);
}

}  // namespace iskra::actor_jobs
