// Free cores meet waiting tasks: sets in pool order, and for each the closest level first.
#include "tasks/task_scheduler.hpp"

#include <algorithm>
#include <iterator>

namespace iskra::scheduling {

void TaskScheduler::on(ReviveOffers /*event*/) {
  if (health_.expire(now()) || exclusions_changed_) apply_exclusions();
  make_offers(nullptr);
  if (launcher_failure_ && executors().is_empty()) {
    for_each_set([this](TaskSetManager& set) { set.abort("no executor is left: " + *launcher_failure_); });
    remove_finished_sets();
  } else if (settings().exclusion.enabled && !registration_deadline_) {
    check_schedulable();
  }
}

void TaskScheduler::make_offers(Executor* only) {
  const auto has_slots = [&] { return only != nullptr ? only->is_free() : executors().free_count() > 0; };
  if (registration_deadline_ || exclusions_changed_ || !has_slots()) return;
  pools_.visit_in_order([&](TaskSetManager& set) {
    if (set.wants_offers()) offer_to(set, only);
    return has_slots();
  });
}

void TaskScheduler::offer_to(TaskSetManager& set, Executor* only) {
  if (!set.has_preferences()) return void(offer_at(set, TaskLocality::no_preference, only));

  const TaskLocality allowed_before = set.locality_wait().level();
  std::optional<TaskLocality> closest;
  for (const TaskLocality level :
       {TaskLocality::process_local, TaskLocality::node_local, TaskLocality::no_preference,
        TaskLocality::rack_local, TaskLocality::any}) {
    if (offer_at(set, level, only) && !closest && level != TaskLocality::no_preference) closest = level;
  }
  const bool refused =
      set.has_pending_tasks() && (only != nullptr ? only->is_free() : executors().free_count() > 0);
  set.locality_wait().offer_ended(closest, refused, only == nullptr, now());
  // Slots that the set turned down earlier may do now.
  if (only != nullptr && set.has_pending_tasks() && set.allowed_level() > allowed_before &&
      executors().free_count() > 0) {
    effects().revive_offers = true;
  }
}

bool TaskScheduler::offer_at(TaskSetManager& set, TaskLocality level, Executor* only) {
  const TaskId first = next_task_;
  if (only != nullptr) {
    while (only->is_free() && set.offers_at(level) && launch(set, level, *only)) {
    }
    return next_task_ != first;
  }
  if (!set.offers_at(level)) return false;

  // Look from whichever side is smaller: the places that tasks want, or the executors that are free.
  const std::set<std::string>* places = set.places_at(level);
  const bool looks_from_tasks = places != nullptr && places->size() < executors().free_count();
  std::vector<Executor*> wanted;
  if (looks_from_tasks) {
    for (const std::string& place : *places) {
      std::ranges::copy_if(executors().usable_at(level, place), std::back_inserter(wanted),
                           &Executor::is_free);
    }
    random_.shuffle(wanted.begin(), wanted.end());
  }
  // One task for each executor in each pass, so that a small set is spread out.
  for (TaskId before = -1; before != next_task_ && set.offers_at(level);) {
    before = next_task_;
    if (looks_from_tasks) {
      std::erase_if(
          wanted, [&](Executor* executor) { return !launch(set, level, *executor) || !executor->is_free(); });
    } else {
      executors().visit_free(
          random_, [&](Executor& executor) { return !launch(set, level, executor) || set.offers_at(level); });
    }
  }
  return next_task_ != first;
}

bool TaskScheduler::launch(TaskSetManager& set, TaskLocality level, Executor& executor) {
  if (!set.launch(executor, level, next_task_)) return false;
  executor.tasks.emplace_hint(executor.tasks.end(), next_task_++, &set);
  executors().take_slot(executor);
  Pools::count_running(set, 1);
  return true;
}

void TaskScheduler::check_schedulable() {
  std::set<std::string> to_replace;
  for_each_set([&](TaskSetManager& set) {
    if (!set.has_pending_tasks()) return;
    const Executor* idle = nullptr;
    for (const auto& [name, executor] : executors().all()) {
      if (executor.is_usable() && set.may_run_next_on(executor)) return set.unschedulable_since.reset();
      if (executor.state == Executor::State::ready && executor.tasks.empty()) idle = &executor;
    }
    if (set.unschedulable_since) {
      if (now() - *set.unschedulable_since >= settings().exclusion.unschedulable_timeout)
        set.abort_as_unschedulable();
      return;
    }
    if (executors().ready_count() == 0) return;
    // A fresh executor may take it: one that is on its way, or the successor of an idle one.
    const auto& dynamic = settings().dynamic_allocation;
    const bool more_will_come =
        executors().ready_count() < (dynamic ? dynamic->max_executors : settings().expected_executors);
    if (!can_replace_executors_ || (idle == nullptr && !more_will_come)) return set.abort_as_unschedulable();
    set.unschedulable_since = now();
    if (!more_will_come) to_replace.insert(idle->name());
  });
  remove_finished_sets();
  for (const std::string& name : to_replace) {
    give_up(*executors().find(name), {"it is idle, and barred for a task that can run nowhere", false});
  }
}

}  // namespace iskra::scheduling
