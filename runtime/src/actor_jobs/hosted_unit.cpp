#include "actor_jobs/hosted_unit.hpp"

#include "actor_jobs/incarnation.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace iskra::actor_jobs {

HostedUnit::HostedUnit(RpcEnv& environment, std::weak_ptr<detail::ActorSystem> owner,
                       RpcEndpointRef<DirectoryProtocol> directory, StartUnit order,
                       std::shared_ptr<const ActorKind> actor_kind, std::shared_ptr<SnapshotStore> snapshots)
    : env(environment),
      system(std::move(owner)),
      spec(std::move(order.spec)),
      id{spec.options.name, order.shard},
      has_run_before(order.has_run_before),
      kind(std::move(actor_kind)),
      store(std::move(snapshots)),
      directory_(directory),
      start_(order.start),
      dead_(order.dead_members.begin(), order.dead_members.end()) {}

void HostedUnit::start() { is_sharded() ? actor_started() : activate(id.group); }

void HostedUnit::activate(std::string_view name) {
  detail::Hosting::adopt(env, {std::string(name), Lane::user, spec.options.isolated}, kind->type(),
                         std::make_unique<detail::Incarnation>(shared_from_this(), std::string(name)));
}

void HostedUnit::actor_started() { directory_.send(UnitStarted{id, start_}); }

void HostedUnit::actor_restarts(std::string_view name) const {
  directory_.send(IncarnationEnded{as_parent(name), {}});
}

void HostedUnit::stop() {
  std::unique_lock lock(mutex_);
  if (exit_) return;
  const ActorExit exit = exit_.emplace(ActorExit{{}, "it was told to"});
  std::vector<std::string> names(living_.begin(), living_.end());
  lock.unlock();
  if (names.empty()) return report_end(exit);
  std::ranges::sort(names);
  for (const std::string& name : names) {
    static_cast<void>(
        env.stop(RpcEndpointRef<HostProtocol>(detail::Hosting::local_target(env, name, Lane::user))));
  }
}

HostedUnit::Admission HostedUnit::enter(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto dead = dead_.find(name); dead != dead_.end()) return {dead->second, {}};
  if (exit_ || living_.insert(name).second) return {exit_, {}};
  return {std::nullopt, successors_.emplace(name, Promise<void>())->second.future()};
}

void HostedUnit::leave(std::string_view name, const ActorExit& exit, bool has_children) {
  std::unique_lock lock(mutex_);
  living_.erase(name);
  if (is_sharded() && exit.has_died()) dead_.emplace(name, exit);
  if (!is_sharded() && (!exit_ || exit.has_died())) exit_ = exit;
  const std::optional<ActorExit> unit_exit = living_.empty() ? exit_ : std::nullopt;
  std::vector<Promise<void>> successors;
  while (auto next = successors_.extract(std::string(name))) successors.push_back(std::move(next.mapped()));
  lock.unlock();

  if (is_sharded() && (has_children || exit.has_died())) {
    directory_.send(IncarnationEnded{as_parent(name), exit.has_died() ? std::optional(exit) : std::nullopt});
  }
  for (Promise<void>& successor : successors) successor.set_value();
  if (unit_exit) report_end(*unit_exit);
}

void HostedUnit::vanish(std::string_view name) {
  const std::lock_guard lock(mutex_);
  living_.erase(name);
}

void HostedUnit::report_end(const ActorExit& exit) const {
  (store ? store->flush() : ready_future())
      .on_ready([directory = directory_, ended = UnitEnded{id, start_, exit}](Future<void> flushed) mutable {
        if (!flushed.error()) directory.send(std::move(ended));
      });
}

}  // namespace iskra::actor_jobs
