#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>
#include <iskra/config/settings.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/scheduler/scheduler.hpp>
#include <iskra/storage/block_manager.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "actor_jobs/process_actors.hpp"
#include "config/master.hpp"
#include "config/module_settings.hpp"
#include "context/local_properties.hpp"
#include "deploy/allocator.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/file_server.hpp"
#include "deploy/join_file.hpp"
#include "executor/executor_endpoint.hpp"
#include "shared/accumulator_registry.hpp"
#include "status/monitoring.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t most_threads = 1024;

class ResultCollector final : public JobWaiter {
 public:
  ResultCollector(std::size_t tasks, std::function<void(int, Bytes)> on_result)
      : on_result_(std::move(on_result)), results_(on_result_ ? 0 : tasks) {}

  Future<std::vector<Bytes>> future() const { return promise_.future(); }

  void task_succeeded(int index, Bytes result) override {
    if (on_result_) return on_result_(index, std::move(result));
    results_[static_cast<std::size_t>(index)] = std::move(result);
  }
  void job_succeeded() override { promise_.set_value(std::move(results_)); }
  void job_failed(std::exception_ptr error) override { promise_.set_error(std::move(error)); }

 private:
  std::function<void(int, Bytes)> on_result_;
  std::vector<Bytes> results_;
  Promise<std::vector<Bytes>> promise_;
};

/// Wires the RPC environment, storage, the scheduler and the executors together.
class WiredDriver final : public RunningDriver, public std::enable_shared_from_this<WiredDriver> {
 public:
  WiredDriver(Conf conf, std::vector<std::string> arguments, Platform platform,
              std::shared_ptr<ExecutorLauncher> launcher)
      : platform_(std::move(platform)),
        conf_(resolve_settings(std::move(conf), *platform_.node, *platform_.files)),
        arguments_(std::move(arguments)),
        launcher_(std::move(launcher)),
        accumulators_(AccumulatorRegistry::create(platform_.node->random_seed())),
        env_(*platform_.node, std::move(platform_.transport),
             rpc_settings(conf_, platform_,
                          launcher_ ? std::optional(driver_listen_settings(conf_)) : std::nullopt)),
        actors_(env_, driver_side()),
        blocks_(storage_settings(conf_, local_executor_id), platform_.files),
        scheduler_(*platform_.node, env_, scheduler_settings(conf_, *platform_.files), scheduler_services()) {
  }

  ~WiredDriver() override {
    allocator_->close();
    if (local_executor_) local_executor_->cancel_tasks();
    env_.shut_down().wait_quietly(std::nullopt, "the driver's endpoints to stop");
  }

  /// If it throws, `stop` must still be called.
  void start() {
    monitoring_.emplace(
        conf_, *platform_.node, platform_.files, scheduler_.events(),
        status::DriverFacts{.host = spans_machines(conf_) ? env_.address()->host : platform_.host,
                            .attempt = conf_.find(attempt_key).value_or(""),
                            .is_cluster_mode = is_cluster_mode(conf_),
                            .logs = platform_.logs});
    samples_actors_ = monitoring_->shows_actors();
    files_.emplace(conf_, platform_.files,
                   ApplicationFiles::Options{.directory = shared_files_directory(conf_),
                                             .bundle = platform_.bundle,
                                             .links_here = platform_.owns_directory});
    if (!launcher_) {
      local_executor_.emplace(local_executor_id, conf_, platform_, env_, blocks_, std::nullopt);
      start_executor_endpoint(*local_executor_, platform_, {});
      return;
    }
    if (!files_->paths().empty()) serve_files(env_, *files_);
    const LauncherContext context{.conf = conf_,
                                  .node = *platform_.node,
                                  .env = env_,
                                  .driver = *env_.address(),
                                  .ui_url = monitoring_->public_ui_address().value_or(""),
                                  .events = allocator_,
                                  .files = files_->directory()};
    if (conf_.contains("spark.iskra.joinFile") && !this_thread::is_simulated()) join_file_.emplace(context);
    launcher_->start(context);
    allocator_->open(platform_.node->control_loop(), launcher_, scheduler_, conf_);
  }

  RddId new_rdd_id() override { return next_rdd_++; }
  ShuffleId new_shuffle_id() override { return next_shuffle_++; }

  int default_parallelism() override {
    if (conf_.contains("spark.default.parallelism"))
      return static_cast<int>(conf_.get_int("spark.default.parallelism"));
    const auto cores = static_cast<int>(conf_.get_int("spark.executor.cores"));
    return launcher_ ? std::max({nominal_executors(conf_) * cores, unforeseen_cores(), 2}) : cores;
  }

  std::uint64_t random_seed() const override {
    return static_cast<std::uint64_t>(conf_.get_int("spark.iskra.seed"));
  }
  const Conf& conf() const override { return conf_; }
  const std::vector<std::string>& arguments() const override { return arguments_; }
  FileSystem& files() override { return *platform_.files; }
  BlockManager& blocks() override { return blocks_; }
  AccumulatorRegistry& accumulators() override { return *accumulators_; }
  std::shared_ptr<ActorSystem> actor_system() override { return actors_.system(); }
  Scheduler& scheduler() override { return scheduler_; }
  RpcEnv& env() override { return env_; }

  void set_checkpoint_directory(std::string directory) override {
    const std::lock_guard lock(mutex_);
    checkpoint_directory_ = std::move(directory);
  }

  std::optional<std::string> checkpoint_directory() const override {
    const std::lock_guard lock(mutex_);
    return checkpoint_directory_;
  }

  JobHandle submit(JobRequest request) override {
    require_running();
    if (TaskContext::find() != nullptr) {
      throw Error(ErrorKind::invalid_argument, "a task cannot run an action: only the driver submits jobs");
    }
    auto waiter = std::make_unique<ResultCollector>(request.partitions.size(), std::move(request.on_result));
    JobHandle handle(shared_from_this(), next_job_++, waiter->future());
    scheduler_.submit({.job = handle.id(),
                       .lineage = std::move(request.lineage),
                       .partitions = std::move(request.partitions),
                       .action = std::move(request.action),
                       .name = std::move(request.name),
                       .call_site = request.call_site,
                       .properties = properties_.of_this_thread(),
                       .waiter = std::move(waiter),
                       .keep_alive = std::move(request.keep_alive)});
    return handle;
  }

  void cancel_job(int job, std::string reason) override { scheduler_.cancel_job(job, std::move(reason)); }
  void cancel_stage(int stage, std::string reason) override {
    scheduler_.cancel_stage(stage, std::move(reason));
  }
  void cancel_job_group(std::string group, std::string reason, bool future_jobs) override {
    scheduler_.cancel_job_group(std::move(group), std::move(reason), future_jobs);
  }
  void cancel_all_jobs(std::string reason) override { scheduler_.cancel_all_jobs(std::move(reason)); }

  void set_local_property(std::string key, std::optional<std::string> value) override {
    if (value) {
      properties_.of_this_thread().insert_or_assign(std::move(key), std::move(*value));
    } else {
      properties_.of_this_thread().erase(key);
    }
  }

  std::optional<std::string> local_property(std::string_view key) const override {
    const Properties& properties = properties_.of_this_thread();
    const auto property = properties.find(key);
    if (property == properties.end()) return std::nullopt;
    return property->second;
  }

  void start_thread(std::function<void()> body) override {
    const std::lock_guard lock(mutex_);
    require_running();
    std::erase_if(threads_, [](const Future<void>& thread) { return thread.is_ready(); });
    // Refused and not queued, since those that run may be waiting for this one.
    if (threads_.size() >= most_threads) {
      throw Error(ErrorKind::limit, concat("the driver runs at most ", most_threads,
                                           " calls of in_background, awaited jobs and take_async at a time"));
    }
    threads_.push_back(platform_.node->start_thread(
        "action", [this, properties = properties_.of_this_thread(), body = std::move(body)]() mutable {
          properties_.of_this_thread() = std::move(properties);
          body();
        }));
  }

  void add_listener(std::shared_ptr<Listener> listener) override {
    scheduler_.add_listener(std::move(listener));
    samples_actors_ = true;
    actors_.listener_added();
  }
  void remove_shuffle(ShuffleId shuffle) noexcept override { scheduler_.remove_shuffle(shuffle); }
  void remove_cached(RddId rdd) noexcept override { scheduler_.remove_cached(rdd); }

  void remove_shared(std::int64_t id) noexcept override {
    blocks_.remove({BlockGroup::shared, id});
    scheduler_.remove_shared(id);
  }

  void stop() override {
    if (this_thread::is_in_handler() || TaskContext::find() != nullptr) {
      throw Error(ErrorKind::invalid_argument,
                  "stop() waits for listeners and tasks, so they cannot call it");
    }
    if (!is_stopping_.exchange(true)) stopped_.set_from([this] { stop_parts(); });
    has_stopped_.wait_quietly(std::nullopt, "the context to stop");
  }

  void set_outcome(DriverOutcome outcome) override {
    const std::lock_guard lock(mutex_);
    if (outcome_.exit_code == 0) outcome_ = std::move(outcome);
  }

  DriverOutcome outcome() const override {
    const std::lock_guard lock(mutex_);
    return outcome_;
  }

 private:
  actor_jobs::DriverSide driver_side() {
    return {.expected_executors = launcher_ ? most_executors(conf_) : 1,
            .reports_load = is_dynamic_,
            .checkpoint_directory =
                [this] {
                  const std::optional<std::string> directory = checkpoint_directory();
                  return directory ? directory : conf_.find("spark.checkpoint.dir");
                },
            .start_thread = [this](std::function<void()> body) { start_thread(std::move(body)); },
            .has_listeners = [this] { return samples_actors_.load(); },
            .tell_listeners =
                [this](std::vector<ActorInfo> actors) {
                  scheduler_.events().post(event::ActorsUpdated{std::move(actors)});
                }};
  }

  SchedulerServices scheduler_services() {
    SchedulerServices services;
    services.fetch_result = [this](const BlockManagerId& holder, TaskId task) {
      return blocks_.fetch_result(holder, task);
    };
    services.merge_accumulator = [this](const AccumulatorUpdate& update) {
      accumulators_->merge(update.id, update.value);
    };
    if (launcher_) {
      services.welcome = blocks_.serve(env_);
      services.rack_of = [this](const std::string& host) { return launcher_->rack_of(host); };
      allocator_->serve(services, spans_machines(conf_) || is_dynamic_);
    }
    return services;
  }

  /// The cores that have registered, where the settings do not say how many will. It waits as a job would.
  int unforeseen_cores() {
    const bool is_open_ended =
        cluster_kind(conf_) == ClusterKind::manual || nominal_executors(conf_) < most_executors(conf_);
    if (!is_open_ended || is_stopping_ || this_thread::is_in_handler()) return 0;
    return scheduler_.total_cores().get("the first executors");
  }

  void require_running() const {
    if (is_stopping_) throw Error(ErrorKind::stopped, "the context was stopped");
  }

  void stop_parts() {
    if (const std::optional<std::string> failure = actors_.stop_all()) {
      log_warning(*failure);
      set_outcome({1, *failure});
    }
    actors_.close();
    join_file_.reset();
    allocator_->close();
    scheduler_.stop().wait_quietly(std::nullopt, "the scheduler and its listeners to stop");
    if (launcher_) launcher_->stop();
    wait_for_threads();
    if (monitoring_) monitoring_->stop(outcome().exit_code);
    if (launcher_) launcher_->application_ended(outcome());
    env_.shut_down().wait_quietly(std::nullopt, "the driver's endpoints to stop");
    const bool tasks_ended = !local_executor_ || local_executor_->stop();
    blocks_.stop();
    files_.reset();
    if (!tasks_ended) outlive_stuck_tasks();
  }

  void wait_for_threads() {
    std::unique_lock lock(mutex_);
    const std::vector<Future<void>> threads = std::move(threads_);
    lock.unlock();
    for (const Future<void>& thread : threads)
      thread.wait_quietly(std::nullopt, "an asynchronous action to end");
  }

  // A thread cannot be killed, and what it uses must stay for as long as it runs.
  void outlive_stuck_tasks() {
    log_warning(
        "the context has stopped, but a cancelled task is still running; long work should call "
        "TaskContext::check_cancelled()");
    if (this_thread::is_simulated()) return;
    std::thread([self = shared_from_this()] {
      while (!self->local_executor_->stop()) continue;
    }).detach();
  }

  Platform platform_;
  const Conf conf_;
  const std::vector<std::string> arguments_;
  const std::shared_ptr<ExecutorLauncher> launcher_;
  const std::shared_ptr<AccumulatorRegistry> accumulators_;
  LocalProperties properties_;
  std::atomic<RddId> next_rdd_ = 0;
  std::atomic<ShuffleId> next_shuffle_ = 0;
  std::atomic<JobId> next_job_ = 0;

  // Sampling takes messages, so the progress bar and a simulation's trace do not turn it on.
  std::atomic<bool> samples_actors_ = false;
  std::atomic<bool> is_stopping_ = false;
  Promise<void> stopped_;
  const SharedFuture<void> has_stopped_{stopped_.future()};
  mutable std::mutex mutex_;
  std::optional<std::string> checkpoint_directory_;
  std::vector<Future<void>> threads_;
  DriverOutcome outcome_;

  const bool is_dynamic_ = dynamic_allocation_settings(conf_).has_value();
  const std::shared_ptr<AllocatorLink> allocator_ = std::make_shared<AllocatorLink>();
  std::optional<ApplicationFiles> files_;
  std::optional<JoinFile> join_file_;
  RpcEnv env_;
  actor_jobs::ProcessActors actors_;
  BlockManager blocks_;
  Scheduler scheduler_;
  std::optional<status::Monitoring> monitoring_;
  std::optional<TaskRunner> local_executor_;
};

}  // namespace

std::shared_ptr<RunningDriver> start_driver(Conf conf, std::vector<std::string> arguments, Platform platform,
                                            std::shared_ptr<ExecutorLauncher> launcher) {
  if (!has_executor_processes(conf)) {
    launcher = nullptr;
  } else {
    invariant(launcher && platform.transport, "a cluster master needs a launcher and a transport");
  }
  for (const std::string& warning : unknown_key_warnings(conf)) log_warning(warning);
  auto driver = std::make_shared<WiredDriver>(std::move(conf), std::move(arguments), std::move(platform),
                                              std::move(launcher));
  std::exception_ptr failure;
  try {
    driver->start();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (failure) {
    driver->set_outcome({1, error_text(failure)});
    driver->stop();
    std::rethrow_exception(failure);
  }
  return driver;
}

}  // namespace iskra::detail
