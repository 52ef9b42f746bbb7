#include "draw/cluster.hpp"

#include <iskra/base/text.hpp>
#include <iskra/storage/block_messages.hpp>

#include <algorithm>
#include <string>

#include "harness.hpp"

namespace simulate {
namespace {

using namespace std::chrono_literals;
using iskra::concat;
using Kind = iskra::Fault::Kind;

/// Leaves most settings at their defaults, and changes others in each seed.
class Settings {
 public:
  Settings(Dice& dice, iskra::Conf& conf) : dice_(dice), conf_(conf) {}

  bool maybe(double chance, const char* key, std::initializer_list<const char*> values) {
    if (!dice_.chance(chance)) return false;
    conf_.set(key, dice_.one_of(values));
    return true;
  }

  void retries() {
    maybe(0.5, "spark.task.maxFailures", {"3", "6", "12", "12"});
    maybe(0.5, "spark.stage.maxConsecutiveAttempts", {"2", "6", "12", "12"});
    maybe(0.2, "spark.files.fetchFailure.unRegisterOutputOnHost", {"true"});
    maybe(0.3, "spark.shuffle.io.maxRetries", {"0", "1"});
  }

  void timeouts() {
    if (dice_.chance(0.6)) {
      const int seconds = dice_.one_of({1, 2, 5});
      conf_.set("spark.network.timeout", concat(seconds, "s"));
      conf_.set("spark.executor.heartbeatInterval", concat(seconds * 400, "ms"));
      maybe(0.3, "spark.executor.heartbeat.maxFailures", {"2", "5"});
      maybe(0.5, "spark.iskra.rpc.handshakeTimeout", {"1s", "3s"});
      maybe(0.5, "spark.iskra.executor.registrationTimeout", {"2s", "5s"});
    }
    maybe(0.4, "spark.task.reaper.killTimeout", {"500ms", "2s"});
    maybe(0.3, "spark.iskra.executor.lossReasonTimeout", {"1ms", "100ms"});
  }

  void scheduling() {
    if (maybe(0.3, "spark.scheduler.mode", {"FAIR"}))
      maybe(0.5, "spark.scheduler.allocation.file", {pool_file});
    maybe(0.7, "spark.locality.wait", {"0ms", "10ms", "100ms", "500ms"});
    maybe(0.2, "spark.scheduler.revive.interval", {"100ms"});
    maybe(0.3, "spark.scheduler.minRegisteredResourcesRatio", {"0", "0.5"});
    maybe(0.2, "spark.default.parallelism", {"1", "3", "5"});
  }

  void speculation() {
    if (!maybe(0.35, "spark.speculation", {"true"})) return;
    maybe(0.9, "spark.speculation.quantile", {"0.1", "0.5"});
    maybe(0.8, "spark.speculation.multiplier", {"0.5", "1", "1.5"});
    maybe(0.8, "spark.speculation.interval", {"10ms", "30ms"});
    maybe(0.8, "spark.speculation.minTaskRuntime", {"1ms", "10ms"});
    maybe(0.3, "spark.speculation.task.duration.threshold", {"10ms", "100ms"});
    maybe(0.5, "spark.speculation.efficiency.enabled", {"false"});
  }

  void exclusion() {
    if (!maybe(0.2, "spark.excludeOnFailure.enabled", {"true"})) return;
    maybe(0.7, "spark.excludeOnFailure.timeout", {"1s", "10s"});
    maybe(0.3, "spark.excludeOnFailure.killExcludedExecutors", {"true"});
    maybe(0.2, "spark.excludeOnFailure.application.fetchFailure.enabled", {"true"});
    maybe(0.3, "spark.excludeOnFailure.application.maxFailedTasksPerExecutor", {"1"});
    maybe(0.9, "spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", {"1s", "3s"});
  }

  void storage() {
    if (maybe(0.4, "spark.executor.memory", {"1m", "2m", "8m"}))
      maybe(0.5, "spark.driver.memory", {"1m", "8m"});
    maybe(0.85, "spark.iskra.shuffle.pieces", {"1", "2", "5", "16"});
    maybe(0.3, "spark.shuffle.spill.compress", {"false"});
    maybe(0.3, "spark.task.maxDirectResultSize", {"1", "64", "1k"});
    maybe(0.2, "spark.reducer.maxSizeInFlight", {"1m"});
    maybe(0.1, "spark.hadoop.fs.local.block.size", {"4k", "64k"});
  }

  void storm() {
    maybe(0.9, "spark.task.maxFailures", {"12"});
    maybe(0.9, "spark.stage.maxConsecutiveAttempts", {"12"});
    maybe(0.8, "spark.shuffle.io.maxRetries", {"0"});
    maybe(1, "spark.locality.wait", {"0ms", "100ms"});
    maybe(1, "spark.speculation.interval", {"100ms"});
  }

 private:
  Dice& dice_;
  iskra::Conf& conf_;
};

}  // namespace

bool is_stormy(std::uint64_t seed) { return Dice(seed, 1002).chance(0.3); }

bool is_sparse(std::uint64_t seed) { return Dice(seed, 1003).chance(0.15); }

iskra::SimulationOptions draw_cluster(std::uint64_t seed) {
  Dice dice(seed, 1000);
  iskra::SimulationOptions cluster{.seed = seed};
  cluster.executors = dice.chance(0.04) ? 0 : dice.one_of({1, 2, 2, 2, 3, 3, 3, 4, 5});
  cluster.cores = dice.one_of({1, 1, 2, 2, 3});
  cluster.hosts = dice.between(0, cluster.executors);
  cluster.racks = dice.between(1, 2);
  cluster.task_time = dice.one_of({200us, 2000us, 20'000us, 20'000us, 150'000us});
  cluster.torn_writes = dice.chance(0.5);

  Settings settings(dice, cluster.conf);
  cluster.conf.set("spark.task.maxFailures", "4");
  if (cluster.cores > 1) settings.maybe(0.1, "spark.task.cpus", {"2"});
  settings.retries();
  settings.timeouts();
  settings.scheduling();
  settings.speculation();
  settings.exclusion();
  settings.storage();
  if (is_stormy(seed)) {
    cluster.executors = dice.between(2, 4);
    cluster.hosts = 0;
    cluster.task_time = dice.one_of({100ms, 500ms, 1000ms});
    settings.storm();
  }
  if (is_sparse(seed)) cluster.executors = std::max(cluster.executors, dice.between(3, 5));
  return cluster;
}

iskra::Duration time_for(int tasks, const iskra::SimulationOptions& cluster) {
  const int slots = std::max(cluster.executors, 1) * cluster.cores;
  return (cluster.task_time + 3ms) * (2 + tasks / slots + tasks / 8);
}

std::vector<iskra::FaultMix> draw_faults(Dice& dice, int tasks, const iskra::SimulationOptions& cluster) {
  iskra::FaultMix mix;
  mix.within = time_for(tasks, cluster);
  mix.within_messages = 20 + tasks * dice.one_of({5, 8, 14});
  mix.longest = dice.one_of({300ms, 4000ms, 20'000ms});
  std::vector<iskra::FaultMix> mixes;
  const auto add = [&](double chance, int most, std::vector<Kind> kinds) {
    if (!dice.chance(chance)) return;
    mix.most_faults = most;
    mix.kinds = std::move(kinds);
    mixes.push_back(mix);
  };
  add(0.5, 4, {});
  add(0.35, 3, {Kind::crash, Kind::drop_connections, Kind::corrupt_file});
  add(0.03, 12, {});
  const auto add_at = [&](double chance, int most, iskra::MessagePattern messages, std::vector<Kind> kinds) {
    if (!dice.chance(chance)) return;
    mixes.push_back({.most_faults = most,
                     .kinds = std::move(kinds),
                     .within = {},
                     .within_messages = 1 + tasks / dice.between(1, 3),
                     .longest = mix.longest,
                     .messages = std::move(messages)});
  };
  add_at(is_stormy(cluster.seed) ? 0.9 : 0.15, 4, iskra::message<iskra::FetchBlocks>(),
         {Kind::drop_connections});
  add_at(0.2, 2, iskra::message<iskra::FetchBlocks>(),
         {Kind::crash, Kind::partition, Kind::pause, Kind::fail_disk});
  add_at(0.15, 2, iskra::message<iskra::StatusUpdate>(), {Kind::crash, Kind::delay, Kind::block});
  add_at(0.2, 2, iskra::message<iskra::AskPermissionToCommitOutput>(),
         {Kind::crash, Kind::pause, Kind::partition});
  mix.spared.clear();
  add(cluster.executors == 0 ? 0.7 : 0.08, 2,
      {Kind::pause, Kind::slow_down, Kind::fail_disk, Kind::fill_disk, Kind::corrupt_file});
  return mixes;
}

}  // namespace simulate
