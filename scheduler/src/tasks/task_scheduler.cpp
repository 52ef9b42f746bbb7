// Task sets and their tasks, from submission to removal.
#include "tasks/task_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

namespace iskra::scheduling {
namespace {

// Room for what a LaunchTask holds beside the lineage and the properties.
constexpr std::uint64_t launch_overhead_bytes = 512;

std::uint64_t launch_bytes(const TaskSetDescription& description) {
  std::uint64_t bytes = launch_overhead_bytes + description.lineage.size();
  for (const auto& [key, value] : description.properties) bytes += key.size() + value.size() + 20;
  return bytes;
}

}  // namespace

TaskScheduler::TaskScheduler(const SchedulerSettings& settings, const SchedulerServices& services,
                             Instant now, std::uint64_t seed)
    : context_{settings, ExecutorTable(settings.task_cpus, services.rack_of), {}, {}},
      can_replace_executors_(services.replace_executor != nullptr),
      random_(seed),
      pools_(settings),
      health_(settings.exclusion),
      next_heartbeat_check_(now + settings.heartbeat_check_interval),
      reports_demand_(services.demand_changed != nullptr),
      demand_{.executors = settings.expected_executors},
      next_review_(now),
      last_work_(now) {
  if (settings.dynamic_allocation) target_.emplace(*settings.dynamic_allocation, now);
  if (settings.expected_executors * settings.min_registered_ratio > 0) {
    registration_deadline_ = now + settings.max_registration_wait;
  }
}

Executor* TaskScheduler::find_connected(const std::string& name) {
  Executor* executor = executors().find(name);
  return executor != nullptr && executor->state != Executor::State::disconnected ? executor : nullptr;
}

void TaskScheduler::on(SubmitTasks event) {
  if (is_stopped_) return;
  if (sets_.empty()) {
    next_revive_ = now() + settings().revive_interval;
    next_speculation_ = now() + settings().speculation.interval;
    starving_since_.reset();
  }
  const StageId stage = event.tasks.description.stage;
  auto& attempts = sets_[stage];
  for (const auto& earlier : attempts) earlier->make_zombie();
  const std::uint64_t bytes = launch_bytes(event.tasks.description);
  // A task can do without its lists.
  for (Bytes& inputs : event.tasks.inputs) {
    if (bytes + inputs.size() >= settings().max_message_bytes) inputs = {};
  }
  TaskSetManager& set =
      *attempts.emplace_back(std::make_unique<TaskSetManager>(std::move(event.tasks), context_));
  pools_.add(set);
  count_preferences(set, 1);
  work_arrived();
  if (bytes >= settings().max_message_bytes) {
    set.abort(concat("a task of stage ", stage, " takes ", bytes, " bytes, but spark.rpc.message.maxSize is ",
                     settings().max_message_bytes, " bytes; broadcast large values instead"));
  }
  remove_finished_sets(stage);
  effects().revive_offers = true;
}

void TaskScheduler::on(const CancelTasks& event) {
  const auto entry = sets_.find(event.stage);
  if (entry == sets_.end()) return;
  for (const auto& set : entry->second) set->cancel(event.reason);
  remove_finished_sets(event.stage);
}

void TaskScheduler::on(const PartitionCompleted& event) {
  const auto entry = sets_.find(event.stage);
  if (entry == sets_.end()) return;
  for (const auto& set : entry->second) {
    if (set->description().stage_attempt == event.stage_attempt) set->partition_completed(event.partition);
  }
  remove_finished_sets(event.stage);
}

void TaskScheduler::on(StatusUpdate event) {
  Executor* executor = find_connected(event.executor);
  if (executor == nullptr) return;
  const auto running = executor->tasks.find(event.task);
  if (running == executor->tasks.end()) return;
  TaskSetManager& set = *running->second;
  if (set.attempt(event.task).fetching) return;

  if (const auto* failure = std::get_if<FetchFailure>(&event.reason)) {
    const Executor* blamed = find_connected(failure->executor);
    if (blamed != nullptr && health_.fetch_failed(blamed->id, effects().events)) exclusions_changed();
  }
  executors().free_slot(*executor);
  if (!set.start_fetching(event.task, event.reason, event.metrics)) {
    end_task(*executor, event.task, std::move(event.reason), event.metrics);
  }
  // A round of all free slots is better where one follows anyway: a retry need not land here again.
  if (!effects().revive_offers) make_offers(executor);
}

void TaskScheduler::on(ResultFetched event) {
  Executor* executor = find_connected(event.executor);
  if (executor == nullptr) return;
  effects().to_executors.push_back({executor->endpoint, RemoveBlocks{BlockGroup::task_result, event.task}});
  TaskSetManager::Attempt::HeldSuccess held =
      std::move(*executor->tasks.at(event.task)->attempt(event.task).fetching);
  if (auto* lost = std::get_if<TaskResultLost>(&event.outcome)) {
    return end_task(*executor, event.task, std::move(*lost), held.metrics);
  }
  held.success.result = std::get<Bytes>(std::move(event.outcome));
  end_task(*executor, event.task, std::move(held.success), held.metrics);
}

void TaskScheduler::end_task(Executor& executor, TaskId task, TaskEndReason reason,
                             const TaskMetrics& metrics) {
  TaskSetManager& set = *executor.tasks.at(task);
  executor.tasks.erase(task);
  const StageId stage = set.description().stage;
  const int partition = set.partition_of(set.attempt(task));
  const auto& siblings = sets_.at(stage);
  const bool is_denied = std::holds_alternative<TaskCommitDenied>(reason);
  const bool has_rival = is_denied && std::ranges::any_of(siblings, [&](const auto& sibling) {
                           return sibling->is_working_on(partition, task);
                         });
  Pools::count_running(set, -1);
  executor.idle_since = last_work_ = now();
  if (const auto shuffle = set.shuffle(); target_ && shuffle && std::holds_alternative<TaskSuccess>(reason)) {
    executor.shuffles.insert(*shuffle);
  }
  set.task_ended(task, std::move(reason), metrics, has_rival);
  if (!has_rival) {
    for (const auto& sibling : siblings) sibling->rival_ended(partition);
  }
  if (set.is_finished()) remove_finished_sets(stage);
}

void TaskScheduler::remove_finished_sets(StageId stage) {
  const auto entry = sets_.find(stage);
  std::erase_if(entry->second, [this](const std::unique_ptr<TaskSetManager>& set) {
    if (!set->is_finished()) return false;
    set->release();
    pools_.remove(*set);
    count_preferences(*set, -1);
    if (set->has_succeeded() && health_.set_succeeded(set->exclusion(), effects().events))
      exclusions_changed();
    return true;
  });
  if (entry->second.empty()) sets_.erase(entry);
}

void TaskScheduler::remove_finished_sets() {
  for (auto entry = sets_.begin(); entry != sets_.end();) remove_finished_sets(entry++->first);
}

void TaskScheduler::on(const ForwardRemoval& event) {
  const auto forward = [&](Executor* executor) {
    if (executor == nullptr || executor->state == Executor::State::disconnected) return;
    forget_blocks(*executor, event.blocks);
    effects().to_executors.push_back({executor->endpoint, event.blocks});
  };
  if (!event.executor.empty()) return forward(executors().find(event.executor));
  for (auto& [name, executor] : executors().all()) forward(&executor);
}

void TaskScheduler::on(const SchedulerStopped& event) {
  is_stopped_ = true;
  target_.reset();
  registration_deadline_.reset();
  for_each_set([&](TaskSetManager& set) { set.cancel(event.reason); });
  for (auto& [name, executor] : executors().all()) {
    while (!executor.tasks.empty())
      end_task(executor, executor.tasks.begin()->first, TaskKilled{event.reason}, {});
  }
  remove_finished_sets();
  while (!executors().is_empty()) {
    Executor& executor = executors().all().begin()->second;
    if (executor.state != Executor::State::disconnected) {
      effects().to_executors.push_back({executor.endpoint, StopExecutor{}});
    }
    executors().erase(executor);
  }
  context_.kill_orders.clear();
  awaited_reasons_.clear();
}

void TaskScheduler::list_state(std::vector<std::string>& lines) {
  for_each_set([&](const TaskSetManager& set) { lines.push_back(set.state_text()); });
  pools_.list_state(lines);
  for (const auto& [name, executor] : executors().all()) {
    for (const auto& [task, set] : executor.tasks)
      lines.push_back(concat("task ", task, " on executor ", name));
    if (const int busy = executor.cores - executor.reserved_cores - executor.free_cores; busy != 0) {
      lines.push_back(concat(busy, " busy cores on executor ", name));
    }
  }
}

}  // namespace iskra::scheduling
