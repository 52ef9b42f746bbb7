// The allocator, in virtual time, under a cluster whose every answer the test gives.

#include <doctest/doctest.h>
#include <iskra/actors/seeded_loop.hpp>
#include <iskra/base/log.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/rpc/simulated_network.hpp>
#include <iskra/scheduler/listener.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "support/temporary_directory.hpp"

namespace iskra::test {
namespace {

using namespace std::chrono_literals;
using ExecutorIds = std::vector<std::string>;

struct ScriptedLauncher : detail::ExecutorLauncher, Listener {
  void start(const detail::LauncherContext& context) override {
    events = context.events;
    address = context.driver;
  }
  void launch(const std::string& executor) override { launched.push_back(executor); }
  void kill(const std::string& executor) override {
    killed.push_back(executor);
    events->exited(executor, {"it was killed"});
  }
  void place(const detail::ExecutorPlacement& wanted) override { placement = wanted; }
  void stop() override {}

  void on_event(const ListenerEvent& event) override {
    if (const auto* added = std::get_if<event::ExecutorAdded>(&event.what)) logs = added->logs;
  }

  std::shared_ptr<detail::LauncherEvents> events;
  RpcAddress address;
  ExecutorIds launched;
  ExecutorIds killed;
  detail::ExecutorPlacement placement;
  Properties logs;
};

class ScriptedCluster {
 public:
  explicit ScriptedCluster(Conf conf) {
    conf.fill_from(
        {{"spark.master", "yarn"}, {"spark.ui.enabled", "false"}, {"spark.local.dir", scratch_.path()}});
    loop_.capture_log(LogLevel::warning,
                      [this](LogLevel, std::string_view line) { log += concat(line, '\n'); });
    driver_ = detail::start_driver(std::move(conf), {}, platform("driver"), launcher);
    driver_->add_listener(launcher);
    advance(0s);
  }

  ~ScriptedCluster() {
    driver_->stop();
    for (const auto& executor : executors_) executor->stop();
  }

  void advance(Duration time) { loop_.run_for(time); }
  int default_parallelism() { return driver_->default_parallelism(); }

  void grant(const std::string& id, const std::string& host) {
    launcher->events->started(id, {host, {{"stderr", "http://" + host + "/log"}}});
    executors_.push_back(detail::start_executor({id, launcher->address, driver_->conf()}, platform(host)));
    advance(1s);
  }

  /// The executor is reported dead just as the driver reads that it is ready.
  void grant_and_lose(const std::string& id) {
    launcher->events->started(id, {"a", {{"stderr", "log"}}});
    const auto driver = nodes_.front();
    executors_.push_back(detail::start_executor({id, launcher->address, driver_->conf()}, platform("a")));
    for (int steps = 0; steps < 100'000 && launcher->logs.empty(); ++steps) advance(10us);
    driver->pause();
    advance(1s);
    launcher->events->exited(id, {"it died"});
    driver->resume();
  }

  /// A job with a task for each host, which it prefers.
  detail::JobHandle submit(const std::vector<std::string>& hosts) {
    detail::JobRequest request{
        .lineage = {{.id = driver_->new_rdd_id(), .partitions = static_cast<int>(hosts.size())}}};
    std::vector<std::vector<TaskLocation>> preferred;
    for (const std::string& host : hosts) {
      request.partitions.push_back(static_cast<int>(request.partitions.size()));
      preferred.push_back({{host, ""}});
    }
    request.lineage.back().preferred_locations = PreferredLocations::of(preferred);
    detail::JobHandle job = driver_->submit(std::move(request));
    advance(0s);
    return job;
  }

  const std::shared_ptr<ScriptedLauncher> launcher = std::make_shared<ScriptedLauncher>();
  std::string log;

 private:
  detail::Platform platform(const std::string& host) {
    const std::shared_ptr<SeededNode> node = nodes_.emplace_back(loop_.add_node(host));
    return {.node = node,
            .transport = network_.attach(*node, host),
            .files = local_file_system(),
            .key = "the key of a scripted cluster",
            .host = host};
  }

  TemporaryDirectory scratch_;
  SeededLoop loop_{1};
  SimulatedNetwork network_{loop_, 1};
  std::vector<std::shared_ptr<SeededNode>> nodes_;
  std::shared_ptr<detail::RunningDriver> driver_;
  std::vector<std::unique_ptr<detail::RunningExecutor>> executors_;
};

doctest::String failure_of(detail::JobHandle& job) {
  REQUIRE(job.results().is_ready());
  return error_text(job.results().error()).c_str();
}

TEST_CASE("a request that waits says why, and with no executor at all it ends with that cause") {
  ScriptedCluster cluster({});
  detail::JobHandle job = cluster.submit({"a"});
  cluster.launcher->events->waiting("1", "the queue is full");
  cluster.advance(6s);
  CHECK(cluster.log == "2 of 2 executors have not been granted after 5 s: the queue is full\n");
  cluster.advance(9min);
  CHECK_FALSE(job.results().is_ready());
  cluster.advance(1min);
  CHECK(failure_of(job) == doctest::Contains("allocationTimeout): the queue is full"));
  CHECK(cluster.launcher->killed == ExecutorIds{"1", "0"});
}

TEST_CASE("an executor that died as it registered does not keep the application waiting for good") {
  ScriptedCluster cluster({});
  cluster.grant_and_lose("0");
  cluster.advance(1s);
  detail::JobHandle job = cluster.submit({"a"});
  cluster.advance(11min);
  CHECK(failure_of(job) == doctest::Contains("allocationTimeout"));
}

TEST_CASE("without maxExecutors, the default parallelism follows those that have registered") {
  ScriptedCluster cluster({{"spark.dynamicAllocation.enabled", "true"}, {"spark.executor.cores", "3"}});
  CHECK(cluster.default_parallelism() == 2);
  cluster.grant("first", "a");
  cluster.grant("second", "b");
  CHECK(cluster.default_parallelism() == 6);
}

TEST_CASE("with one executor the others may wait for good, and listeners hear where its log is") {
  ScriptedCluster cluster({});
  cluster.grant("0", "a");
  cluster.advance(1h);
  CHECK(cluster.launcher->killed.empty());
  CHECK(cluster.launcher->logs == Properties{{"stderr", "http://a/log"}});
}

TEST_CASE("a cluster that can grant nothing fails jobs at once") {
  ScriptedCluster cluster({});
  cluster.launcher->events->failed("no node has 9 TiB");
  detail::JobHandle job = cluster.submit({"a"});
  CHECK(failure_of(job) == doctest::Contains("no node has 9 TiB"));
}

TEST_CASE("preemptions are replaced without end, but starts that fail spend the budget, however slowly") {
  ScriptedCluster cluster({{"spark.executor.instances", "1"}});
  detail::JobHandle job = cluster.submit({"a"});
  ScriptedLauncher& launcher = *cluster.launcher;
  for (int round = 0; round < 30; ++round) {
    launcher.events->preempted(launcher.launched.back(), "another queue needs it");
    cluster.advance(1s);
  }
  CHECK(launcher.launched.size() == 31);
  for (int round = 0; round < 3; ++round) {
    CHECK_FALSE(job.results().is_ready());
    launcher.events->started(launcher.launched.back(), {"a", {{"stderr", "a:/log"}}});
    cluster.advance(100s);
    launcher.events->exited(launcher.launched.back(), {"it could not dial the driver", false});
    cluster.advance(0s);
  }
  CHECK(launcher.launched.size() == 33);
  CHECK(failure_of(job) == doctest::Contains("3 executors in a row failed to start"));
  CHECK(failure_of(job) == doctest::Contains("it could not dial the driver (its log: a:/log)"));
}

TEST_CASE("the time to register counts from the start of the process, not from the request") {
  ScriptedCluster cluster({{"spark.executor.instances", "1"}});
  cluster.advance(5min);
  cluster.launcher->events->started("0", {"a", {}});
  cluster.advance(119s);
  CHECK(cluster.launcher->killed.empty());
  cluster.advance(2s);
  CHECK(cluster.launcher->killed == ExecutorIds{"0"});
  CHECK(cluster.launcher->launched == ExecutorIds{"0", "1"});
}

TEST_CASE("requests prefer hosts in proportion to their tasks, less the executors that are there") {
  ScriptedCluster cluster({{"spark.executor.instances", "4"}});
  cluster.launcher->events->started("0", {"b", {}});
  cluster.submit({"a", "a", "a", "a", "b", "b", "c", "c"});
  std::map<std::string, int> first_choices;
  for (const auto& [request, hosts] : cluster.launcher->placement.preferred_hosts)
    ++first_choices[hosts.at(0)];
  CHECK(first_choices == std::map<std::string, int>{{"a", 2}, {"c", 1}});
}

TEST_CASE("EXEC-14 requests that are no longer needed are withdrawn, and are no failures") {
  ScriptedCluster cluster(
      {{"spark.dynamicAllocation.enabled", "true"}, {"spark.executor.maxNumFailures", "1"}});
  CHECK(cluster.launcher->launched.empty());
  for (const std::size_t total : {3U, 6U}) {
    const detail::JobHandle job = cluster.submit({"a", "b", "c"});
    cluster.advance(4s);
    CHECK(cluster.launcher->launched.size() == total);
    job.cancel("enough");
    cluster.advance(1s);
    CHECK(cluster.launcher->killed.size() == total);
  }
}

TEST_CASE("spark.cores.max bounds the executors, and gives their number if nothing else does") {
  const auto launches = [](Conf conf) {
    return ScriptedCluster(conf.set("spark.executor.cores", "4")).launcher->launched.size();
  };
  CHECK(launches({{"spark.cores.max", "22"}}) == 5);
  CHECK(launches({{"spark.cores.max", "22"}, {"spark.executor.instances", "3"}}) == 3);
  CHECK(launches({{"spark.cores.max", "8"}, {"spark.executor.instances", "3"}}) == 2);
}

}  // namespace
}  // namespace iskra::test
