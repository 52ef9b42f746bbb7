// What the allocator is told: how many executors are wanted and where, and which are of no more use.
// A task costs this a constant. The rest is done on a timer.
#include "tasks/task_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <cmath>

namespace iskra::scheduling {
namespace {

constexpr Duration busy_review_interval = std::chrono::milliseconds(100);
constexpr Duration idle_review_interval = std::chrono::seconds(1);

}  // namespace

void TaskScheduler::count_preferences(const TaskSetManager& set, int change) {
  if (!reports_demand_ || !set.has_preferences()) return;
  const PreferredLocations& preferred = set.preferred_locations();
  std::vector<int> changes(preferred.lists.size());
  for (const std::uint32_t list : preferred.choices) changes[list] += change;
  for (std::size_t list = 0; list < changes.size(); ++list) {
    if (!preferred.lists[list].empty()) demand_.tasks_with_hosts += changes[list];
    for (const TaskLocation& location : preferred.lists[list]) {
      if ((demand_.tasks_by_host[location.host] += changes[list]) == 0)
        demand_.tasks_by_host.erase(location.host);
    }
  }
  effects().demand_changed = true;
}

void TaskScheduler::work_arrived() {
  if (!target_) return;
  target_->work_arrived();
  next_review_ = std::min(next_review_, now() + busy_review_interval);
  last_work_ = now();
}

void TaskScheduler::on(const UpdateBlockInfo& event) {
  Executor* executor = target_ ? find_connected(event.executor) : nullptr;
  if (executor == nullptr) return;
  if (event.present) {
    executor->cached_partitions.emplace(event.cache, event.partition);
  } else {
    executor->cached_partitions.erase({event.cache, event.partition});
  }
}

void TaskScheduler::forget_blocks(Executor& executor, const RemoveBlocks& blocks) {
  const auto id = static_cast<int>(blocks.id);
  if (blocks.group == BlockGroup::shuffle) executor.shuffles.erase(id);
  if (blocks.group == BlockGroup::cache) {
    auto& cached = executor.cached_partitions;
    cached.erase(cached.lower_bound({id, 0}), cached.lower_bound({id + 1, 0}));
  }
}

void TaskScheduler::on(const HostsActors& event) {
  if (Executor* executor = find_connected(event.executor)) {
    executor->hosts_actors = event.any;
    executor->idle_since = now();
  }
}

void TaskScheduler::on(const ActorsWait& event) {
  actors_wait_ = event.any;
  if (event.any) work_arrived();
}

ExecutorTarget::Load TaskScheduler::current_load(const DynamicAllocationSettings& dynamic) {
  std::size_t waiting = 0;
  std::size_t running = 0;
  bool is_barred = false;
  for_each_set([&](const TaskSetManager& set) {
    waiting += set.waiting_tasks();
    running += set.running_tasks();
    is_barred |= set.unschedulable_since.has_value();
  });
  const int slots = std::max(dynamic.executor_cores / settings().task_cpus, 1);
  double wanted_slots = static_cast<double>(waiting + running) * dynamic.ratio;
  int present = 0;
  int with_actors = 0;
  for (const auto& [name, executor] : executors().all()) {
    if (executor.state == Executor::State::disconnected) continue;
    ++present;
    with_actors += int{executor.hosts_actors};
    // What exclusion and actors take away must be made up for.
    const int open =
        executor.is_excluded ? 0 : (executor.cores - executor.reserved_cores) / settings().task_cpus;
    if (waiting + running > 0) wanted_slots += std::max(slots - open, 0);
  }
  int needed = static_cast<int>(std::min<double>(std::ceil(wanted_slots / slots), dynamic.max_executors));
  needed = std::max(needed, actors_wait_ || is_barred ? present + 1 : with_actors);
  return {.needed = needed, .present = present, .has_backlog = waiting > 0 || actors_wait_};
}

void TaskScheduler::review_executors(const DynamicAllocationSettings& dynamic, ExecutorTarget& target) {
  const bool is_busy = !sets_.empty() || actors_wait_;
  next_review_ =
      now() + (is_busy ? busy_review_interval
                       : std::clamp(dynamic.idle_timeout, busy_review_interval, idle_review_interval));
  if (!sets_.empty()) last_work_ = now();

  const ExecutorTarget::Load load = current_load(dynamic);
  target.update(load, now());
  if (std::exchange(demand_.executors, target.value()) != target.value()) effects().demand_changed = true;

  std::vector<Executor*> idle;
  for (auto& [name, executor] : executors().all()) {
    if (load.present - std::ssize(idle) <= target.value()) break;
    if (has_idled_out(executor, dynamic, now(), now() - last_work_)) idle.push_back(&executor);
  }
  for (Executor* executor : idle) {
    effects().to_executors.push_back({executor->endpoint, StopExecutor{}});
    effects().executors_to_release.push_back(executor->name());
    disconnect(*executor);
    effects().events.post([&] {
      return event::ExecutorRemoved{
          executor->name(), concat("it was released after ", now() - executor->idle_since, " without work")};
    });
    executors().erase(*executor);
  }
}

}  // namespace iskra::scheduling
