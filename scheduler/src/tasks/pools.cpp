#include "tasks/pools.hpp"

#include "tasks/task_set_manager.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace iskra::scheduling {
namespace {

constexpr const char* default_pool = "default";

Pool::Priority priority_of(const TaskSetManager& set) {
  return {set.description().job, set.description().stage, set.id()};
}

Pool::Priority priority_of(const Pool& pool) {
  Pool::Priority first{std::numeric_limits<JobId>::max(), 0, 0};
  if (!pool.sets.empty()) first = pool.sets.begin()->first;
  for (const Pool* nested : pool.pools) first = std::min(first, priority_of(*nested));
  return first;
}

// Lower ranks come first. In a FIFO pool only the priority is set.
struct Rank {
  bool has_its_share = false;
  double load = 0;
  std::string_view name;
  Pool::Priority priority;

  bool operator<(const Rank& other) const {
    return std::tie(has_its_share, load, name, priority) <
           std::tie(other.has_its_share, other.load, other.name, other.priority);
  }
};

Rank rank_of(const Pool& pool, SchedulingMode mode) {
  if (mode == SchedulingMode::fifo) return {.priority = priority_of(pool)};
  const bool has_its_share = pool.running_tasks >= pool.min_share;
  return {has_its_share,
          static_cast<double>(pool.running_tasks) / (has_its_share ? pool.weight : pool.min_share),
          pool.name,
          {}};
}

Rank rank_of(const TaskSetManager& set, SchedulingMode mode) {
  if (mode == SchedulingMode::fifo) return {.priority = priority_of(set)};
  return {true, static_cast<double>(set.running_tasks()), {}, priority_of(set)};
}

}  // namespace

Pools::Pools(const SchedulerSettings& settings) {
  root_.mode = settings.mode;
  if (settings.mode == SchedulingMode::fifo) return;
  for (const PoolSettings& pool : settings.pools) declare(pool, root_);
  if (!named_.contains(default_pool)) declare({.name = default_pool}, root_);
}

Pool& Pools::declare(const PoolSettings& settings, Pool& parent) {
  const auto [entry, is_new] = named_.try_emplace(
      settings.name,
      Pool{settings.name, settings.mode, settings.min_share, std::max(settings.weight, 1), true, &parent});
  if (!is_new) throw Error(ErrorKind::invalid_argument, "two scheduler pools are named " + settings.name);
  Pool& pool = entry->second;
  parent.pools.push_back(&pool);
  for (const PoolSettings& nested : settings.pools) declare(nested, pool);
  return pool;
}

void Pools::add(TaskSetManager& set) {
  set.pool = &root_;
  if (root_.mode == SchedulingMode::fair) {
    const Properties& properties = set.description().properties;
    const auto property = properties.find(pool_property);
    const std::string name = property == properties.end() ? default_pool : property->second;
    if (!named_.contains(name)) {
      log_info("pool ", name, " is not in spark.scheduler.allocation.file, so it is FIFO with weight 1");
      declare({.name = name}, root_).is_declared = false;
    }
    set.pool = &named_.at(name);
  }
  set.pool->sets.emplace(priority_of(set), &set);
  for (Pool* pool = set.pool; pool != nullptr; pool = pool->parent) ++pool->set_count;
}

void Pools::remove(TaskSetManager& set) {
  Pool* home = std::exchange(set.pool, nullptr);
  home->sets.erase(priority_of(set));
  for (Pool* pool = home; pool != nullptr; pool = pool->parent) --pool->set_count;
  if (home->is_declared || home->set_count > 0) return;
  std::erase(root_.pools, home);
  named_.erase(named_.find(home->name));
}

void Pools::count_running(TaskSetManager& set, int change) {
  for (Pool* pool = set.pool; pool != nullptr; pool = pool->parent) pool->running_tasks += change;
}

std::vector<Pools::Member> Pools::members_in_order(const Pool& pool) {
  std::vector<std::pair<Rank, Member>> ranked;
  for (const Pool* nested : pool.pools) {
    if (nested->set_count > 0) ranked.emplace_back(rank_of(*nested, pool.mode), Member{nested, nullptr});
  }
  for (const auto& [priority, set] : pool.sets) {
    if (set->wants_offers()) ranked.emplace_back(rank_of(*set, pool.mode), Member{nullptr, set});
  }
  std::ranges::sort(ranked, [](const auto& left, const auto& right) { return left.first < right.first; });
  std::vector<Member> members;
  members.reserve(ranked.size());
  for (const auto& [rank, member] : ranked) members.push_back(member);
  return members;
}

void Pools::list_state(std::vector<std::string>& lines) const {
  const auto list = [&lines](const Pool& pool) {
    if (pool.set_count == 0 && pool.running_tasks == 0 && pool.is_declared) return;
    lines.push_back(concat(pool.parent == nullptr ? "the root pool" : "pool ", pool.name, ": ",
                           pool.set_count, " task sets, ", pool.running_tasks, " running tasks"));
  };
  list(root_);
  for (const auto& [name, pool] : named_) list(pool);
}

}  // namespace iskra::scheduling
