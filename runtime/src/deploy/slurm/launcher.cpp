#include "deploy/slurm/launcher.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <utility>

#include "deploy/slurm/options.hpp"
#include "deploy/slurm/step.hpp"

namespace iskra::detail::slurm {
namespace {

using Phase = Allocation::Phase;

/// An empty job is kept this long, for the executor that may replace its last.
constexpr std::chrono::seconds linger_time{1};
/// After Slurm has refused a further job, as it does at a user's limit of jobs.
constexpr std::chrono::seconds retry_time{15};
constexpr std::chrono::seconds stop_time{4};
constexpr int most_refusals = 8;
constexpr int most_waiting_jobs = 32;

/// Decides which job and node each executor runs on, and which jobs to ask for and to give back. A Slurm job
/// cannot grow, so a fixed number of executors share one, and under dynamic allocation each has its own.
/// One thread does all of that; the allocator's calls and the jobs' and steps' threads only wake it.
class StepLauncher final : public ExecutorLauncher {
 public:
  StepLauncher(Shipment& application, NodeLayout layout, SurroundingJob surrounding)
      : application_(application), layout_(std::move(layout)), surrounding_(std::move(surrounding)) {}
  ~StepLauncher() override { StepLauncher::stop(); }

  void start(const LauncherContext& context) override {
    conf_ = context.conf;
    events_ = context.events;
    executor_ = executor_resources(conf_);
    step_options_ = step_options(conf_);
    const auto patience =
        std::chrono::ceil<std::chrono::seconds>(conf_.get_duration("spark.network.timeout"));
    staging_.emplace(layout_, application_, application_.executor_launch_file(context), patience);
    if (!surrounding_.id.empty()) add_job({.job = surrounding_.id}, initial_executors(conf_));
    thread_ = std::thread([this] { run(); });
  }

  void launch(const std::string& executor) override {
    post([this, executor] { unplaced_.push_back(executor); });
  }

  void kill(const std::string& executor) override {
    post([this, executor] {
      if (const auto step = steps_.find(executor); step != steps_.end()) step->second.kill();
      if (std::erase(unplaced_, executor) == 0) return;
      events_->exited(executor, {.message = "it was withdrawn", .caused_by_application = false});
    });
  }

  void place(const ExecutorPlacement& placement) override {
    post([this, placement] { placement_ = placement; });
  }

  void stop() override {
    if (!thread_.joinable()) return;
    post([this] { is_stopping_ = true; });
    thread_.join();
  }

 private:
  struct Job {
    Job(Allocation::Source source, int executors, Staging& staging, std::function<void()> on_change)
        : is_ours(source.job.empty()),
          size(executors),
          allocation(std::move(source), staging, std::move(on_change)) {}

    const bool is_ours;
    const int size;
    Allocation allocation;
    Allocation::Status status;
    std::map<std::string, int> free_slots;  ///< By node.
    int steps = 0;
    bool is_released = false;
    Clock::time_point last_used = Clock::now();

    bool is_waiting() const { return !is_released && status.phase == Phase::waiting; }
  };

  void post(std::function<void()> order) {
    const std::lock_guard lock(mutex_);
    orders_.push_back(std::move(order));
    posted_.notify_one();
  }

  std::function<void()> waker() {
    return [this] { post([] {}); };
  }

  void obey_orders(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    posted_.wait_until(lock, deadline, [this] { return !orders_.empty(); });
    const auto orders = std::exchange(orders_, {});
    lock.unlock();
    for (const auto& order : orders) order();
  }

  void run() {
    for (; !is_stopping_; obey_orders(Clock::now() + linger_time)) {
      try {
        // Endings are read before the jobs and told after them. So a step's lost node is never used again,
        // and the allocator knows when no replacement can come.
        const auto endings = take_endings();
        survey_jobs();
        for (const auto& [executor, ending] : endings) tell(executor, ending);
        start_steps();
        release_idle_jobs();
        ask_for_jobs();
        explain_the_wait();
      } catch (const std::exception& error) {
        give_up(error.what());
      }
    }
    wind_down();
  }

  std::map<std::string, Step::Ending> take_endings() {
    std::map<std::string, Step::Ending> endings;
    for (const auto& [executor, step] : steps_) {
      if (auto ending = step.ending()) endings[executor] = std::move(*ending);
    }
    for (const auto& [executor, ending] : endings) steps_.erase(executor);
    return endings;
  }

  void tell(const std::string& executor, const Step::Ending& ending) {
    if (ending.is_preempted) return events_->preempted(executor, ending.reason.message);
    events_->exited(executor, ending.reason);
  }

  void survey_jobs() {
    for (Job& job : jobs_) {
      job.status = job.allocation.status();
      count_slots(job);
    }
    for (Job& job : jobs_) {
      if (job.is_released || job.status.phase == Phase::waiting) continue;
      if (job.status.phase == Phase::held) {
        check_room(job);
      } else {
        part_with(job);
      }
    }
    jobs_.remove_if(
        [](const Job& job) { return job.is_released && job.steps == 0 && job.allocation.is_over(); });
  }

  /// A user's option for memory may have made the job too small, or its larger nodes may have failed.
  void check_room(const Job& job) {
    refusals_left_ = most_refusals;
    const auto has_room = [this](const auto& node) { return slots_in(node.second, executor_) > 0; };
    if (std::ranges::any_of(job.status.nodes, has_room)) return;
    give_up(concat("no node of Slurm job ", job.status.job, " has room for an executor of ", executor_.cores,
                   " CPUs and ", executor_.memory_mib,
                   " MiB, which is spark.executor.memory and spark.executor.memoryOverhead"));
  }

  void part_with(Job& job) {
    release(job);
    if (job.status.phase == Phase::ended || surrounding_.is_all) return give_up(job.status.reason);
    if (job.status.phase != Phase::refused) return;
    refusal_ = job.status.reason;
    next_request_ = Clock::now() + retry_time;
    // While there is another job, the application can get on, and that job may be why this one was refused.
    if (std::ranges::all_of(jobs_, &Job::is_released) && --refusals_left_ <= 0) give_up(refusal_);
  }

  void count_slots(Job& job) const {
    job.free_slots.clear();
    for (const auto& [node, share] : job.status.nodes) {
      if (job.is_released || std::ranges::binary_search(placement_.excluded_hosts, node)) continue;
      const bool has_driver = !job.is_ours && node == surrounding_.driver_node;
      job.free_slots[node] = slots_in(share, executor_) - (has_driver ? 1 : 0);
    }
    job.steps = 0;
    for (const auto& [executor, step] : steps_) {
      if (&step.allocation() != &job.allocation) continue;
      --job.free_slots[step.node()];
      ++job.steps;
    }
  }

  void start_steps() {
    while (!unplaced_.empty()) {
      const std::string executor = unplaced_.front();
      const Words& preferred = placement_.preferred_hosts[executor];
      Job* best_job = nullptr;
      std::string best_node;
      std::pair<std::ptrdiff_t, int> best_rank;
      for (Job& job : jobs_) {
        for (const auto& [node, slots] : job.free_slots) {
          const std::pair rank{preferred.end() - std::ranges::find(preferred, node), slots};
          if (slots <= 0 || (best_job != nullptr && rank <= best_rank)) continue;
          best_job = &job;
          best_node = node;
          best_rank = rank;
        }
      }
      if (best_job == nullptr) return;
      start_step(executor, *best_job, best_node);
      unplaced_.pop_front();
    }
  }

  void start_step(const std::string& executor, Job& job, const std::string& node) {
    Words command = step_command(job.status.job, "iskra-executor-" + executor, {node});
    if (job.status.nodes.at(node).memory_mib > 0)
      command.push_back(concat("--mem=", executor_.memory_mib, "M"));
    command.insert(command.end(), step_options_.begin(), step_options_.end());
    events_->started(executor, {.host = node});
    steps_.try_emplace(executor,
                       with_script(command, executor_script(layout_, job.status.job, executor, application_)),
                       node, job.allocation, conf_, waker());
    --job.free_slots[node];
    ++job.steps;
  }

  int executors_on_order() const {
    int count = 0;
    for (const Job& job : jobs_) count += job.is_waiting() ? job.size : 0;
    return count;
  }

  void release_idle_jobs() {
    // The latest first, since the others are further up the queue.
    for (auto job = jobs_.rbegin(); job != jobs_.rend(); ++job) {
      const bool is_awaited = job->is_waiting() && executors_on_order() - job->size < std::ssize(unplaced_);
      if (job->steps > 0 || is_awaited) job->last_used = Clock::now();
      if (job->is_ours && Clock::now() - job->last_used >= linger_time) release(*job);
    }
  }

  static void release(Job& job) {
    job.is_released = true;
    job.free_slots.clear();
    job.allocation.release();
  }

  void ask_for_jobs() {
    if (surrounding_.is_all || has_given_up_ || Clock::now() < next_request_) return;
    const bool is_dynamic = conf_.get_bool("spark.dynamicAllocation.enabled");
    while (executors_on_order() < std::ssize(unplaced_) &&
           std::ranges::count_if(jobs_, &Job::is_waiting) < most_waiting_jobs) {
      // Requests come one by one, so the job is sized for those that must follow.
      const int missing = initial_executors(conf_) - static_cast<int>(steps_.size()) - executors_on_order();
      const int size = is_dynamic ? 1 : std::max(1, missing);
      const JobShape shape{size, executor_, !is_dynamic && size == initial_executors(conf_),
                           placement_.excluded_hosts};
      add_job({.request = job_command("salloc", conf_, shape)}, size);
    }
  }

  void add_job(Allocation::Source source, int size) {
    jobs_.emplace_back(std::move(source), size, *staging_, waker());
  }

  void explain_the_wait() {
    const auto job = std::ranges::find_if(jobs_, &Job::is_waiting);
    std::string reason = job != jobs_.end() ? job->allocation.status().reason : refusal_;
    if (job == jobs_.end() && surrounding_.is_all) {
      reason = concat("Slurm job ", surrounding_.id, " has no room left on nodes that work");
    }
    for (const std::string& executor : unplaced_) events_->waiting(executor, reason);
  }

  void give_up(std::string cause) {
    if (!std::exchange(has_given_up_, true)) events_->failed(std::move(cause));
  }

  void wind_down() {
    for (auto& [executor, step] : steps_) step.expect_end();
    const Clock::time_point deadline = Clock::now() + stop_time;
    for (take_endings(); !steps_.empty() && Clock::now() < deadline; take_endings()) obey_orders(deadline);
    // All at once, since each destructor waits.
    for (const auto& [executor, step] : steps_) step.kill();
    steps_.clear();
    for (Job& job : jobs_) release(job);
    jobs_.clear();
  }

  Shipment& application_;
  const NodeLayout layout_;
  const SurroundingJob surrounding_;

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::function<void()>> orders_;

  // Set by `start`, and from then on the thread's.
  Conf conf_;
  std::shared_ptr<LauncherEvents> events_;
  ProcessResources executor_;
  Words step_options_;
  std::optional<Staging> staging_;
  ExecutorPlacement placement_;
  std::list<Job> jobs_;
  std::map<std::string, Step> steps_;
  std::deque<std::string> unplaced_;
  std::string refusal_;
  Clock::time_point next_request_;
  int refusals_left_ = 1;  ///< Until a job has been held, a refusal shows that the request is wrong.
  bool has_given_up_ = false;
  bool is_stopping_ = false;

  std::thread thread_;
};

}  // namespace

std::shared_ptr<ExecutorLauncher> make_step_launcher(Shipment& application, NodeLayout layout,
                                                     SurroundingJob job) {
  return std::make_shared<StepLauncher>(application, std::move(layout), std::move(job));
}

}  // namespace iskra::detail::slurm
