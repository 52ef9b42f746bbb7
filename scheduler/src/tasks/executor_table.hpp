#pragma once

#include <iskra/base/random.hpp>
#include <iskra/scheduler/messages.hpp>

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace iskra::scheduling {

class TaskSetManager;

struct Executor {
  enum class State : std::uint8_t {
    registered,
    ready,
    disconnected,  ///< Its tasks wait for the launcher to say why.
  };

  const std::string& name() const { return id.executor; }
  bool is_usable() const { return state == State::ready && !is_excluded && has_cores_for_tasks; }
  bool is_free() const { return free_position.has_value(); }
  /// Its name, host or rack.
  const std::string& place(TaskLocality level) const;

  // In a large cluster it has left the processor's cache since its last task, so what a task needs is
  // together.

  // The table keeps these.
  State state = State::registered;
  bool is_excluded = false;
  bool has_cores_for_tasks = true;
  int reserved_cores = 0;
  int free_cores = 0;  ///< Below zero while tasks still run on cores that have been reserved.
  int number = 0;      ///< In order of registration.
  std::optional<std::size_t> free_position;

  boost::container::small_flat_map<TaskId, TaskSetManager*, 2> tasks;
  TaskSetId latest_set = -1;  ///< That of its last launch, so it has that set's description.
  Instant idle_since;
  RpcEndpointRef<ExecutorProtocol> endpoint;
  BlockManagerId id;
  std::string rack;
  int cores = 0;
  Instant last_heartbeat;

  // Why dynamic allocation keeps it, beside `idle_since`.
  bool hosts_actors = false;
  std::set<ShuffleId> shuffles;
  std::set<std::pair<CacheId, int>> cached_partitions;
};

/// The executors, indexed so that an offer looks only at those that could take a task.
class ExecutorTable {
 public:
  ExecutorTable(int task_cpus, std::function<std::string(const std::string&)> rack_of)
      : task_cpus_(task_cpus), rack_of_(std::move(rack_of)) {}

  /// Ids are never used twice, so that nothing late can be taken for the successor's.
  bool was_ever_known(const std::string& name) const { return used_names_.contains(name); }
  void retire_name(const std::string& name) { used_names_.insert(name); }

  Executor& add(RegisterExecutor registration, Instant now);
  void erase(Executor& executor);
  Executor* find(const std::string& name);
  std::map<std::string, Executor>& all() { return executors_; }

  void set_state(Executor& executor, Executor::State state, bool is_excluded);
  /// Takes effect with the next `set_state`.
  void reserve(Executor& executor, int cores);
  void take_slot(Executor& executor);
  void free_slot(Executor& executor);

  bool is_empty() const { return executors_.empty(); }
  int ready_count() const { return ready_count_; }
  int ready_cores() const { return ready_cores_; }
  std::size_t free_count() const { return free_.size(); }
  bool has_usable() const { return !usable_[0].empty(); }
  /// The usable executors with that name, host or rack.
  std::span<Executor* const> usable_at(TaskLocality level, const std::string& place) const;
  /// Empty if unknown.
  std::string rack_of(const std::string& host) const;

  /// Calls `visit` for free executors, each at most once and in random order, until it returns false. It may
  /// take slots of the one that it is given.
  template <class Visit>
  void visit_free(Random& random, const Visit& visit) {
    for (std::size_t unvisited = free_.size(); unvisited > 0; --unvisited) {
      swap_free(random.below(unvisited), unvisited - 1);
      if (!visit(*free_[unvisited - 1])) return;
    }
  }

 private:
  void update_free(Executor& executor);
  void swap_free(std::size_t left, std::size_t right);

  int task_cpus_;
  std::function<std::string(const std::string&)> rack_of_;
  std::map<std::string, Executor> executors_;
  boost::unordered_flat_map<std::string, Executor*> by_name_;  // Quicker, and each task takes a look-up.
  std::set<std::string> used_names_;
  boost::unordered_flat_map<std::string, std::string> racks_;
  std::array<boost::unordered_flat_map<std::string, std::vector<Executor*>>, 3> usable_;  // By place_index.
  std::vector<Executor*> free_;
  int ready_count_ = 0;
  int ready_cores_ = 0;
  int next_number_ = 0;
};

/// The levels at which a task is tied to a place: an executor, a host, a rack.
inline constexpr std::array placed_levels{TaskLocality::process_local, TaskLocality::node_local,
                                          TaskLocality::rack_local};

constexpr bool is_placed(TaskLocality level) {
  return level != TaskLocality::no_preference && level != TaskLocality::any;
}

/// The position in `placed_levels`.
constexpr std::size_t place_index(TaskLocality level) {
  return level == TaskLocality::rack_local ? 2 : static_cast<std::size_t>(level);
}

}  // namespace iskra::scheduling
