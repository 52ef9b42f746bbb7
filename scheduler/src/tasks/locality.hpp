#pragma once

#include "tasks/executor_table.hpp"

#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/settings.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace iskra::scheduling {

/// The tasks of a set that wait for a slot, queued at every place that they prefer. A task that leaves stays
/// in the queues until it comes up, so that no operation looks at many tasks.
class PendingTasks {
 public:
  PendingTasks(std::size_t tasks, const ExecutorTable& executors)
      : executors_(executors), is_waiting_(tasks) {}

  std::size_t size() const { return size_; }

  /// The task that was added last comes up first.
  void add(int index, std::span<const TaskLocation> preferences);
  void remove(int index);

  /// Whether a waiting task could run at this level on some usable executor.
  bool has_any(TaskLocality level);
  /// The executors, hosts or racks where tasks may be waiting.
  const std::set<std::string>& places(TaskLocality level) const { return active_[place_index(level)]; }
  /// Returns the closest level at which tasks wait for this executor and had no other, if there is one.
  std::optional<TaskLocality> executor_added(const Executor& executor);
  /// The one that comes up next if locality does not matter.
  std::optional<int> next();

  /// Removes the first task for `executor` at `level` that `accept` takes.
  template <class Accept>
  std::optional<int> take(TaskLocality level, const Executor& executor, const Accept& accept) {
    Queue* queue = queue_for(level, executor);
    for (std::size_t position = queue == nullptr ? 0 : queue->size(); position-- > 0;) {
      const int index = (*queue)[position];
      const bool is_waiting = is_waiting_[static_cast<std::size_t>(index)];
      if (is_waiting && !accept(index)) continue;
      queue->erase(queue->begin() + static_cast<std::ptrdiff_t>(position));
      if (!is_waiting) continue;
      remove(index);
      return index;
    }
    return std::nullopt;
  }

 private:
  using Queue = std::vector<int>;

  struct Place {
    Queue queue;
    bool is_active = false;
  };

  void activate(TaskLocality level, const std::string& name, Place& place);
  Queue* queue_for(TaskLocality level, const Executor& executor);
  void enqueue(TaskLocality level, const std::string& place, int index);
  bool has_waiting(Queue& queue) const;

  const ExecutorTable& executors_;
  std::vector<bool> is_waiting_;
  std::size_t size_ = 0;
  Queue without_preference_;
  Queue with_preference_;
  std::array<boost::unordered_flat_map<std::string, Place>, 3> queues_;  // By place_index.
  std::array<std::set<std::string>, 3> active_;
};

/// Delay scheduling: how far from its data a set's tasks may go by now.
class LocalityWait {
 public:
  LocalityWait(const LocalitySettings& settings, Instant now) : settings_(settings), since_(now) {}

  TaskLocality level() const { return level_; }
  /// Widens past levels whose wait is over or that no task could use.
  TaskLocality allowed(PendingTasks& pending, Instant now);
  void restart(TaskLocality level, Instant now);

  /// After each offer to the set. The wait restarts on a launch only if the set has turned down no slot since
  /// it was last offered all free ones; else one busy executor could keep it from ever using the idle others.
  void offer_ended(std::optional<TaskLocality> closest_launch, bool refused, bool offered_all, Instant now);

 private:
  const LocalitySettings& settings_;
  TaskLocality level_ = TaskLocality::process_local;
  Instant since_;
  bool has_refused_ = false;
};

}  // namespace iskra::scheduling
