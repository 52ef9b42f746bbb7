#include "rig.hpp"

#include <iskra/codec/codec.hpp>
#include <iskra/rpc/message_tap.hpp>
#include <iskra/rpc/simulated_network.hpp>

#include <algorithm>
#include <utility>

namespace iskra::test {
namespace {

class RecordingWaiter final : public JobWaiter {
 public:
  explicit RecordingWaiter(JobRecord& record) : record_(record) {}

  void task_succeeded(int index, Bytes result) override {
    CHECK(record_.endings == 0);
    CHECK_FALSE(record_.results.contains(index));
    record_.results.emplace(index, result.view());
    if (record_.on_result) record_.on_result();
  }

  void job_succeeded() override { ++record_.endings; }

  void job_failed(std::exception_ptr error) override {
    ++record_.endings;
    record_.error = std::move(error);
  }

 private:
  JobRecord& record_;
};

class RecordingListener final : public Listener {
 public:
  explicit RecordingListener(std::vector<ListenerEvent>& events) : events_(events) {}
  void on_event(const ListenerEvent& event) override { events_.push_back(event); }

 private:
  std::vector<ListenerEvent>& events_;
};

struct RecordingTap final : MessageTap {
  explicit RecordingTap(std::vector<std::string>& lines) : messages(lines) {}

  Verdict see(const TappedMessage& message) override {
    if (message.as<Heartbeat>() != nullptr || message.as<HeartbeatResponse>() != nullptr)
      return Verdict::deliver;
    messages.push_back(concat(message.sender.name, '>', message.receiver.name, ' ', message.type_name()));
    const bool is_from_scheduler =
        message.sender.name == driver_endpoint_name || message.sender.name == dag_scheduler_name;
    const bool is_held = is_from_scheduler && message.sender.name != message.receiver.name &&
                         held_receivers.contains(std::string(message.receiver.name));
    return is_held ? Verdict::hold : Verdict::deliver;
  }

  void hold(UniqueFunction<void()> release) override { held.push_back(std::move(release)); }

  std::vector<std::string>& messages;
  std::set<std::string> held_receivers;
  std::vector<UniqueFunction<void()>> held;
};

template <class Get>
auto from_job_error(const std::exception_ptr& error, const Get& get) {
  REQUIRE(error != nullptr);
  try {
    std::rethrow_exception(error);
  } catch (const JobError& failure) {
    return get(failure);
  }
}

std::string host_of(const std::string& place) { return place.substr(0, place.find_first_of("0123456789")); }

}  // namespace

doctest::String toString(const Ints& numbers) {
  std::string text = "{";
  for (const int number : numbers) text += concat(' ', number);
  return (text + " }").c_str();
}

std::string JobRecord::message() const { return error ? error_text(error) : ""; }
ErrorKind JobRecord::kind() const {
  return from_job_error(error, [](const JobError& failure) { return failure.kind(); });
}
JobFailure JobRecord::failure() const {
  return from_job_error(error, [](const JobError& failure) { return failure.failure(); });
}

struct Rig::Parts {
  struct Remote {
    std::shared_ptr<SeededNode> node;
    std::unique_ptr<RpcEnv> env;
  };

  explicit Parts(Rig& rig) : tap(rig.messages), network(rig.loop, 1), node(rig.loop.add_node("driver")) {}

  RecordingTap tap;
  SimulatedNetwork network;
  std::shared_ptr<SeededNode> node;
  std::unique_ptr<RpcEnv> env;
  std::unique_ptr<Scheduler> scheduler;
  std::vector<Remote> remotes;
  int task_cpus = 1;
};

class Rig::FakeExecutor final : public RpcEndpoint {
 public:
  using Messages = ExecutorProtocol::Messages;

  FakeExecutor(Rig& rig, std::string id, RpcEndpointRef<DriverProtocol> driver)
      : rig_(rig), id_(std::move(id)), driver_(driver) {}

  void on_start() override {
    heartbeat_ = every(10s, [this] {
      const auto known = rig_.executors.find(id_);
      if (known == rig_.executors.end() || !known->second.is_alive) return heartbeat_.cancel();
      if (state().sends_heartbeats) static_cast<void>(driver_.ask(Heartbeat{id_, {}}));
    });
  }

  void receive(LaunchTask launch) {
    if (!state().is_alive) return;
    if (launch.task_set) {
      auto lineage = std::make_shared<const StageLineage>(decode<StageLineage>(launch.task_set->lineage));
      CHECK(state().sets.try_emplace(launch.task.task_set, *launch.task_set, std::move(lineage)).second);
      ++state().lineages_received;
    }
    const auto& [set, lineage] = state().sets.at(launch.task.task_set);
    const TaskDescription& task = launch.task;
    rig_.tasks_by_id_[task.id] =
        &rig_.tasks.emplace_back(Task{task.id, id_, lineage->rdds.back().id, task.partition, task.attempt,
                                      task.epoch, set, lineage, task.inputs});
    std::erase_if(running_, [](const Task* each) { return !each->is_running; });
    running_.push_back(&rig_.tasks.back());
    CHECK(std::ssize(running_) * rig_.parts_->task_cpus <= state().cores);
  }

  void receive(const KillTask& kill) {
    if (!state().is_alive) return;
    Task& task = *rig_.tasks_by_id_.at(kill.task);
    task.is_killed = true;
    if (rig_.obeys_kills && task.is_running) rig_.send_end(task.id, TaskKilled{kill.reason}, {});
  }

  void receive(ReleaseTaskSet release) {
    if (state().is_alive) CHECK(state().sets.erase(release.task_set) == 1);
  }

  void receive(RemoveBlocks removal) { state().removals.push_back(removal); }

  void receive(const StopExecutor& stop) {
    state().stop_reason = stop.reason;
    rig_.mark_dead(id_);
  }

  void on_error(std::exception_ptr error) override { FAIL_CHECK(error_text(error)); }

 private:
  Executor& state() { return rig_.executors.at(id_); }

  Rig& rig_;
  std::string id_;
  RpcEndpointRef<DriverProtocol> driver_;
  std::vector<const Task*> running_;
  Timer heartbeat_;
};

Rig::Rig(SchedulerSettings settings, Options options)
    : loop(options.seed), parts_(std::make_unique<Parts>(*this)) {
  loop.capture_log(LogLevel::warning,
                   [this](LogLevel, std::string_view line) { warnings.emplace_back(line); });
  parts_->network.set_delay({0ns, 0ns});
  parts_->task_cpus = settings.task_cpus;
  parts_->env = std::make_unique<RpcEnv>(*parts_->node, parts_->network.attach(*parts_->node, "driver"),
                                         RpcSettings{.listen = ListenSettings{},
                                                     .key = std::string(16, 'k'),
                                                     .max_queued_bytes = options.max_queued_bytes,
                                                     .tap = &parts_->tap});
  SchedulerServices services;
  if (options.has_launcher) {
    services.replace_executor = [this](const std::string& name) {
      if (launcher_throws) throw std::logic_error("the launcher broke");
      replaced.push_back(name);
    };
    services.executor_released = [this](const std::string& name) { released.push_back(name); };
    services.demand_changed = [this](const ExecutorDemand& demand) { demands.push_back(demand); };
  }
  services.fetch_result = [this](const BlockManagerId&, TaskId task) {
    return result_fetches[task].future();
  };
  services.merge_accumulator = [this](const AccumulatorUpdate& update) {
    if (update.id < 0) throw std::runtime_error("cannot merge");
    ++accumulated[update.id];
  };
  services.rack_of = [](const std::string& host) { return host == "storage" ? "east" : ""; };
  parts_->scheduler =
      std::make_unique<Scheduler>(*parts_->node, *parts_->env, std::move(settings), std::move(services));
  if (options.listens) scheduler().add_listener(std::make_shared<RecordingListener>(events));
}

Rig::~Rig() {
  if (std::uncaught_exceptions() == 0) CHECK_MESSAGE(is_finished_, "a scenario ends with finish()");
  parts_->tap.held_receivers.clear();
  parts_->network.heal();
}

Scheduler& Rig::scheduler() { return *parts_->scheduler; }
SimulatedNetwork& Rig::network() { return parts_->network; }

RpcEndpointRef<DriverProtocol> Rig::driver() const {
  return parts_->env->endpoint_ref<DriverProtocol>(driver_endpoint_name, Lane::control);
}

RpcEndpointRef<TrackerProtocol> Rig::tracker() const {
  return parts_->env->endpoint_ref<TrackerProtocol>(dag_scheduler_name, Lane::control);
}

RddId Rig::add_rdd(int partitions, std::vector<DependencyDescription> dependencies) {
  RddDescription made{static_cast<RddId>(rdds_.size()), "rdd", partitions, std::move(dependencies)};
  for (const auto& dependency : made.dependencies) {
    made.determinism = std::max(made.determinism, rdd(dependency.parent).determinism);
  }
  return rdds_.emplace_back(std::move(made)).id;
}

RddId Rig::source(int partitions) { return add_rdd(partitions, {}); }

RddId Rig::narrow(const std::vector<RddId>& parents) {
  const int partitions = rdd(parents.front()).partitions;
  std::vector<DependencyDescription> dependencies;
  dependencies.reserve(parents.size());
  for (const RddId parent : parents) dependencies.push_back({parent, RangeEdge{0, partitions}});
  return add_rdd(partitions, std::move(dependencies));
}

RddId Rig::shuffled(const std::vector<RddId>& parents, int partitions) {
  std::vector<DependencyDescription> dependencies;
  dependencies.reserve(parents.size());
  for (const RddId parent : parents)
    dependencies.push_back({parent, ShuffleEdge{parent, partitions, Bytes("writer")}});
  return add_rdd(partitions, std::move(dependencies));
}

RddId Rig::concatenated(const std::vector<RddId>& parents) {
  int partitions = 0;
  std::vector<DependencyDescription> dependencies;
  for (const RddId parent : parents) {
    dependencies.push_back({parent, RangeEdge{partitions, rdd(parent).partitions}});
    partitions += rdd(parent).partitions;
  }
  return add_rdd(partitions, std::move(dependencies));
}

RddId Rig::cached(RddId id) {
  rdd(id).storage = StorageLevel::memory_only;
  return id;
}

RddId Rig::indeterminate(RddId id) {
  rdd(id).determinism = Determinism::indeterminate;
  return id;
}

RddId Rig::pinned(RddId id, const std::vector<std::string>& places) {
  std::vector<std::vector<TaskLocation>> lists;
  for (const std::string& place : places) {
    auto& preferred = lists.emplace_back();
    if (!place.empty()) preferred.push_back({host_of(place), place == host_of(place) ? "" : place});
  }
  rdd(id).preferred_locations = PreferredLocations::of(lists);
  return id;
}

void Rig::register_in(RpcEnv& env, RpcEndpointRef<DriverProtocol> driver, const std::string& name, int cores,
                      const std::string& rack) {
  // A refused duplicate needs an endpoint too.
  const std::string label = executors.contains(name) ? name + " again" : name;
  const auto endpoint = env.setup_endpoint<FakeExecutor>({label, Lane::control}, *this, label, driver);
  driver.ask(RegisterExecutor{name, endpoint, host_of(name), rack, cores, Bytes("at " + name)}).get();
  executors[name] = {.host = host_of(name), .cores = cores};
}

void Rig::register_only(const std::string& name, int cores, const std::string& rack) {
  register_in(*parts_->env, driver(), name, cores, rack);
}

void Rig::add(const std::string& name, int cores, const std::string& rack) {
  register_only(name, cores, rack);
  driver().send(LaunchedExecutor{name});
  advance(0s);
}

void Rig::add_remote(const std::string& name, int cores) {
  Parts::Remote& remote = parts_->remotes.emplace_back(Parts::Remote{loop.add_node(name), nullptr});
  remote.env = std::make_unique<RpcEnv>(*remote.node, network().attach(*remote.node, host_of(name)),
                                        RpcSettings{.key = std::string(16, 'k')});
  const auto far_driver = remote.env->endpoint_ref<DriverProtocol>(
      driver_endpoint_name, parts_->env->address().value(), Lane::control);
  register_in(*remote.env, far_driver, name, cores, {});
  far_driver.send(LaunchedExecutor{name});
  advance(1ms);
}

void Rig::mark_dead(const std::string& name) {
  executors.at(name).is_alive = false;
  for (Task& task : tasks) task.is_running = task.is_running && task.executor != name;
}

void Rig::lose(const std::string& name, const ExecutorLossReason& reason) {
  mark_dead(name);
  scheduler().executor_exited(name, reason);
  advance(0s);
}

void Rig::report_cached(const std::string& executor, CacheId cache, int partition, bool present) {
  driver().send(UpdateBlockInfo{executor, cache, partition, present});
  advance(0s);
}

JobRecord& Rig::submit(RddId id, Properties properties, std::optional<std::vector<int>> partitions) {
  Lineage lineage;
  for (std::set<RddId> reached{id}; !reached.empty();) {
    lineage.push_back(rdd(reached.extract(std::prev(reached.end())).value()));
    for (const auto& dependency : lineage.back().dependencies) reached.insert(dependency.parent);
  }
  std::ranges::reverse(lineage);
  if (!partitions) {
    partitions.emplace();
    for (int partition = 0; partition < rdd(id).partitions; ++partition) partitions->push_back(partition);
  }
  JobRecord& record = jobs.emplace_back(JobRecord{.id = static_cast<JobId>(jobs.size())});
  try {
    scheduler().submit({record.id,
                        std::move(lineage),
                        *partitions,
                        Bytes("action"),
                        "collect",
                        {"/home/me/main.cpp", 7},
                        std::move(properties),
                        std::make_unique<RecordingWaiter>(record),
                        nullptr});
  } catch (...) {
    jobs.pop_back();
    throw;
  }
  advance(0s);
  return record;
}

std::vector<Task> Rig::tasks_of(RddId id) const {
  std::vector<Task> found;
  std::ranges::copy_if(tasks, std::back_inserter(found), [id](const Task& task) {
    return task.is_running && !task.is_killed && task.rdd == id;
  });
  return found;
}

Ints Rig::running(RddId id) const {
  Ints partitions;
  for (const Task& task : tasks_of(id)) partitions.push_back(task.partition);
  std::sort(partitions.begin(), partitions.end());
  return partitions;
}

Task Rig::task(RddId id, int partition) const {
  std::optional<Task> newest;
  for (const Task& task : tasks_of(id)) {
    if (task.partition == partition && (!newest || task.id > newest->id)) newest = task;
  }
  REQUIRE_MESSAGE(newest.has_value(), "no task runs for partition ", partition, " of RDD ", id);
  return newest.value();
}

int Rig::launches(RddId id) const { return static_cast<int>(std::ranges::count(tasks, id, &Task::rdd)); }

Task Rig::occupy(const std::string& executor) {
  const RddId filler = pinned(source(1), {executor});
  submit(filler);
  return task(filler, 0);
}

void Rig::send_end(TaskId id, TaskEndReason reason, const TaskMetrics& metrics) {
  Task& task = *tasks_by_id_.at(id);
  task.is_running = false;
  driver().send(StatusUpdate{task.executor, id, std::move(reason), metrics});
}

void Rig::end(const Task& task, TaskEndReason reason, const TaskMetrics& metrics) {
  send_end(task.id, std::move(reason), metrics);
  advance(0s);
}

void Rig::succeed(const Task& task, std::vector<AccumulatorUpdate> accumulators) {
  for (const RddDescription& each : task.lineage->rdds) {
    if (each.storage != StorageLevel::none) report_cached(task.executor, each.cache, task.partition);
  }
  succeed_without_caching(task, std::move(accumulators));
}

void Rig::succeed_without_caching(const Task& task, std::vector<AccumulatorUpdate> accumulators) {
  TaskSuccess success{Bytes(std::to_string(task.id)), std::move(accumulators)};
  if (task.set.kind == TaskKind::shuffle_map) success.result = MapStatus{};
  end(task, std::move(success));
}

void Rig::succeed_all(RddId id) {
  const std::vector<Task> found = tasks_of(id);
  REQUIRE_MESSAGE(!found.empty(), "no task runs for RDD ", id);
  for (const Task& task : found) succeed(task);
}

void Rig::fail(const Task& task, const std::string& text) {
  end(task, ExceptionFailure{"std::runtime_error", text});
}

void Rig::fail_fetch(const Task& task, ShuffleId shuffle, int map_partition, const std::string& executor) {
  end(task, FetchFailure{shuffle, map_partition, task.partition, executor, "no answer"});
}

bool Rig::ask_to_commit(const Task& task) {
  return tracker()
      .ask(AskPermissionToCommitOutput{task.executor, task.set.stage, task.set.stage_attempt, task.partition,
                                       task.id})
      .get();
}

MapOutputStatuses Rig::statuses(ShuffleId shuffle) {
  return decode<MapOutputStatuses>(tracker().ask(GetMapOutputStatuses{shuffle}).get());
}

std::string Rig::outputs(ShuffleId shuffle) {
  const MapOutputStatuses known = statuses(shuffle);
  std::string text;
  for (const MapOutputLocation& output : known.outputs) {
    if (!text.empty()) text += ' ';
    text += output.server < 0 ? "-" : known.servers.at(static_cast<std::size_t>(output.server)).executor;
  }
  return text;
}

void Rig::pause_driver(Duration duration) {
  parts_->node->pause();
  advance(duration);
  parts_->node->resume();
  advance(0s);
}

void Rig::hold_messages_to(const std::string& endpoint) { parts_->tap.held_receivers.insert(endpoint); }

void Rig::release_messages() {
  // Those sent meanwhile are held too, so that none overtakes.
  while (!parts_->tap.held.empty()) {
    for (auto& release : std::exchange(parts_->tap.held, {})) release();
    advance(0s);
  }
  parts_->tap.held_receivers.clear();
}

void Rig::complete() {
  release_messages();
  const auto is_live = [](const JobRecord& job) { return job.endings == 0; };
  std::size_t next = 0;
  for (const Instant limit = loop.now() + 1min; loop.now() < limit; advance(100ms)) {
    for (; next < tasks.size(); ++next) {
      if (tasks[next].is_running) succeed(tasks[next]);
    }
    if (std::ranges::none_of(jobs, is_live)) return;
  }
}

void Rig::finish() {
  complete();
  is_finished_ = true;
  advance(1ms);
  for (const JobRecord& job : jobs) CHECK_MESSAGE(job.endings == 1, "job ", job.id);
  for (const std::string& line : scheduler().left_over_state().get()) FAIL_CHECK("left over: ", line);
  for (const auto& [name, executor] : executors) CHECK((!executor.is_alive || executor.sets.empty()));
  if (!launcher_throws) CHECK(warnings_with("internal error") == 0);

  const auto ends = heard<event::TaskEnd>();
  const auto is_first = [](const event::TaskEnd& end) {
    return !std::holds_alternative<Resubmitted>(end.reason);
  };
  CHECK(std::ranges::count_if(ends, is_first) == std::ssize(heard<event::TaskStart>()));
  CHECK(heard<event::StageCompleted>().size() == heard<event::StageSubmitted>().size());
  CHECK(heard<event::JobEnd>().size() == heard<event::JobStart>().size());
}

int Rig::count(RecoveryPath path) const {
  return static_cast<int>(std::ranges::count(heard<event::Recovery>(), path, &event::Recovery::path));
}

int Rig::warnings_with(std::string_view text) const {
  return static_cast<int>(
      std::ranges::count_if(warnings, [text](const std::string& line) { return has(line, text); }));
}

}  // namespace iskra::test
