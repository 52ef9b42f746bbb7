#include "sim/application.hpp"

#include <iskra/actors/this_thread.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/scheduler/scheduler.hpp>
#include <iskra/storage/block_manager.hpp>

#include <algorithm>
#include <unordered_map>

#include "config/cluster_settings.hpp"
#include "sim/application_events.hpp"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;

constexpr const char* driver_node = "driver";
constexpr Duration stop_grace = 5s;

/// The launcher learns of a death up to this much later, so sometimes before the driver and sometimes after.
constexpr std::uint64_t most_exit_notice_us = 2000;

std::string node_name(const std::string& executor) { return "executor-" + executor; }

void add_usage(std::vector<std::string>& lines, const Member& member) {
  const StorageUsage usage = member.blocks->usage();
  if (usage == StorageUsage{}) return;
  lines.push_back(concat(member.name, " holds ", usage.map_outputs, " map outputs, ", usage.cached_partitions,
                         " cached partitions, ", usage.shared_blocks, " shared blocks, ", usage.task_results,
                         " task results and the locations of ", usage.known_shuffles, " shuffles, in ",
                         usage.memory_bytes, " bytes of memory and ", usage.files, " files"));
}

}  // namespace

Conf SimulatedApplication::driver_conf() const {
  const SimulationOptions& options = cluster_.options();
  Conf conf = options.conf;
  // Nothing may come from the real machine, or a seed would not replay on another.
  conf.fill_from({{"spark.local.dir", "/tmp"}, {"spark.driver.memory", "1g"}});
  if (conf.contains("spark.master") && !spans_machines(conf)) return conf;
  // The simulation stands in for any cluster.
  conf.set("spark.submit.deployMode", "client");
  if (options.executors == 0) return conf.set_master(concat("local[", options.cores, "]"));
  const std::uint64_t mebibytes =
      conf.contains("spark.executor.memory") ? (conf.get_bytes("spark.executor.memory") >> 20) + 1 : 1024;
  return conf.set_master(
      concat("local-cluster[", options.executors, ",", options.cores, ",", mebibytes, "]"));
}

void SimulatedApplication::start_driver() {
  Conf conf = driver_conf();
  Member& member = cluster_.add(driver_node, Member::Role::driver, driver_node, "rack-0");
  const std::shared_ptr<ExecutorLauncher> unowned(std::shared_ptr<void>(), this);
  std::shared_ptr<RunningDriver> driver;
  try {
    driver = detail::start_driver(std::move(conf), cluster_.options().arguments, cluster_.power_on(member),
                                  unowned);
  } catch (...) {
    member.node->crash();
    throw;
  }
  driver_ = driver;
  if (cluster_.options().trace_limit > 0)
    cluster_.trace()->follow(std::make_shared<ApplicationEvents>(*driver, *member.node, driver_node));
  member.env = &driver->env();
  member.blocks = &driver->blocks();
  if (const auto& address = member.env->address()) member.address = *address;
  driver_ended_ = member.node->start_thread("main", [&member, driver, asked = stop_requested_.future()] {
    asked.wait(idle_wait);
    driver->stop();
    member.env = nullptr;
    member.blocks = nullptr;
  });
}

std::shared_ptr<RunningDriver> SimulatedApplication::driver() {
  if (!cluster_.find(driver_node)) start_driver();
  if (!cluster_.get(driver_node).is_running() || !stop_requested_.is_pending()) {
    throw Error(ErrorKind::stopped, "the simulated application has ended");
  }
  return driver_.lock();
}

void SimulatedApplication::start_job(UniqueFunction<void(const std::shared_ptr<Driver>&)> job) {
  auto body = [driver = std::shared_ptr<Driver>(driver()), job = std::move(job)] { job(driver); };
  static_cast<void>(cluster_.get(driver_node).node->start_thread("job", std::move(body)));
}

void SimulatedApplication::stop_driver() {
  if (!driver_ended_.is_valid() || !cluster_.get(driver_node).is_running()) return;
  stop_requested_.set_value();
  driver_ended_.get("the application to stop");
  // A job's thread may still have to hear that its job has failed.
  cluster_.loop().run_for(0s);
  Member& member = cluster_.get(driver_node);
  member.files_at_exit = cluster_.backdoor(member.name).files_under({});
  member.node->crash();
}

std::vector<std::string> SimulatedApplication::left_overs() {
  std::vector<std::string> lines;
  const Member* driver = cluster_.find(driver_node);
  if (!driver) return lines;
  const bool has_ended = !driver->env;
  if (!has_ended)
    lines = driver_.lock()->scheduler().left_over_state(true).get("the scheduler's left-over state");
  for (const Member& member : cluster_.members()) {
    if (member.role == Member::Role::service) continue;
    if (has_ended && member.is_running()) lines.push_back(member.name + " is still running");
    if (!has_ended && member.blocks) add_usage(lines, member);
    if (member.disk->has_failed) continue;
    for (const FileStatus& file : member.files_at_exit)
      lines.push_back(concat(member.name, " left ", file.path));
  }
  return lines;
}

void SimulatedApplication::start(const LauncherContext& context) {
  launch_ = {{}, context.driver, context.conf};
  events_ = context.events;
}

void SimulatedApplication::launch(const std::string& id) {
  withheld_.push_back(id);
  start_allowed();
}

void SimulatedApplication::replace(const std::string& node) {
  replaced_.insert(node);
  start_allowed();
}

void SimulatedApplication::replace_all() {
  for (const Member& member : cluster_.members()) {
    if (member.role == Member::Role::executor && !member.is_running()) replaced_.insert(member.name);
  }
  start_allowed();
}

void SimulatedApplication::start_allowed() {
  const SimulationOptions& options = cluster_.options();
  const std::size_t allowed = static_cast<std::size_t>(options.executors) + replaced_.size();
  while (!withheld_.empty() && (options.replace_executors || started_ < allowed)) {
    ++started_;
    const std::string id = std::move(withheld_.front());
    withheld_.pop_front();
    start_process(id);
  }
}

int SimulatedApplication::least_used_host() {
  const SimulationOptions& options = cluster_.options();
  std::unordered_map<std::string_view, int> by_host;
  for (const Member& member : cluster_.members()) {
    if (member.role == Member::Role::executor && member.is_running()) ++by_host[member.address.host];
  }
  std::vector<int> executors;
  for (int host = 0; host < (options.hosts > 0 ? options.hosts : std::max(options.executors, 1)); ++host) {
    const auto found = by_host.find(concat("host-", host));
    executors.push_back(found == by_host.end() ? 0 : found->second);
  }
  return static_cast<int>(std::ranges::min_element(executors) - executors.begin());
}

void SimulatedApplication::start_process(const std::string& id) {
  const int host = least_used_host();
  Member& member = cluster_.add(node_name(id), Member::Role::executor, concat("host-", host),
                                concat("rack-", host % cluster_.options().racks));
  cluster_.record(TraceEvent::Kind::note, member.name,
                  concat(member.name, " starts on ", member.address.host));
  events_->started(id, {.host = member.address.host});
  Platform platform = cluster_.power_on(member);
  const auto reason = std::make_shared<ExecutorLossReason>(ExecutorLossReason{.message = "it was killed"});
  member.node->on_crash([this, &member, reason] {
    const TaskContext* task = TaskContext::find();
    if (!task || cluster_.loop().current_node() != member.node.get()) return;
    *reason = {.message = concat("its process crashed while running task ", task->task_id()),
               .culprit = task->task_id()};
    cluster_.record(TraceEvent::Kind::fault, member.name,
                    concat("task ", task->task_id(), " crashes ", member.name));
  });
  auto main = [this, &member, reason, launch = ExecutorLaunch{id, launch_.driver, launch_.conf},
               platform = std::move(platform)]() mutable {
    const std::string why = serve(member, std::move(launch), std::move(platform));
    *reason = {.message = why.empty() ? "it exited" : "it exited: " + why, .caused_by_application = false};
    cluster_.record(TraceEvent::Kind::note, member.name,
                    concat(member.name, " exits", why.empty() ? "" : ": ", why));
    member.node->crash();
  };
  const SharedFuture<void> ended = member.node->start_thread("main", std::move(main)).share();
  executors_ended_.push_back(ended);
  ended.on_ready([this, &member, reason, id](const SharedFuture<void>&) {
    reason->host_lost = member.died_with_host;
    const std::chrono::microseconds notice(member.node->random_seed() % most_exit_notice_us);
    cluster_.loop()
        .loop()
        .after(notice, [events = events_, id, reason] { events->exited(id, *reason); })
        .detach();
  });
}

std::string SimulatedApplication::serve(Member& member, ExecutorLaunch launch, Platform platform) {
  std::unique_ptr<RunningExecutor> executor;
  try {
    executor = start_executor(std::move(launch), std::move(platform));
  } catch (const std::exception& error) {
    return error.what();
  }
  member.env = &executor->env();
  member.blocks = &executor->blocks();
  if (const auto& address = member.env->address()) member.address = *address;
  std::string why = executor->finished().get(idle_wait);
  const bool tasks_ended = executor->stop();
  if (member.node->has_crashed()) throw NodeCrashed{};
  if (tasks_ended) member.files_at_exit = cluster_.backdoor(member.name).files_under({});
  // The process ends here, without waiting for a task that will not stop.
  member.node->crash();
  return why;
}

void SimulatedApplication::kill(const std::string& id) {
  if (std::erase(withheld_, id) > 0) events_->exited(id, {"it was never started", false});
  Member* member = cluster_.find(node_name(id));
  if (!member || !member->is_running()) return;
  cluster_.record(TraceEvent::Kind::note, member->name, concat("the driver kills ", member->name));
  member->node->crash();
}

void SimulatedApplication::stop() {
  withheld_.clear();
  const Instant deadline = cluster_.loop().now() + stop_grace;
  for (const SharedFuture<void>& ended : std::exchange(executors_ended_, {})) {
    ended.wait_for(deadline - cluster_.loop().now(), "the executors to stop");
  }
  for (const Member& member : cluster_.members()) {
    if (member.role == Member::Role::executor) kill(member.name.substr(node_name("").size()));
  }
}

}  // namespace iskra::detail
