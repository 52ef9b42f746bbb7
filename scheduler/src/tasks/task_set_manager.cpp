#include "tasks/task_set_manager.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

namespace iskra::scheduling {
namespace {

/// So that what is sent does not depend on a hash table's order.
template <class Table>
std::vector<typename Table::key_type> sorted_keys(const Table& table) {
  std::vector<typename Table::key_type> keys;
  keys.reserve(table.size());
  for (const auto& entry : table) keys.push_back(entry.first);
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

TaskSetManager::TaskSetManager(TaskSet tasks, TaskSetContext& context)
    : set_(std::move(tasks)),
      context_(context),
      tasks_(set_.partitions.size()),
      pending_(tasks_.size(), context.executors),
      copies_due_(context.settings.speculation.enabled ? tasks_.size() : 0, context.executors),
      wait_(context.settings.locality, context.now()),
      exclusion_(context.settings.exclusion),
      stragglers_(context.settings.speculation, tasks_.size()) {
  for (auto index = static_cast<int>(tasks_.size()); index-- > 0;) pending_.add(index, preferences_of(index));
  allowed_level();
}

std::span<const TaskLocation> TaskSetManager::preferences_of(int index) const {
  if (!has_preferences()) return {};
  return set_.preferred_locations[static_cast<std::size_t>(index)];
}

std::optional<int> TaskSetManager::index_of(int partition) const {
  const auto found = std::ranges::lower_bound(set_.partitions, partition);
  if (found == set_.partitions.end() || *found != partition) return std::nullopt;
  return static_cast<int>(found - set_.partitions.begin());
}

bool TaskSetManager::is_working_on(int partition, TaskId except) const {
  const std::optional<int> index = index_of(partition);
  return index && std::ranges::any_of(tasks_[static_cast<std::size_t>(*index)].live,
                                      [except](TaskId id) { return id != no_task && id != except; });
}

TaskInfo TaskSetManager::info(TaskId id, const Attempt& attempt) const {
  return {id,
          description().stage,
          description().stage_attempt,
          description().kind,
          attempt.index,
          partition_of(attempt),
          attempt.number,
          attempt.executor->name(),
          attempt.executor->id.host,
          attempt.locality,
          attempt.is_speculative,
          attempt.launch_time};
}

std::string TaskSetManager::task_name(int index) const {
  return concat("task ", set_.partitions[static_cast<std::size_t>(index)], " of stage ", description().stage);
}

std::string TaskSetManager::state_text() const {
  return concat("task set ", description().stage, '.', description().stage_attempt,
                is_zombie_ ? " (zombie)" : "", ": ", done_, " of ", tasks_.size(), " done, ",
                attempts_.size(), " running, ", pending_.size(), " pending, ", denied_.size(),
                " waiting to commit");
}

bool TaskSetManager::offers_at(TaskLocality level) {
  if (level != TaskLocality::no_preference && level > allowed_level()) return false;
  return !is_zombie_ && (pending_.has_any(level) || copies_due_.has_any(level));
}

const std::set<std::string>* TaskSetManager::places_at(TaskLocality level) const {
  return is_placed(level) && copies_due_.size() == 0 ? &pending_.places(level) : nullptr;
}

bool TaskSetManager::may_run_on(int index, const Executor& executor) const {
  return !exclusion_.bars_task(index, executor.id);
}

bool TaskSetManager::launch(Executor& executor, TaskLocality level, TaskId id) {
  if (exclusion_.bars_set(executor.id)) return false;
  std::optional<int> index =
      pending_.take(level, executor, [&](int each) { return may_run_on(each, executor); });
  const bool is_speculative = !index;
  if (is_speculative) {
    index = copies_due_.take(level, executor, [&](int each) {
      const TaskId original = std::ranges::max(task_at(each).live);
      return attempts_.at(original).executor->id.host != executor.id.host && may_run_on(each, executor);
    });
    if (!index) return false;
    context_.effects.events.recovery(RecoveryPath::speculation, description().stage, executor.name(),
                                     "a copy of " + task_name(*index));
  }

  Task& task = task_at(*index);
  *std::ranges::min_element(task.live) = id;
  const Attempt& attempt =
      attempts_
          .emplace(id, Attempt{*index, task.attempts++, &executor, level, is_speculative, context_.now()})
          .first->second;
  unschedulable_since.reset();
  LaunchTask message{{id, set_.id, partition_of(attempt), attempt.number, set_.epoch}, std::nullopt};
  if (!set_.inputs.empty()) message.task.inputs = set_.inputs[static_cast<std::size_t>(*index)];
  if (std::exchange(executor.latest_set, set_.id) != set_.id &&
      visited_.try_emplace(executor.number, Visited{&executor, {}}).second) {
    message.task_set = description();
  }
  context_.effects.to_executors.push_back({executor.endpoint, std::move(message)});
  context_.effects.events.post([&] { return event::TaskStart{info(id, attempt)}; });
  return true;
}

void TaskSetManager::executor_added(const Executor& executor) {
  copies_due_.executor_added(executor);
  const std::optional<TaskLocality> closest = pending_.executor_added(executor);
  if (closest && *closest < wait_.level()) wait_.restart(*closest, context_.now());
}

void TaskSetManager::check_speculation() {
  if (is_zombie_) return;
  for (const TaskId id : sorted_keys(attempts_)) {
    const Attempt& attempt = attempts_.at(id);
    Task& task = task_at(attempt.index);
    if (task.was_copied || attempt.kill_reason || attempt.fetching ||
        !stragglers_.is_straggler(context_.now() - attempt.launch_time, attempt.records_read,
                                  attempt.executor->cores / context_.settings.task_cpus)) {
      continue;
    }
    task.was_copied = true;
    copies_due_.add(attempt.index, preferences_of(attempt.index));
    context_.effects.revive_offers = true;
  }
}

void TaskSetManager::kill(TaskId id, const std::string& reason) {
  Attempt& attempt = attempts_.at(id);
  if (attempt.kill_reason) return;
  attempt.kill_reason = reason;
  std::ranges::replace(task_at(attempt.index).live, id, no_task);
  const Executor& executor = *attempt.executor;
  if (attempt.fetching || executor.state == Executor::State::disconnected) return;
  context_.effects.to_executors.push_back({executor.endpoint, KillTask{id, reason}});
  if (const Duration timeout = context_.settings.task_kill_timeout; timeout > Duration::zero()) {
    context_.kill_orders.push_back({context_.now() + timeout, executor.name(), id});
  }
}

void TaskSetManager::cancel(const std::string& reason) {
  is_zombie_ = true;
  for (const TaskId id : sorted_keys(attempts_)) kill(id, reason);
}

void TaskSetManager::abort(const std::string& message, std::optional<FailedTask> task,
                           const std::string& cause) {
  if (is_zombie_) return;
  context_.effects.to_dag_scheduler.emplace_back(
      TaskSetFailed{description().stage, description().stage_attempt, message, std::move(task), cause});
  cancel("its stage has failed");
}

void TaskSetManager::release() {
  for (const int number : sorted_keys(visited_)) {
    context_.effects.to_executors.push_back(
        {visited_.at(number).executor->endpoint, ReleaseTaskSet{set_.id}});
  }
}

bool TaskSetManager::may_run_next_on(const Executor& executor) {
  const std::optional<int> next = pending_.next();
  return !exclusion_.bars_set(executor.id) && (!next || may_run_on(*next, executor));
}

void TaskSetManager::abort_as_unschedulable() {
  const int index = pending_.next().value_or(0);
  const std::string message =
      task_name(index) + " can run nowhere, since spark.excludeOnFailure.* bars it from every executor";
  if (last_failures_.empty()) return abort(message);
  const LastFailure& last =
      last_failures_.contains(index) ? last_failures_.at(index) : last_failures_.begin()->second;
  abort(concat(message, "; last, task ", last.task.partition, " on executor ", last.task.executor, ": ",
               last.cause),
        last.task, last.cause);
}

}  // namespace iskra::scheduling
