#include "tasks/executor_table.hpp"

#include <utility>

namespace iskra::scheduling {

const std::string& Executor::place(TaskLocality level) const {
  if (level == TaskLocality::process_local) return id.executor;
  return level == TaskLocality::node_local ? id.host : rack;
}

Executor& ExecutorTable::add(RegisterExecutor registration, Instant now) {
  used_names_.insert(registration.executor);
  if (!registration.rack.empty()) racks_[registration.host] = registration.rack;
  Executor& executor = executors_[registration.executor];
  executor.number = next_number_++;
  executor.rack = rack_of(registration.host);
  executor.id = {std::move(registration.executor), std::move(registration.host),
                 std::move(registration.contact)};
  executor.endpoint = registration.endpoint;
  executor.cores = executor.free_cores = registration.cores;
  executor.last_heartbeat = executor.idle_since = now;
  by_name_[executor.name()] = &executor;
  return executor;
}

void ExecutorTable::erase(Executor& executor) {
  set_state(executor, Executor::State::disconnected, false);
  by_name_.erase(executor.name());
  executors_.erase(executors_.find(executor.name()));
}

Executor* ExecutorTable::find(const std::string& name) {
  const auto entry = by_name_.find(name);
  return entry == by_name_.end() ? nullptr : entry->second;
}

void ExecutorTable::set_state(Executor& executor, Executor::State state, bool is_excluded) {
  const int more_ready = int{state == Executor::State::ready} - int{executor.state == Executor::State::ready};
  ready_count_ += more_ready;
  ready_cores_ += more_ready * executor.cores;
  const bool was_usable = executor.is_usable();
  executor.state = state;
  executor.is_excluded = is_excluded;
  executor.has_cores_for_tasks = executor.cores - executor.reserved_cores >= task_cpus_;
  update_free(executor);
  if (was_usable == executor.is_usable()) return;

  for (const TaskLocality level : placed_levels) {
    auto& by_place = usable_[place_index(level)];
    std::vector<Executor*>& neighbours = by_place[executor.place(level)];
    if (was_usable) {
      std::erase(neighbours, &executor);
      if (neighbours.empty()) by_place.erase(executor.place(level));
    } else {
      neighbours.push_back(&executor);
    }
  }
}

void ExecutorTable::reserve(Executor& executor, int cores) {
  executor.free_cores += std::exchange(executor.reserved_cores, cores) - cores;
}

void ExecutorTable::take_slot(Executor& executor) {
  executor.free_cores -= task_cpus_;
  invariant(executor.free_cores >= 0, "an executor gets no more tasks than it has cores for");
  update_free(executor);
}

void ExecutorTable::free_slot(Executor& executor) {
  executor.free_cores += task_cpus_;
  update_free(executor);
}

void ExecutorTable::update_free(Executor& executor) {
  const bool is_free = executor.is_usable() && executor.free_cores >= task_cpus_;
  if (is_free && !executor.free_position) {
    executor.free_position = free_.size();
    free_.push_back(&executor);
  } else if (!is_free && executor.free_position) {
    swap_free(*executor.free_position, free_.size() - 1);
    free_.pop_back();
    executor.free_position.reset();
  }
}

void ExecutorTable::swap_free(std::size_t left, std::size_t right) {
  std::swap(free_[left], free_[right]);
  free_[left]->free_position = left;
  free_[right]->free_position = right;
}

std::span<Executor* const> ExecutorTable::usable_at(TaskLocality level, const std::string& place) const {
  const auto& by_place = usable_[place_index(level)];
  const auto entry = by_place.find(place);
  if (entry == by_place.end()) return {};
  return entry->second;
}

std::string ExecutorTable::rack_of(const std::string& host) const {
  const auto entry = racks_.find(host);
  if (entry != racks_.end()) return entry->second;
  return rack_of_ ? rack_of_(host) : std::string();
}

}  // namespace iskra::scheduling
