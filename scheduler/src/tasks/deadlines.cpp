// Heartbeats, and all else that happens because time passes. An idle scheduler only checks heartbeats.
#include "tasks/task_scheduler.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>

namespace iskra::scheduling {

HeartbeatResponse TaskScheduler::on(const Heartbeat& event) {
  Executor* executor = find_connected(event.executor);
  if (executor == nullptr) return {.reregister_block_manager = true};
  executor->last_heartbeat = now();
  for (const TaskProgress& progress : event.tasks) {
    const auto running = executor->tasks.find(progress.task);
    if (running != executor->tasks.end())
      running->second->attempt(progress.task).records_read = progress.records_read;
  }
  return {};
}

std::optional<Instant> TaskScheduler::next_deadline() const {
  std::optional<Instant> next = registration_deadline_;
  const auto consider = [&next](Instant deadline) { next = std::min(next.value_or(deadline), deadline); };
  if (!sets_.empty()) consider(next_revive_);
  if (!sets_.empty() && settings().speculation.enabled) consider(next_speculation_);
  if (can_replace_executors_ && !context_.executors.is_empty()) consider(next_heartbeat_check_);
  if (!context_.kill_orders.empty()) consider(context_.kill_orders.front().deadline);
  if (!awaited_reasons_.empty()) consider(awaited_reasons_.front().deadline);
  if (target_) consider(next_review_);
  return next;
}

void TaskScheduler::on(DeadlineReached /*event*/) {
  if (registration_deadline_ && *registration_deadline_ <= now()) {
    log_warning("only ", executors().ready_count(), " of ", settings().expected_executors,
                " executors have registered within spark.scheduler.maxRegisteredResourcesWaitingTime");
    registration_deadline_.reset();
    effects().revive_offers = true;
  }
  for (; !awaited_reasons_.empty() && awaited_reasons_.front().deadline <= now();
       awaited_reasons_.pop_front()) {
    if (Executor* executor = executors().find(awaited_reasons_.front().executor)) {
      remove(*executor, {"its connection ended"});
    }
  }
  check_kill_orders();
  if (can_replace_executors_ && next_heartbeat_check_ <= now()) check_heartbeats();
  if (settings().speculation.enabled && next_speculation_ <= now()) {
    next_speculation_ = now() + settings().speculation.interval;
    for_each_set([](TaskSetManager& set) { set.check_speculation(); });
  }
  if (const auto& dynamic = settings().dynamic_allocation; dynamic && target_ && next_review_ <= now()) {
    review_executors(*dynamic, *target_);
  }
  if (next_revive_ <= now()) {
    next_revive_ = now() + settings().revive_interval;
    for_each_set([this](const TaskSetManager& set) { effects().revive_offers |= set.wants_offers(); });
    check_starvation();
  }
}

void TaskScheduler::check_heartbeats() {
  // If the driver itself stood still, heartbeats are waiting to be read, and that time is nobody's fault.
  const Duration stood_still = now() - next_heartbeat_check_;
  next_heartbeat_check_ = now() + settings().heartbeat_check_interval;
  std::vector<Executor*> silent;
  for (auto& [name, executor] : executors().all()) {
    executor.last_heartbeat = std::min(now(), executor.last_heartbeat + stood_still);
    if (executor.state != Executor::State::disconnected &&
        now() - executor.last_heartbeat > settings().heartbeat_timeout) {
      silent.push_back(&executor);
    }
  }
  for (Executor* executor : silent) {
    const std::string why =
        concat("no heartbeat came for ", now() - executor->last_heartbeat, ", over spark.network.timeout");
    effects().events.recovery(RecoveryPath::heartbeat_timeout, std::nullopt, executor->name(), why);
    give_up(*executor, {why});
  }
}

void TaskScheduler::check_kill_orders() {
  auto& orders = context_.kill_orders;
  while (!orders.empty() && orders.front().deadline <= now()) {
    const KillOrder order = std::move(orders.front());
    orders.pop_front();
    Executor* executor = find_connected(order.executor);
    if (executor == nullptr || !executor->tasks.contains(order.task)) continue;
    const std::string why =
        concat("task id ", order.task, " did not stop within spark.task.reaper.killTimeout (",
               settings().task_kill_timeout, ") of being killed");
    if (!can_replace_executors_) {
      log_warning(why, ", and keeps its core until it ends");
      continue;
    }
    effects().events.recovery(RecoveryPath::stuck_task, executor->tasks.at(order.task)->description().stage,
                              order.executor, why);
    give_up(*executor, {why, false});
  }
}

void TaskScheduler::check_starvation() {
  if (sets_.empty() || executors().has_usable()) return starving_since_.reset();
  if (!starving_since_) starving_since_ = now() - settings().revive_interval;
  if (now() - *starving_since_ < settings().starvation_timeout) return;
  starving_since_ = now();
  log_warning("stage ", sets_.begin()->first, " waits for an executor: ", executors().all().size(),
              " have registered, and each is excluded, not ready, or has its cores reserved");
}

}  // namespace iskra::scheduling
