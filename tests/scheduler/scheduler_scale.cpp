// Measures the scheduler and its messages alone: the executors answer at once, on the scheduler's own loop.
#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/scheduler/scheduler.hpp>

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <exception>
#include <numeric>
#include <utility>

namespace {

using namespace iskra;

class InstantExecutor final : public RpcEndpoint {
 public:
  using Messages = ExecutorProtocol::Messages;

  InstantExecutor(RpcEndpointRef<DriverProtocol> driver, RpcEndpointRef<TrackerProtocol> tracker,
                  const std::vector<MapStatus>* statuses)
      : driver_(driver), tracker_(tracker), statuses_(*statuses) {}

  void receive(const LaunchTask& launch) {
    if (launch.task_set) {
      kind_ = launch.task_set->kind;
      for (const auto& dependency : decode<StageLineage>(launch.task_set->lineage).rdds.back().dependencies) {
        if (!launch.task.inputs.empty()) continue;
        static_cast<void>(tracker_.ask(GetMapOutputStatuses{std::get<ShuffleEdge>(dependency.edge).shuffle}));
      }
    }
    TaskSuccess success;
    if (kind_ == TaskKind::shuffle_map) {
      success.result = statuses_[static_cast<std::size_t>(launch.task.partition) % statuses_.size()];
    }
    driver_.send(StatusUpdate{name(), launch.task.id, std::move(success), {}});
  }

  void receive(const KillTask&) {}
  void receive(ReleaseTaskSet) {}
  void receive(RemoveBlocks) {}
  void receive(const StopExecutor&) {}

 private:
  RpcEndpointRef<DriverProtocol> driver_;
  RpcEndpointRef<TrackerProtocol> tracker_;
  const std::vector<MapStatus>& statuses_;
  TaskKind kind_ = TaskKind::result;
};

struct Waiter final : JobWaiter {
  void task_succeeded(int, Bytes) override {}
  void job_succeeded() override { done.set_value(); }
  void job_failed(std::exception_ptr error) override { done.set_error(error); }

  Promise<void> done;
};

enum class Shape : std::uint8_t { plain, with_locality, shuffle, sparse_shuffle };

bool has_shuffle(Shape shape) { return shape == Shape::shuffle || shape == Shape::sparse_shuffle; }

/// The outputs of maps, which take turns. In a sparse shuffle each fills 50 blocks.
std::vector<MapStatus> make_statuses(Shape shape, int tasks) {
  const auto partitions = static_cast<std::size_t>(has_shuffle(shape) ? tasks : 0);
  const std::size_t stride = shape == Shape::sparse_shuffle ? partitions / 50 : 1;
  std::vector<MapStatus> statuses;
  for (std::size_t first = 0; first < stride; ++first) {
    std::vector<std::uint64_t> sizes(partitions);
    for (std::size_t partition = first; partition < partitions; partition += stride) sizes[partition] = 1000;
    statuses.push_back(MapStatus::from_sizes(sizes));
  }
  return statuses;
}

Lineage make_lineage(Shape shape, int tasks, int executors) {
  Lineage lineage{{.id = 0, .partitions = tasks}};
  if (has_shuffle(shape)) {
    lineage.push_back({.id = 1, .partitions = tasks, .dependencies = {{0, ShuffleEdge{0, tasks, {}}}}});
  }
  std::vector<std::vector<TaskLocation>> preferred;
  for (int task = 0; shape == Shape::with_locality && task < tasks; ++task) {
    preferred.push_back({{concat("host", task % executors), {}}});
  }
  lineage[0].preferred_locations = PreferredLocations::of(preferred);
  return lineage;
}

void measure(const char* name, Shape shape, int executors, int tasks, int jobs) {
  const auto node = make_threaded_node("driver");
  RpcEnv env(*node);
  Scheduler scheduler(*node, env, {.expected_executors = executors}, {});
  const auto driver = env.endpoint_ref<DriverProtocol>(driver_endpoint_name, Lane::control);
  const auto tracker = env.endpoint_ref<TrackerProtocol>(dag_scheduler_name, Lane::control);
  const std::vector<MapStatus> statuses = make_statuses(shape, tasks);
  for (int number = 0; number < executors; ++number) {
    const std::string id = concat(number);
    const auto endpoint =
        env.setup_endpoint<InstantExecutor>({id, Lane::control}, driver, tracker, &statuses);
    driver.ask(RegisterExecutor{id, endpoint, "host" + id, {}, 2, {}}).get();
    driver.send(LaunchedExecutor{id});
  }
  scheduler.total_cores().get();

  std::vector<int> partitions(static_cast<std::size_t>(tasks));
  std::iota(partitions.begin(), partitions.end(), 0);
  std::chrono::duration<double, std::micro> taken{};
  for (JobId job = 0; job < jobs; ++job) {
    Lineage lineage = make_lineage(shape, tasks, executors);
    auto waiter = std::make_unique<Waiter>();
    Future<void> done = waiter->done.future();
    const Instant start = node->now();
    scheduler.submit(
        {.job = job, .lineage = std::move(lineage), .partitions = partitions, .waiter = std::move(waiter)});
    done.get();
    taken += node->now() - start;
    if (has_shuffle(shape)) scheduler.remove_shuffle(0);
  }
  const double per_job = taken.count() / jobs;
  std::printf("%-9s %5d executors %8d tasks a stage %12.1f us a job %6.2f us a task\n", name, executors,
              tasks, per_job, per_job / (has_shuffle(shape) ? 2 * tasks : tasks));
}

}  // namespace

int main() {
  measure("plain", Shape::plain, 1, 2, 10'000);
  measure("plain", Shape::plain, 1'000, 2, 10'000);
  measure("plain", Shape::plain, 1, 20'000, 10);
  measure("plain", Shape::plain, 10, 10'000, 10);
  measure("plain", Shape::plain, 1'000, 1'000'000, 1);
  measure("locality", Shape::with_locality, 10, 10'000, 10);
  measure("locality", Shape::with_locality, 1'000, 1'000'000, 1);
  measure("shuffle", Shape::shuffle, 10, 100, 100);
  measure("shuffle", Shape::shuffle, 999, 999, 3);
  measure("shuffle", Shape::shuffle, 1'000, 10'000, 3);
  measure("sparse", Shape::sparse_shuffle, 1'000, 10'000, 3);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("peak memory %ld MiB\n", usage.ru_maxrss / 1024);
}
