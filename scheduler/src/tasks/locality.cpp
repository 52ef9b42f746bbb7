#include "tasks/locality.hpp"

#include <utility>

namespace iskra::scheduling {

void PendingTasks::add(int index, std::span<const TaskLocation> preferences) {
  auto is_waiting = is_waiting_[static_cast<std::size_t>(index)];
  if (is_waiting) return;
  is_waiting = true;
  ++size_;
  (preferences.empty() ? without_preference_ : with_preference_).push_back(index);
  for (const TaskLocation& location : preferences) {
    enqueue(TaskLocality::process_local, location.executor, index);
    enqueue(TaskLocality::node_local, location.host, index);
    enqueue(TaskLocality::rack_local, executors_.rack_of(location.host), index);
  }
}

void PendingTasks::enqueue(TaskLocality level, const std::string& place, int index) {
  if (place.empty()) return;
  Place& entry = queues_[place_index(level)][place];
  if (entry.queue.empty() || entry.queue.back() != index) entry.queue.push_back(index);
  activate(level, place, entry);
}

void PendingTasks::activate(TaskLocality level, const std::string& name, Place& place) {
  if (!std::exchange(place.is_active, true)) active_[place_index(level)].insert(name);
}

void PendingTasks::remove(int index) {
  auto is_waiting = is_waiting_[static_cast<std::size_t>(index)];
  if (!is_waiting) return;
  is_waiting = false;
  --size_;
}

bool PendingTasks::has_waiting(Queue& queue) const {
  while (!queue.empty() && !is_waiting_[static_cast<std::size_t>(queue.back())]) queue.pop_back();
  return !queue.empty();
}

bool PendingTasks::has_any(TaskLocality level) {
  if (size_ == 0) return false;
  if (!is_placed(level))
    return has_waiting(level == TaskLocality::any ? with_preference_ : without_preference_);
  for (auto& active = active_[place_index(level)]; !active.empty(); active.erase(active.begin())) {
    const std::string& name = *active.begin();
    Place& place = queues_[place_index(level)].at(name);
    if (has_waiting(place.queue) && !executors_.usable_at(level, name).empty()) return true;
    place.is_active = false;
  }
  return false;
}

std::optional<TaskLocality> PendingTasks::executor_added(const Executor& executor) {
  std::optional<TaskLocality> closest;
  for (const TaskLocality level : placed_levels) {
    Queue* queue = queue_for(level, executor);
    if (queue == nullptr || !has_waiting(*queue)) continue;
    activate(level, executor.place(level), queues_[place_index(level)].at(executor.place(level)));
    if (!closest && executors_.usable_at(level, executor.place(level)).size() == 1) closest = level;
  }
  return closest;
}

std::optional<int> PendingTasks::next() {
  if (has_waiting(without_preference_)) return without_preference_.back();
  if (has_waiting(with_preference_)) return with_preference_.back();
  return std::nullopt;
}

PendingTasks::Queue* PendingTasks::queue_for(TaskLocality level, const Executor& executor) {
  if (!is_placed(level)) return level == TaskLocality::any ? &with_preference_ : &without_preference_;
  auto& queues = queues_[place_index(level)];
  const auto entry = queues.find(executor.place(level));
  return entry == queues.end() ? nullptr : &entry->second.queue;
}

TaskLocality LocalityWait::allowed(PendingTasks& pending, Instant now) {
  const std::array waits{settings_.process_wait, settings_.node_wait, settings_.rack_wait};
  while (level_ != TaskLocality::any) {
    const std::size_t index = place_index(level_);
    if (!pending.has_any(level_)) {
      since_ = now;
    } else if (now - since_ >= waits[index]) {
      since_ += waits[index];
    } else {
      break;
    }
    level_ = index + 1 < placed_levels.size() ? placed_levels[index + 1] : TaskLocality::any;
  }
  return level_;
}

void LocalityWait::restart(TaskLocality level, Instant now) {
  level_ = level;
  since_ = now;
}

void LocalityWait::offer_ended(std::optional<TaskLocality> closest_launch, bool refused, bool offered_all,
                               Instant now) {
  if (refused) {
    has_refused_ = true;
  } else if (closest_launch && (offered_all || !has_refused_)) {
    has_refused_ = false;
    restart(*closest_launch, now);
  }
}

}  // namespace iskra::scheduling
