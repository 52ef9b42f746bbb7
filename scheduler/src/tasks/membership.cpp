// Executors come and go.
#include "tasks/task_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <utility>

namespace iskra::scheduling {
namespace {

ExecutorJoined joined(const Executor& executor) {
  return {executor.name(), executor.id.host, executor.cores, executor.endpoint};
}

}  // namespace

void TaskScheduler::on(RegisterExecutor event) {
  const auto refuse = [&event](const std::string& why) {
    throw Error(ErrorKind::refused, concat("executor ", event.executor, " cannot register: ", why));
  };
  if (health_.expire(now())) exclusions_changed();
  if (is_stopped_) refuse("the application has ended");
  if (event.executor.empty() || !event.endpoint) refuse("it needs an id and an endpoint");
  if (executors().was_ever_known(event.executor)) refuse("that id has been used");
  if (health_.bars_host(event.host)) refuse(concat("its host ", event.host, " is excluded"));
  if (event.cores < settings().task_cpus) {
    refuse(concat("it has ", event.cores, " cores, but spark.task.cpus is ", settings().task_cpus));
  }
  if (executors().is_empty()) next_heartbeat_check_ = now() + settings().heartbeat_check_interval;
  Properties logs = std::move(event.logs);
  const std::uint64_t memory_bytes = event.memory_bytes;
  const Executor& executor = executors().add(std::move(event), now());
  effects().to_dag_scheduler.emplace_back(ExecutorAdded{executor.id});
  effects().events.post([&] {
    return event::ExecutorAdded{executor.name(), executor.id.host, executor.cores, std::move(logs),
                                memory_bytes};
  });
}

void TaskScheduler::on(const LaunchedExecutor& event) {
  Executor* executor = executors().find(event.executor);
  if (executor == nullptr || executor->state != Executor::State::registered) return;
  set_state(*executor, Executor::State::ready);
  effects().ready_executor = event.executor;
  for (const auto& watcher : watchers_) effects().to_watchers.emplace_back(watcher, joined(*executor));
  if (executors().ready_count() >= settings().expected_executors * settings().min_registered_ratio) {
    registration_deadline_.reset();
  }
  if (!sets_.empty()) effects().revive_offers = true;
}

void TaskScheduler::set_state(Executor& executor, Executor::State state) {
  const bool was_usable = executor.is_usable();
  executors().set_state(executor, state, health_.bars(executor.id));
  if (was_usable || !executor.is_usable()) return;
  for_each_set([&](TaskSetManager& set) { set.executor_added(executor); });
}

void TaskScheduler::apply_exclusions() {
  exclusions_changed_ = false;
  demand_.excluded_hosts = health_.barred_hosts();
  effects().demand_changed = reports_demand_;
  std::vector<Executor*> to_kill;
  for (auto& [name, executor] : executors().all()) {
    set_state(executor, executor.state);
    if (executor.is_excluded && executor.state != Executor::State::disconnected) to_kill.push_back(&executor);
  }
  if (!settings().exclusion.kill_excluded_executors || !can_replace_executors_) return;
  for (Executor* executor : to_kill) give_up(*executor, {"it was excluded", false});
}

void TaskScheduler::on(const RemoveExecutor& event) {
  // It may have died with its registration still on the way.
  executors().retire_name(event.executor);
  Executor* executor = executors().find(event.executor);
  if (executor == nullptr) return;
  const std::string host = executor->id.host;
  remove(*executor, event.reason);
  if (!event.reason.host_lost) return;
  std::vector<Executor*> neighbours;
  for (auto& [name, other] : executors().all()) {
    if (other.id.host == host) neighbours.push_back(&other);
  }
  for (Executor* neighbour : neighbours)
    give_up(*neighbour, {event.reason.message, event.reason.caused_by_application});
}

void TaskScheduler::on(const PeerDisconnected& event) {
  std::vector<Executor*> cut_off;
  for (auto& [name, executor] : executors().all()) {
    if (executor.endpoint.peer_id() == event.peer && executor.state != Executor::State::disconnected) {
      cut_off.push_back(&executor);
    }
  }
  for (Executor* executor : cut_off) {
    if (can_replace_executors_) effects().executors_to_replace.push_back(executor->name());
    disconnect(*executor);
    // The connection ends before the launcher learns whether a task crashed it, and which.
    if (can_replace_executors_ && !executor->tasks.empty()) {
      awaited_reasons_.push_back({now() + settings().loss_reason_timeout, executor->name()});
    } else {
      remove(*executor, {"its connection ended"});
    }
  }
}

void TaskScheduler::on(const LauncherFailed& event) {
  launcher_failure_ = event.reason;
  registration_deadline_.reset();
  effects().revive_offers = true;
}

void TaskScheduler::on(const WatchExecutors& event) {
  watchers_.push_back(event.watcher);
  for (const auto& [name, executor] : executors().all()) {
    if (executor.state == Executor::State::ready)
      effects().to_watchers.emplace_back(event.watcher, joined(executor));
  }
}

void TaskScheduler::on(const ReserveCores& event) {
  Executor* executor = find_connected(event.executor);
  if (executor == nullptr) return;
  executors().reserve(*executor, event.cores);
  set_state(*executor, executor->state);
  if (!sets_.empty()) effects().revive_offers = true;
}

std::optional<int> TaskScheduler::total_cores() const {
  if (registration_deadline_) return std::nullopt;
  return context_.executors.ready_cores();
}

void TaskScheduler::disconnect(Executor& executor) {
  if (executor.state == Executor::State::disconnected) return;
  set_state(executor, Executor::State::disconnected);
  effects().to_dag_scheduler.emplace_back(ExecutorLost{executor.name()});
  for (const auto& watcher : watchers_)
    effects().to_watchers.emplace_back(watcher, ExecutorLeft{executor.name()});
  for_each_set([&](TaskSetManager& set) { set.executor_lost(executor); });
  remove_finished_sets();
  if (!sets_.empty()) effects().revive_offers = true;
}

void TaskScheduler::remove(Executor& executor, const ExecutorLossReason& reason) {
  disconnect(executor);
  EventBuffer& events = effects().events;
  events.recovery(RecoveryPath::executor_lost, std::nullopt, executor.name(), reason.message);
  const bool has_culprit = reason.culprit && executor.tasks.contains(*reason.culprit);
  if (has_culprit) {
    events.recovery(RecoveryPath::executor_crash, executor.tasks.at(*reason.culprit)->description().stage,
                    executor.name(), concat("task id ", *reason.culprit));
  }
  while (!executor.tasks.empty()) {
    const TaskId task = executor.tasks.begin()->first;
    const bool is_charged = has_culprit ? task == *reason.culprit : reason.caused_by_application;
    end_task(executor, task, ExecutorLostFailure{executor.name(), is_charged, reason.message}, {});
  }
  events.post([&] { return event::ExecutorRemoved{executor.name(), reason.message}; });
  executors().erase(executor);
  if (!sets_.empty()) effects().revive_offers = true;
}

void TaskScheduler::give_up(Executor& executor, const ExecutorLossReason& reason) {
  if (executor.state != Executor::State::disconnected) {
    effects().to_executors.push_back({executor.endpoint, StopExecutor{reason.message}});
    if (can_replace_executors_) effects().executors_to_replace.push_back(executor.name());
  }
  remove(executor, reason);
}

}  // namespace iskra::scheduling
