// Random jobs under random faults, on executors that track which runs of indeterminate tasks each piece of
// data came from. ISKRA_SCHEDULER_SEEDS=FIRST:COUNT runs other seeds.
#include "rig.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <variant>

namespace iskra::test {
namespace {

/// For each indeterminate map partition that went into some data, the attempt that computed it.
using Origins = std::map<std::pair<ShuffleId, int>, TaskId>;

bool merge(Origins& all, const Origins& more) {
  return std::ranges::all_of(
      more, [&all](const auto& origin) { return all.insert(origin).first->second == origin.second; });
}

class Chaos {
 public:
  explicit Chaos(std::uint64_t seed) : random_(seed), rig_(draw_settings(), {.seed = seed}) {
    rig_.obeys_kills = random_.chance(0.5);
    for (int count = 1 + below(4); count > 0; --count) add_executor();
    build_lineage();
  }

  void run(std::set<RecoveryPath>& paths, int& successes) {
    for (int step = 0; step < 150; ++step) act();
    for (int round = 0; round < 2000 && has_work(); ++round) settle();
    REQUIRE_MESSAGE(!has_work(), "no progress without faults");
    rig_.finish();
    for (const JobRecord& job : rig_.jobs) check(job, successes);
    for (const auto& recovery : rig_.heard<event::Recovery>()) paths.insert(recovery.path);
  }

 private:
  using Outcome = std::variant<Origins, TaskEndReason>;

  int below(std::size_t bound) { return static_cast<int>(random_.below(bound)); }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_.below(choices.size())];
  }

  SchedulerSettings draw_settings() {
    const Duration wait = random_.chance(0.5) ? 0s : 1s;
    return {.task_kill_timeout = 3s,
            .mode = random_.chance(0.5) ? SchedulingMode::fifo : SchedulingMode::fair,
            .heartbeat_timeout = 12s,
            .heartbeat_check_interval = 2s,
            .locality = {wait, wait, wait},
            .speculation = {.enabled = random_.chance(0.5), .multiplier = 1, .quantile = 0.3},
            .exclusion = {.enabled = random_.chance(0.3),
                          .timeout = 20s,
                          .kill_excluded_executors = random_.chance(0.3),
                          .on_fetch_failure = random_.chance(0.3)}};
  }

  void add_executor() {
    const std::string name = concat(static_cast<char>('a' + below(3)), next_executor_++);
    try {
      rig_.add(name, 1 + below(3));
    } catch (const Error& error) {
      CHECK(has(error.what(), "is excluded"));
    }
  }

  void build_lineage() {
    const int partitions = 2 + below(3);
    rdds_.push_back(rig_.source(partitions));
    for (int count = 2 + below(5); count > 0; --count) {
      std::vector parents{random_.chance(0.6) ? rdds_.back() : pick(rdds_)};
      if (random_.chance(0.3)) parents.push_back(pick(rdds_));
      const bool shuffles = random_.chance(0.7);
      if (shuffles && random_.chance(0.3) && rig_.rdd(parents[0]).storage == StorageLevel::none) {
        parents[0] = rig_.indeterminate(rig_.narrow({parents[0]}));
      }
      rdds_.push_back(shuffles ? rig_.shuffled(parents, partitions) : rig_.narrow(parents));
      if (random_.chance(0.25)) rig_.cached(rdds_.back());
    }
  }

  std::vector<std::string> alive() const {
    std::vector<std::string> names;
    for (const auto& [name, executor] : rig_.executors) {
      if (executor.is_alive) names.push_back(name);
    }
    return names;
  }

  std::vector<const Task*> running() const {
    std::vector<const Task*> found;
    for (const Task& task : rig_.tasks) {
      if (task.is_running) found.push_back(&task);
    }
    return found;
  }

  bool has_work() const {
    return !running().empty() ||
           std::ranges::any_of(rig_.jobs, [](const JobRecord& job) { return job.endings == 0; });
  }

  void act() {
    const int dice = below(100);
    const std::vector<const Task*> tasks = running();
    if (dice < 4 || !has_work()) {
      rig_.submit(random_.chance(0.5) ? rdds_.back() : pick(rdds_), {{pool_property, concat(below(2))}});
    } else if (dice < 12) {
      rig_.advance(random_.chance(0.2) ? 4s : 200ms);
    } else if (dice < 15) {
      rig_.hold_messages_to(random_.chance(0.5) ? dag_scheduler_name : driver_endpoint_name);
    } else if (dice < 22) {
      rig_.release_messages();
    } else if (dice < 30) {
      inject_fault(tasks);
    } else if (!tasks.empty()) {
      step(*pick(tasks));
    } else {
      rig_.advance(200ms);
      if (alive().empty()) add_executor();
    }
  }

  void inject_fault(const std::vector<const Task*>& tasks) {
    const std::vector<std::string> names = alive();
    const int dice = below(20);
    if (dice < 7 && !names.empty()) {
      ExecutorLossReason reason{"boom", random_.chance(0.5)};
      const std::string victim = pick(names);
      if (!tasks.empty()) reason.culprit = pick(tasks)->id;
      rig_.lose(victim, reason);
      add_executor();
    } else if (dice < 8 && !names.empty()) {
      rig_.executors.at(pick(names)).sends_heartbeats = false;
    } else if (dice < 9) {
      rig_.scheduler().cancel_job(below(rig_.jobs.size()), "boom");
    } else if (dice < 10) {
      rig_.scheduler().remove_cached(pick(rdds_));
    } else if (dice < 12 && !cache_.empty()) {
      const auto evicted = std::next(cache_.begin(), below(cache_.size()));
      const auto [executor, cache, partition] = evicted->first;
      cache_.erase(evicted);
      rig_.report_cached(executor, cache, partition, false);
    } else if (dice < 15 && !names.empty()) {
      unreachable_ = pick(names);
    } else if (!tasks.empty()) {
      rig_.fail(*pick(tasks));
    }
    rig_.advance(0s);
  }

  void settle() {
    rig_.release_messages();
    if (alive().size() < 2) add_executor();
    for (const Task* task : running()) {
      if (task->is_running) step(*task);
    }
    rig_.advance(running().empty() ? 500ms : 0ms);
  }

  /// A task reads at one step and reports at a later one.
  void step(const Task& task) {
    const auto [entry, is_new] = outcomes_.try_emplace(task.id);
    if (is_new) {
      entry->second = compute(task, task.lineage->rdds.back());
      const bool commits =
          task.set.kind == TaskKind::result && std::holds_alternative<Origins>(entry->second);
      if (commits && !rig_.ask_to_commit(task)) entry->second = TaskCommitDenied{};
      return;
    }
    if (const auto* failure = std::get_if<TaskEndReason>(&entry->second)) return rig_.end(task, *failure);
    if (task.set.kind == TaskKind::shuffle_map &&
        rig_.rdd(task.rdd).determinism == Determinism::indeterminate) {
      std::get<Origins>(entry->second)[{task.rdd, task.partition}] = task.id;
    }
    rig_.succeed_without_caching(task);
  }

  Outcome compute(const Task& task, const RddDescription& rdd) {
    const bool is_cached = rdd.storage != StorageLevel::none;
    if (is_cached) {
      std::vector<BlockManagerId> holders = rig_.tracker().ask(GetLocations{rdd.cache, task.partition}).get();
      holders.push_back({task.executor});
      for (const BlockManagerId& holder : holders) {
        const auto block = cache_.find({holder.executor, rdd.cache, task.partition});
        if (block != cache_.end() && rig_.executors.at(holder.executor).is_alive) return block->second;
      }
    }
    Origins origins;
    for (const DependencyDescription& dependency : rdd.dependencies) {
      Outcome read =
          std::holds_alternative<ShuffleEdge>(dependency.edge)
              ? fetch(task, dependency.parent)
              : compute(task, *std::ranges::find(task.lineage->rdds, dependency.parent, &RddDescription::id));
      if (!std::holds_alternative<Origins>(read)) return read;
      if (!merge(origins, std::get<Origins>(read))) origins[mixed] = task.id;
    }
    if (is_cached) {
      cache_[{task.executor, rdd.cache, task.partition}] = origins;
      rig_.report_cached(task.executor, rdd.cache, task.partition);
    }
    return origins;
  }

  Outcome fetch(const Task& task, ShuffleId shuffle) {
    MapOutputStatuses& known = statuses_[{task.executor, shuffle}];
    if (!known.registered || known.epoch < task.epoch) known = rig_.statuses(shuffle);
    Origins origins;
    for (int map = 0; map < std::ssize(known.outputs); ++map) {
      const MapOutputLocation output = known.outputs[static_cast<std::size_t>(map)];
      const std::string holder =
          output.server < 0 ? "" : known.servers.at(static_cast<std::size_t>(output.server)).executor;
      if (holder.empty() || !rig_.executors.at(holder).is_alive || holder == unreachable_) {
        if (holder == unreachable_) unreachable_.clear();
        if (holder.empty()) known = {};
        return FetchFailure{shuffle, map, task.partition, holder, "boom"};
      }
      if (!merge(origins, std::get<Origins>(outcomes_.at(output.task)))) origins[mixed] = task.id;
    }
    return origins;
  }

  void check(const JobRecord& job, int& successes) const {
    if (!job.succeeded()) {
      // Only the faults themselves may fail a job.
      const std::string message = job.message();
      CHECK_MESSAGE((has(message, "boom") || has(message, "indeterminate") || has(message, "no heartbeat") ||
                     has(message, "can run nowhere")),
                    message);
      return;
    }
    ++successes;
    CHECK(std::ssize(job.results) == rig_.tasks.front().lineage->rdds.back().partitions);
    Origins all;
    for (const auto& [index, task] : job.results) {
      CHECK_MESSAGE(merge(all, std::get<Origins>(outcomes_.at(std::stoll(task)))), "job ", job.id,
                    " mixes two runs");
    }
    CHECK_MESSAGE(!all.contains(mixed), "a task of job ", job.id, " mixed two runs");
  }

  static constexpr std::pair<ShuffleId, int> mixed{-1, -1};

  Random random_;
  Rig rig_;
  int next_executor_ = 0;
  std::vector<RddId> rdds_;
  std::string unreachable_;  // For one fetch.
  std::map<TaskId, Outcome> outcomes_;
  std::map<std::tuple<std::string, CacheId, int>, Origins> cache_;
  std::map<std::pair<std::string, ShuffleId>, MapOutputStatuses> statuses_;
};

TEST_CASE("under random faults every job ends, and none mixes two runs of an indeterminate stage") {
  const char* const chosen = std::getenv("ISKRA_SCHEDULER_SEEDS");
  const std::string range = chosen != nullptr ? chosen : "0:60";
  const std::uint64_t first = std::stoull(range);
  const std::uint64_t count = std::stoull(range.substr(range.find(':') + 1));
  std::set<RecoveryPath> paths;
  int successes = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    Chaos(seed).run(paths, successes);
  }
  if (count < 60) return;
  CHECK(static_cast<std::uint64_t>(successes) > count);
  for (int number = 0; number < recovery_path_count; ++number) {
    const auto path = static_cast<RecoveryPath>(number);
    CHECK_MESSAGE((paths.contains(path) || path == RecoveryPath::result_lost), name_of(path));
  }
}

}  // namespace
}  // namespace iskra::test
