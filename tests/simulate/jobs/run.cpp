// A scenario from start to end.
#include <iskra/actors/this_thread.hpp>
#include <iskra/scheduler/driver_messages.hpp>

#include <algorithm>

#include "checks/history.hpp"
#include "checks/require.hpp"
#include "harness.hpp"
#include "jobs/program.hpp"

namespace simulate {
namespace {

using iskra::concat;
using iskra::Context;

constexpr const char* pools = R"(<allocations>
  <pool name="needy"><minShare>2</minShare></pool>
  <pool name="heavy"><weight>3</weight><schedulingMode>FAIR</schedulingMode></pool>
</allocations>)";

/// The driver's threads share it, since they may outlive a run that fails.
class Run : public std::enable_shared_from_this<Run> {
 public:
  Run(const Scenario& scenario, iskra::Simulation& cluster)
      : cluster_(cluster), program_(scenario, cluster) {}

  void begin() {
    start([this](Context& context) { context.add_listener(history_); }).get();
  }

  void play(const Round& round) {
    for (const iskra::FaultMix& mix : round.faults) cluster_.add_random_faults(mix);
    for (const int step : round.unpersisted)
      start([this, step](Context&) { program_.unpersist(step); }).get();
    const int first_group = groups_;
    std::vector<iskra::Future<void>> threads;
    for (const Action& action : round.actions) {
      Ending ending = plan_ending(action, round.interruption, groups_ - first_group);
      threads.push_back(start([this, action, ending = std::move(ending), group = groups_++](
                                  Context& context) { perform(context, action, ending, group); }));
    }
    if (const auto& interruption = round.interruption) interrupt(*interruption, first_group);
    for (auto& thread : threads) {
      thread.wait("the actions of a round");
      // After a stop, the driver's process ends without waiting for threads that still sleep.
      if (!is_stopped_) thread.get();
    }
    for (const Ending& ending : std::exchange(endings_, {})) check_ending(ending, *history_, cluster_);
  }

  Tally finish(const Scenario& scenario) {
    cluster_.heal();
    if (!is_stopped_) {
      start([this](Context&) { program_.release(); }).get();
      check_nothing_is_left();
      start([this](Context&) { program_.check_again(); }).get();
      const bool has_checkpoints = !cluster_.files("driver").list(checkpoint_directory).empty();
      require(!has_checkpoints || has_disk_fault(cluster_, "driver"), left_over, "a checkpoint");
      cluster_.run_for(std::chrono::microseconds(1));
      require(history_->running_tasks.empty(), left_over, "a task that listeners have not seen end");
      cluster_.stop();
    }
    check_nothing_is_left();
    check_history(*history_, cluster_, scenario);
    std::set<iskra::TaskId> committers;
    for (const iskra::FileStatus& file : cluster_.files("driver").list(committers_directory))
      committers.insert(std::stoll(std::string(iskra::file_name(file.path))));
    check_trace(cluster_, *history_, std::move(committers));
    count_listed_tasks(cluster_, *history_);
    history_->tally.faults = std::ssize(cluster_.drawn_faults());
    return history_->tally;
  }

 private:
  static constexpr const char* left_over = "something is left behind";

  iskra::Future<void> start(std::function<void(Context&)> job) {
    return cluster_.start(
        [self = shared_from_this(), job = std::move(job)](Context& context) { job(context); });
  }

  Ending plan_ending(const Action& action, const std::optional<Interruption>& interruption,
                     int position) const {
    const Expected& expected = program_.expected(action.step);
    Ending ending{
        .name = concat(name_of(action.verb), " of #", action.step),
        .planned_failures = std::max(expected.planned_failures, action.verb == Verb::commit ? 1 : 0),
        .is_indeterminate = expected.is_indeterminate,
        .reads_damaged_file = expected.reads_damaged_file};
    if (!interruption) return ending;
    const bool is_of_group = interruption->kind == Interruption::Kind::group ||
                             interruption->kind == Interruption::Kind::group_and_future_jobs;
    ending.may_be_stopped = interruption->kind == Interruption::Kind::stop;
    ending.may_be_cancelled = !is_of_group || interruption->target == position;
    return ending;
  }

  void perform(Context& context, const Action& action, Ending ending, int group) {
    iskra::this_thread::sleep_for(action.delay);
    try {
      context.set_job_group(std::to_string(group));
      if (!action.pool.empty()) context.set_local_property("spark.scheduler.pool", action.pool);
      program_.perform(context, action);
    } catch (const std::exception&) {
      ending.error = std::current_exception();
    }
    // Listeners hear of things a moment after callers do.
    if (!is_stopped_) iskra::this_thread::sleep_for(std::chrono::microseconds(1));
    ending.faults = cluster_.drawn_faults().size();
    // Listeners hear of a loss only once its reason is known.
    ending.lost_executors = cluster_.trace().count<iskra::ExecutorLost>();
    ending.any_task_failed = !history_->failed_tasks.empty();
    endings_.push_back(std::move(ending));
  }

  void interrupt(const Interruption& interruption, int first_group) {
    cluster_.run_for(interruption.delay);
    if (interruption.kind == Interruption::Kind::stop) {
      is_stopped_ = true;
      return cluster_.stop();
    }
    start([interruption, group = std::to_string(first_group + interruption.target)](Context& context) {
      switch (interruption.kind) {
        case Interruption::Kind::job:
          return context.cancel_job(interruption.target, planned_cancellation);
        case Interruption::Kind::stage:
          return context.cancel_stage(interruption.target, planned_cancellation);
        case Interruption::Kind::group:
          return context.cancel_job_group(group, planned_cancellation);
        case Interruption::Kind::group_and_future_jobs:
          return context.cancel_job_group_and_future_jobs(group, planned_cancellation);
        default:
          return context.cancel_all_jobs(planned_cancellation);
      }
    }).get();
  }

  void check_nothing_is_left() {
    std::string all;
    for (const std::string& line : cluster_.left_overs()) all += concat(all.empty() ? "" : "\n  ", line);
    require(all.empty(), left_over, all);
  }

  iskra::Simulation& cluster_;
  Program program_;
  std::shared_ptr<History> history_ = std::make_shared<History>();
  std::vector<Ending> endings_;
  int groups_ = 0;
  bool is_stopped_ = false;
};

}  // namespace

Tally run_scenario(const Scenario& scenario, iskra::Simulation& cluster) {
  if (scenario.cluster.conf.contains("spark.scheduler.allocation.file"))
    cluster.files().write_file(pool_file, pools);
  // The first job starts the driver, whose files the program needs.
  cluster.run([](Context&) {});
  const auto run = std::make_shared<Run>(scenario, cluster);
  run->begin();
  for (const Round& round : scenario.rounds) run->play(round);
  return run->finish(scenario);
}

}  // namespace simulate
