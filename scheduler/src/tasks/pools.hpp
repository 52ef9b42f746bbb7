#pragma once

#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/settings.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace iskra::scheduling {

class TaskSetManager;

struct Pool {
  using Priority = std::tuple<JobId, StageId, TaskSetId>;

  std::string name;
  SchedulingMode mode = SchedulingMode::fifo;
  int min_share = 0;
  int weight = 1;
  bool is_declared = true;  ///< Otherwise it goes with its last set.
  Pool* parent = nullptr;
  std::vector<Pool*> pools;
  std::map<Priority, TaskSetManager*> sets;
  int running_tasks = 0;  ///< These two count the nested pools' too.
  int set_count = 0;
};

/// The order in which task sets get offers.
class Pools {
 public:
  explicit Pools(const SchedulerSettings& settings);
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  void add(TaskSetManager& set);
  void remove(TaskSetManager& set);
  static void count_running(TaskSetManager& set, int change);

  /// Calls `visit` for each set, first in line first, until it returns false. It must add and remove none.
  template <class Visit>
  bool visit_in_order(const Visit& visit) const {
    return visit_pool(root_, visit);
  }

  void list_state(std::vector<std::string>& lines) const;

 private:
  /// One of the two is set.
  struct Member {
    const Pool* pool;
    TaskSetManager* set;
  };

  static std::vector<Member> members_in_order(const Pool& pool);
  Pool& declare(const PoolSettings& settings, Pool& parent);

  template <class Visit>
  static bool visit_pool(const Pool& pool, const Visit& visit) {
    if (pool.mode == SchedulingMode::fifo && pool.pools.empty()) {
      for (const auto& [priority, set] : pool.sets) {
        if (!visit(*set)) return false;
      }
      return true;
    }
    for (const Member& member : members_in_order(pool)) {
      if (!(member.set != nullptr ? visit(*member.set) : visit_pool(*member.pool, visit))) return false;
    }
    return true;
  }

  Pool root_;
  std::map<std::string, Pool> named_;
};

}  // namespace iskra::scheduling
