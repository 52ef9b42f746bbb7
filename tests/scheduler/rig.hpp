#pragma once

#include <iskra/actors/seeded_loop.hpp>
#include <iskra/scheduler/scheduler.hpp>

#include <doctest/doctest.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace iskra {
class SimulatedNetwork;
}

namespace iskra::test {

using namespace std::chrono_literals;

/// Lists of numbers, which a failed check prints.
struct Ints : std::vector<int> {
  using std::vector<int>::vector;
};
doctest::String toString(const Ints& numbers);

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A task as its executor got it.
struct Task {
  TaskId id = 0;
  std::string executor;
  RddId rdd = 0;  ///< The last of its stage.
  int partition = 0;
  int attempt = 0;
  Epoch epoch = 0;
  TaskSetDescription set;
  std::shared_ptr<const StageLineage> lineage;
  Bytes inputs;
  bool is_running = true;
  bool is_killed = false;
};

struct JobRecord {
  bool succeeded() const { return endings == 1 && !error; }
  /// Empty unless it failed.
  std::string message() const;
  ErrorKind kind() const;
  JobFailure failure() const;

  JobId id = 0;
  std::multimap<int, std::string> results;  ///< By index.
  int endings = 0;
  std::exception_ptr error;
  std::function<void()> on_result;
};

/// A real Scheduler in virtual time, with executors whose tasks end when and how the test says.
/// Every method that changes something runs the loop until all is quiet.
class Rig {
 public:
  struct Executor {
    std::string host;
    int cores = 0;
    bool is_alive = true;
    bool sends_heartbeats = true;
    std::optional<std::string> stop_reason;
    std::map<TaskSetId, std::pair<TaskSetDescription, std::shared_ptr<const StageLineage>>> sets;
    int lineages_received = 0;
    std::vector<RemoveBlocks> removals;
  };

  struct Options {
    std::uint64_t seed = 1;
    bool has_launcher = true;
    bool listens = true;
    std::size_t max_queued_bytes = RpcSettings{}.max_queued_bytes;
  };

  explicit Rig(SchedulerSettings settings = {}) : Rig(std::move(settings), Options{}) {}
  Rig(SchedulerSettings settings, Options options);
  ~Rig();

  // Lineage. A shuffle has the id of the RDD that writes it.

  RddId source(int partitions);
  /// One to one with each parent.
  RddId narrow(const std::vector<RddId>& parents);
  RddId shuffled(const std::vector<RddId>& parents, int partitions);
  RddId concatenated(const std::vector<RddId>& parents);
  /// These three return their RDD. Children made afterwards inherit indeterminacy.
  RddId cached(RddId id);
  RddId indeterminate(RddId id);
  /// Partition `i` prefers the executor or host `places[i]`, or nothing if that is empty.
  RddId pinned(RddId id, const std::vector<std::string>& places);
  RddDescription& rdd(RddId id) { return rdds_.at(static_cast<std::size_t>(id)); }

  // Executors. One named "a1" is on host "a", unless told otherwise.

  void add(const std::string& name, int cores = 4, const std::string& rack = {});
  /// Without LaunchedExecutor. Throws if it is refused.
  void register_only(const std::string& name, int cores = 4, const std::string& rack = {});
  /// On a node of its own with the same name, behind `network()`.
  void add_remote(const std::string& name, int cores = 4);
  void lose(const std::string& name, const ExecutorLossReason& reason = {"it was preempted", false});
  void report_cached(const std::string& executor, CacheId cache, int partition, bool present = true);

  // Jobs and tasks.

  JobRecord& submit(RddId id, Properties properties = {}, std::optional<std::vector<int>> partitions = {});
  /// The running tasks of the stage that ends in `id`, but for those that were told to stop.
  std::vector<Task> tasks_of(RddId id) const;
  /// Their partitions, sorted.
  Ints running(RddId id) const;
  /// The newest of them for that partition.
  Task task(RddId id, int partition) const;
  int launches(RddId id) const;
  /// Submits a job of one task that prefers `executor`.
  Task occupy(const std::string& executor);

  void end(const Task& task, TaskEndReason reason, const TaskMetrics& metrics = {});
  /// It first reports the cached partitions of its stage. A result is the task's id as text.
  void succeed(const Task& task, std::vector<AccumulatorUpdate> accumulators = {});
  void succeed_without_caching(const Task& task, std::vector<AccumulatorUpdate> accumulators = {});
  void succeed_all(RddId id);
  void fail(const Task& task, const std::string& text = "boom");
  void fail_fetch(const Task& task, ShuffleId shuffle, int map_partition, const std::string& executor);
  bool ask_to_commit(const Task& task);
  MapOutputStatuses statuses(ShuffleId shuffle);
  /// The executor of each map output, or "-", joined by spaces.
  std::string outputs(ShuffleId shuffle);

  void advance(Duration duration) { loop.run_for(duration); }
  void pause_driver(Duration duration);
  /// Holds back, in order, what the other scheduler endpoint sends to this one.
  void hold_messages_to(const std::string& endpoint);
  void release_messages();

  /// Lets every task succeed until all jobs have ended.
  void complete();
  /// Completes, then checks that each job has ended once and that nothing is left.
  void finish();

  template <class Event>
  std::vector<Event> heard() const {
    std::vector<Event> found;
    for (const ListenerEvent& event : events) {
      if (const auto* each = std::get_if<Event>(&event.what)) found.push_back(*each);
    }
    return found;
  }
  int count(RecoveryPath path) const;
  int warnings_with(std::string_view text) const;

  Scheduler& scheduler();
  SimulatedNetwork& network();
  RpcEndpointRef<DriverProtocol> driver() const;
  RpcEndpointRef<TrackerProtocol> tracker() const;

  SeededLoop loop;
  std::map<std::string, Executor> executors;
  std::deque<Task> tasks;  ///< In the order of their arrival.
  std::deque<JobRecord> jobs;
  std::vector<ListenerEvent> events;
  std::vector<std::string> messages;  ///< As "sender>receiver Type".
  std::vector<std::string> warnings;
  std::vector<std::string> replaced;
  std::vector<std::string> released;
  std::vector<ExecutorDemand> demands;
  std::map<std::int64_t, int> accumulated;  ///< How many updates each got. Merging a negative id throws.
  std::map<TaskId, Promise<Bytes>> result_fetches;
  bool obeys_kills = true;
  bool launcher_throws = false;

 private:
  class FakeExecutor;
  struct Parts;

  RddId add_rdd(int partitions, std::vector<DependencyDescription> dependencies);
  void register_in(RpcEnv& env, RpcEndpointRef<DriverProtocol> driver, const std::string& name, int cores,
                   const std::string& rack);
  void send_end(TaskId task, TaskEndReason reason, const TaskMetrics& metrics);
  void mark_dead(const std::string& name);

  std::vector<RddDescription> rdds_;
  std::map<TaskId, Task*> tasks_by_id_;
  bool is_finished_ = false;
  std::unique_ptr<Parts> parts_;
};

}  // namespace iskra::test
