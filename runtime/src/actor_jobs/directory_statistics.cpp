// While something listens, the hosts are sampled each second, and listeners hear of the actors that changed.
#include "actor_jobs/directory.hpp"

#include <iskra/base/text.hpp>

#include <chrono>

namespace iskra::actor_jobs {
namespace {

constexpr Duration sample_period = std::chrono::seconds(1);
constexpr std::size_t actors_per_event = 1000;

}  // namespace

void ActorDirectory::receive(ListenerAdded /*news*/) {
  for (auto& [name, group] : groups_) changed(group);
}

void ActorDirectory::changed(Group& group) {
  if (!is_listened_to() || std::exchange(group.has_changed, true)) return;
  changed_.push_back(group.spec.options.name);
  sample_soon();
}

void ActorDirectory::note_end(const Group& group, const ActorExit& exit) {
  if (!is_listened_to()) return;
  ActorInfo& ended = news_.emplace_back(describe(group));
  ended.state = exit.has_died() ? "DEAD" : "STOPPED";
  ended.exit_reason = exit.reason;
  if (news_.size() >= actors_per_event) tell_listeners();
  sample_soon();
}

void ActorDirectory::note_restart(Unit& unit, const std::string& executor, const std::string& cause) {
  Group& group = *unit.group;
  const std::string& name = group.spec.options.name;
  ++group.restarts;
  remember_restart(group.last_restarts,
                   {now(), unit.shard < 0 ? name : concat(name, '#', unit.shard), executor, cause});
}

void ActorDirectory::note_sample(const std::string& executor, UnitSample sample) {
  Unit* unit = find(sample.unit);
  // It may be of an earlier actor of that name.
  if (unit == nullptr || sample.start < unit->group->order) return;
  Group& group = *unit->group;
  if (sample.start == unit->start) {
    unit->is_restarting = sample.is_restarting;
    unit->load = {.executor = executor,
                  .actors = sample.actors,
                  .queued = sample.queued,
                  .messages_per_second = sample.messages_per_second};
  }
  group.handled += sample.handled;
  group.restarts += sample.restarts;
  for (ActorRestart& restart : sample.last_restarts) {
    remember_restart(group.last_restarts,
                     {now(), std::move(restart.name), executor, std::move(restart.cause)});
  }
  changed(group);
}

ActorInfo ActorDirectory::describe(const Group& group) {
  ActorInfo info{.id = group.order,
                 .name = group.spec.options.name,
                 .parent = group.spec.parent.name,
                 .shards = group.spec.shards,
                 .state = "RUNNING",
                 .handled = group.handled,
                 .restarts = group.restarts,
                 .last_restarts = group.last_restarts};
  std::map<std::string, ActorPlace> places;
  for (const Unit& unit : group.units) {
    info.dead_members += static_cast<std::int64_t>(unit.dead_members.size());
    const bool runs = unit.state == Unit::State::running;
    if (runs ? unit.is_restarting : !unit.exit) info.state = unit.has_run ? "RESTARTING" : "STARTING";
    if (!runs && !(unit.has_run && group.units_ended == group.units.size())) continue;
    ActorPlace& place = places[unit.load.executor];
    place.executor = unit.load.executor;
    place.shards += unit.shard < 0 ? 0 : 1;
    if (!runs) continue;
    place.actors += unit.load.actors;
    place.queued += unit.load.queued;
    place.messages_per_second += unit.load.messages_per_second;
  }
  for (auto& [executor, place] : places) info.places.push_back(std::move(place));
  return info;
}

void ActorDirectory::sample_soon() {
  if (!sample_timer_.is_pending()) sample_timer_ = after(sample_period, [this] { sample(); });
}

void ActorDirectory::sample() {
  // A slow executor must not hold back the news of the others.
  if (!sampled_executors_.empty()) tell_listeners();
  for (const auto& [executor, site] : sites_) {
    if (site.units == 0 || !sampled_executors_.insert(executor).second) continue;
    when_ready(site.endpoint.ask(SampleUnits{}),
               [this, executor = executor](Future<std::vector<UnitSample>> reply) {
                 sampled_executors_.erase(executor);
                 if (!reply.error()) {
                   for (UnitSample& unit : reply.get()) note_sample(executor, std::move(unit));
                 }
                 if (sampled_executors_.empty()) tell_listeners();
               });
  }
  if (sampled_executors_.empty()) tell_listeners();
  if (!groups_.empty()) sample_soon();
}

void ActorDirectory::tell_listeners() {
  for (; !changed_.empty() && news_.size() < actors_per_event; changed_.pop_front()) {
    const auto group = groups_.find(changed_.front());
    if (group != groups_.end() && std::exchange(group->second.has_changed, false))
      news_.push_back(describe(group->second));
  }
  // Else actors that end faster than events are sent would pile up here.
  std::erase_if(changed_, [this](const std::string& name) { return !groups_.contains(name); });
  if (!news_.empty()) driver_.tell_listeners(std::exchange(news_, {}));
}

}  // namespace iskra::actor_jobs
