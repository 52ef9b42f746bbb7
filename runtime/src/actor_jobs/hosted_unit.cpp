#include "actor_jobs/hosted_unit.hpp"

#include "actor_jobs/incarnation.hpp"
#include "actor_jobs/local_system.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace iskra::actor_jobs {

HostedUnit::HostedUnit(RpcEnv& environment, std::weak_ptr<LocalSystem> owner,
                       RpcEndpointRef<DirectoryProtocol> directory, StartUnit order,
                       std::shared_ptr<const ActorKind> actor_kind, std::shared_ptr<SnapshotStore> snapshots)
    : env(environment),
      system(std::move(owner)),
      spec(std::move(order.spec)),
      id{spec.options.name, order.shard},
      has_run_before(order.has_run_before),
      kind(std::move(actor_kind)),
      store(std::move(snapshots)),
      meter(order.is_measured, env.node().now()),
      directory_(directory),
      start_(order.start),
      dead_(order.dead_members.begin(), order.dead_members.end()) {}

void HostedUnit::start() { is_sharded() ? actor_started() : activate(id.group); }

void HostedUnit::activate(std::string_view name) {
  std::unique_lock lock(mutex_);
  const bool is_in_time = !exit_;
  if (is_in_time) ++arriving_;
  lock.unlock();
  detail::Hosting::adopt(
      env, {std::string(name), Lane::user, spec.options.isolated}, kind->type(),
      std::make_unique<detail::Incarnation>(shared_from_this(), std::string(name), is_in_time));
}

std::optional<UnitSample> HostedUnit::sample() {
  std::unique_lock lock(mutex_);
  const auto actors = static_cast<std::int64_t>(living_.size());
  const bool is_restarting = !is_sharded() && actors > 0 && !living_.begin()->second;
  lock.unlock();
  return meter.sample({.unit = id, .start = start_, .actors = actors, .is_restarting = is_restarting},
                      env.node().now());
}

void HostedUnit::actor_started() { directory_.send(UnitStarted{id, start_}); }

void HostedUnit::actor_restarts(std::string_view name) const {
  directory_.send(IncarnationEnded{as_parent(name), {}});
}

void HostedUnit::stop() {
  std::unique_lock lock(mutex_);
  if (exit_) return;
  exit_ = ActorExit{{}, "it was told to"};
  is_told_to_stop_ = true;
  std::vector<std::string> names;
  for (const auto& [name, has_object] : living_) {
    // With a successor, the name is no longer this one's.
    if (has_object && !successors_.contains(name)) names.emplace_back(name);
  }
  lock.unlock();
  std::ranges::sort(names);
  for (const std::string& name : names) close_inbox(name);
  report_if_ended();
}

void HostedUnit::close_inbox(std::string_view name) const {
  static_cast<void>(
      env.stop(RpcEndpointRef<HostProtocol>(detail::Hosting::local_target(env, name, Lane::user))));
}

HostedUnit::Admission HostedUnit::enter(std::string_view name) {
  std::unique_lock lock(mutex_);
  if (dead_.contains(name)) {
    lock.unlock();
    withdraw();
    return {refusal(name), {}};
  }
  if (saving_.contains(name) || !living_.emplace(name, false).second) {
    return {std::nullopt, successors_.emplace(name, Promise<void>())->second.future()};
  }
  --arriving_;
  return {};
}

void HostedUnit::withdraw() {
  std::unique_lock lock(mutex_);
  --arriving_;
  lock.unlock();
  report_if_ended();
}

ActorExit HostedUnit::refusal(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto dead = dead_.find(name);
  return dead != dead_.end() ? dead->second : exit_.value_or(ActorExit{});
}

void HostedUnit::set_has_object(std::string_view name, bool has_object) {
  std::unique_lock lock(mutex_);
  living_.at(name) = has_object;
  const bool is_overdue = has_object && is_told_to_stop_;
  lock.unlock();
  if (is_overdue) close_inbox(name);
}

void HostedUnit::leave(std::string_view name, const ActorExit& exit, bool has_children,
                       Future<void> final_save) {
  std::unique_lock lock(mutex_);
  living_.erase(name);
  saving_.emplace(name);
  lock.unlock();
  // Weakly, since the unit owns the store, where a save stays for good if the node crashes. The host keeps
  // the unit until it has reported its end, which follows this save.
  final_save.on_ready([unit = weak_from_this(), name = std::string(name), exit,
                       has_children](Future<void> saved) {
    const std::shared_ptr<HostedUnit> self = unit.lock();
    if (!self) return;
    const std::exception_ptr error = saved.error();
    self->has_left(
        name, error ? ActorExit{ErrorKind::io, "its last state was not saved: " + error_text(error)} : exit,
        has_children);
  });
}

void HostedUnit::has_left(const std::string& name, const ActorExit& exit, bool has_children) {
  std::unique_lock lock(mutex_);
  saving_.erase(name);
  if (exit_ ? exit.has_died() : !is_sharded()) exit_ = exit;
  if (exit.has_died() || !is_sharded()) dead_.emplace(name, is_sharded() ? exit : exit_.value_or(exit));
  std::vector<Promise<void>> successors;
  while (auto next = successors_.extract(name)) successors.push_back(std::move(next.mapped()));
  lock.unlock();

  if (is_sharded() && (has_children || exit.has_died()) && !is_process_leaving()) {
    directory_.send(IncarnationEnded{as_parent(name), exit.has_died() ? std::optional(exit) : std::nullopt});
  }
  for (Promise<void>& successor : successors) successor.set_value();
  report_if_ended();
}

void HostedUnit::vanish(std::string_view name) {
  const std::lock_guard lock(mutex_);
  living_.erase(name);
}

// Actors that stop because their executor does have not ended: the directory must move them.
bool HostedUnit::is_process_leaving() const {
  const std::shared_ptr<LocalSystem> process = system.lock();
  return !process || process->is_closed();
}

void HostedUnit::report_if_ended() {
  std::unique_lock lock(mutex_);
  if (!exit_ || arriving_ > 0 || !living_.empty() || !saving_.empty()) return;
  if (std::exchange(has_reported_end_, true)) return;
  UnitEnded ended{id, start_, *exit_};
  lock.unlock();
  if (is_process_leaving()) return;
  if (meter.inboxes().is_on) ended.last_sample = sample();
  (store ? store->flush() : ready_future())
      .on_ready([directory = directory_, ended = std::move(ended)](Future<void> flushed) mutable {
        if (!flushed.error()) directory.send(std::move(ended));
      });
}

}  // namespace iskra::actor_jobs
