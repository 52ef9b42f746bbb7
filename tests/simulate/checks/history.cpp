#include "checks/history.hpp"

#include <iskra/scheduler/driver_messages.hpp>

#include <algorithm>
#include <span>

#include "checks/require.hpp"

namespace simulate {
namespace {

using iskra::concat;
using iskra::DrawnFault;
using iskra::ErrorKind;
using Kind = iskra::Fault::Kind;
namespace event = iskra::event;

constexpr const char* uncharged_limit = "spark.iskra.task.maxUnchargedFailures";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_of_disk(const iskra::Fault& fault) {
  return fault.kind == Kind::fail_disk || fault.kind == Kind::fill_disk || fault.kind == Kind::corrupt_file;
}

/// How many attempts of one task or stage a fault may use up, apart from the executors that it costs.
std::int64_t cost_of(const iskra::Fault& fault, const iskra::Conf& conf) {
  constexpr std::int64_t any_number = 1'000'000;
  const Duration timeout = std::min(conf.get_duration("spark.network.timeout"),
                                    conf.get_duration("spark.iskra.rpc.handshakeTimeout"));
  switch (fault.kind) {
    case Kind::slow_down:
    case Kind::crash:
      return 0;
    case Kind::drop_connections:
      return 1;
    case Kind::corrupt_file:
      // Nothing can compute the driver's blocks again.
      return fault.node == "driver" ? any_number : 1;
    case Kind::fail_disk:
    case Kind::fill_disk:
      // Attempts fail as fast as they are launched.
      return any_number;
    default:
      return 1 + (fault.duration + fault.latency) / timeout;
  }
}

/// The troubles that an action has met, against the limits of its cluster.
class RetryRule {
 public:
  RetryRule(const Ending& ending, const iskra::Simulation& cluster)
      : ending_(ending),
        conf_(cluster.options().conf),
        blows_(static_cast<std::int64_t>(ending.lost_executors)) {
    for (const DrawnFault& drawn : std::span(cluster.drawn_faults()).first(ending.faults)) {
      blows_ += cost_of(drawn.fault, conf_);
      has_bad_driver_disk_ |= drawn.fault.node == "driver" && is_of_disk(drawn.fault);
    }
  }

  std::int64_t blows() const { return blows_; }

  bool allows_any_failure() const {
    return may_exhaust_task() || may_exhaust_stage() || may_exclude() || may_refuse_rollback() ||
           may_run_out_of_executors() || ending_.reads_damaged_file;
  }

  bool allows(const iskra::Error& error) const {
    const std::string_view text = error.what();
    switch (error.kind()) {
      case ErrorKind::cancelled:
        return ending_.may_be_cancelled && has(text, planned_cancellation);
      case ErrorKind::stopped:
        return ending_.may_be_stopped;
      case ErrorKind::io:
        return has_bad_driver_disk_;
      case ErrorKind::corrupt:
        return ending_.reads_damaged_file;
      case ErrorKind::job_failed:
        return allows_job_failure(text);
      default:
        return false;
    }
  }

 private:
  bool allows_job_failure(std::string_view text) const {
    if (has(text, "spark.stage.maxConsecutiveAttempts")) return may_exhaust_stage();
    if (has(text, uncharged_limit)) return blows_ >= conf_.get_int(uncharged_limit) - 1;
    if (has(text, "checkpoint the indeterminate RDD")) return may_refuse_rollback();
    if (has(text, "spark.executor.maxNumFailures")) return may_run_out_of_executors();
    if (has(text, "spark.excludeOnFailure")) return may_exclude();
    const std::string limit = concat(" failed ", conf_.get("spark.task.maxFailures"), " times, last");
    return has(text, limit) && (may_exhaust_task() || ending_.reads_damaged_file);
  }

  bool may_exhaust_task() const {
    return ending_.planned_failures + blows_ >= conf_.get_int("spark.task.maxFailures");
  }
  bool may_exhaust_stage() const { return blows_ >= conf_.get_int("spark.stage.maxConsecutiveAttempts"); }
  bool may_refuse_rollback() const { return ending_.is_indeterminate && blows_ > 0; }
  bool may_exclude() const {
    return conf_.get_bool("spark.excludeOnFailure.enabled") && (ending_.any_task_failed || blows_ > 0);
  }
  /// Executors on an excluded host are refused, and die before the driver knows them.
  bool may_run_out_of_executors() const { return blows_ >= 20 || may_exclude(); }

  const Ending& ending_;
  const iskra::Conf& conf_;
  std::int64_t blows_;
  bool has_bad_driver_disk_ = false;
};

bool has_fault_beyond_slowness(const iskra::Simulation& cluster) {
  return std::ranges::any_of(cluster.drawn_faults(),
                             [](const DrawnFault& drawn) { return drawn.fault.kind != Kind::slow_down; });
}

bool has_network_fault(const iskra::Simulation& cluster) {
  return std::ranges::any_of(cluster.drawn_faults(), [](const DrawnFault& drawn) {
    return drawn.fault.kind != Kind::slow_down && drawn.fault.kind != Kind::crash && !is_of_disk(drawn.fault);
  });
}

bool is_touched_by_fault(const iskra::Simulation& cluster, const std::string& node) {
  return std::ranges::any_of(cluster.drawn_faults(), [&](const DrawnFault& drawn) {
    const iskra::Fault& fault = drawn.fault;
    if (fault.kind == Kind::slow_down || is_of_disk(fault)) return false;
    return fault.node == node || fault.other == node || fault.node == "driver";
  });
}

/// The retry rule must hold for any limits, and not only for those that the seed drew.
void check_failure_counts(const History& history, const iskra::Simulation& cluster,
                          const Scenario& scenario) {
  constexpr const char* check = "there were more failures than blows";
  const Ending all{.faults = cluster.drawn_faults().size(),
                   .lost_executors = cluster.trace().count<iskra::ExecutorLost>()};
  const std::int64_t blows = RetryRule(all, cluster).blows();
  for (const auto& [stage, failures] : history.stage_failures)
    require(failures <= blows, check, "stage ", stage, " failed ", failures, " times for ", blows);
  std::int64_t planned = 0;
  for (const Round& round : scenario.rounds) {
    if (std::ranges::count(round.actions, Verb::commit, &Action::verb) > 0) planned = 1;
  }
  for (const Step& step : scenario.steps) {
    if (step.is_damaged) return;
    if (step.operation == Operation::fail) planned = std::max(planned, step.size);
  }
  for (const auto& [task, failures] : history.task_failures) {
    require(failures <= blows + planned, check, "a task of stage ", std::get<0>(task), " failed ", failures,
            " times for ", blows + planned);
  }
}

}  // namespace

void History::on_event(const iskra::ListenerEvent& heard) {
  const auto expect = [this](bool holds, const char* what, std::int64_t id) {
    if (!holds) complaints.push_back(concat(what, id));
  };
  if (const auto* start = std::get_if<event::TaskStart>(&heard.what)) {
    ++tally.tasks;
    expect(running_tasks.insert(start->task.id).second, "a second start of task ", start->task.id);
  } else if (const auto* end = std::get_if<event::TaskEnd>(&heard.what)) {
    if (std::holds_alternative<iskra::Resubmitted>(end->reason)) return;
    expect(running_tasks.erase(end->task.id) == 1, "a second end of task ", end->task.id);
    if (std::holds_alternative<iskra::TaskSuccess>(end->reason)) succeeded_tasks.insert(end->task.id);
    tally.spills += end->metrics.disk_bytes_spilled > 0 ? 1 : 0;
    const bool has_failed = std::holds_alternative<iskra::ExceptionFailure>(end->reason) ||
                            std::holds_alternative<iskra::FetchFailure>(end->reason) ||
                            std::holds_alternative<iskra::TaskResultLost>(end->reason);
    if (has_failed) failed_tasks.push_back(*end);
    const auto* lost = std::get_if<iskra::ExecutorLostFailure>(&end->reason);
    if (lost != nullptr ? lost->charged
                        : has_failed && !std::holds_alternative<iskra::FetchFailure>(end->reason))
      ++task_failures[{end->task.stage, end->task.stage_attempt, end->task.partition}];
  } else if (const auto* job = std::get_if<event::JobStart>(&heard.what)) {
    expect(running_jobs.insert(job->job).second, "a second start of job ", job->job);
  } else if (const auto* ended = std::get_if<event::JobEnd>(&heard.what)) {
    expect(running_jobs.erase(ended->job) == 1, "a second end of job ", ended->job);
  } else if (const auto* recovery = std::get_if<event::Recovery>(&heard.what)) {
    ++tally.recoveries.at(static_cast<std::size_t>(recovery->path));
    if (recovery->path == iskra::RecoveryPath::fetch_failure) ++stage_failures[recovery->stage.value_or(-1)];
    if (recovery->path == iskra::RecoveryPath::executor_lost)
      lost_executors.push_back({recovery->executor, recovery->detail});
  } else if (const auto* dropped = std::get_if<event::EventsDropped>(&heard.what)) {
    expect(false, "events were dropped: ", static_cast<std::int64_t>(dropped->count));
  }
}

bool has_disk_fault(const iskra::Simulation& cluster, const std::string& node) {
  return std::ranges::any_of(cluster.drawn_faults(), [&](const DrawnFault& drawn) {
    return is_of_disk(drawn.fault) && drawn.fault.node == node;
  });
}

void check_ending(const Ending& ending, History& history, const iskra::Simulation& cluster) {
  const RetryRule rule(ending, cluster);
  if (!ending.error) {
    ++history.tally.succeeded;
    if (rule.blows() > 0 && !rule.allows_any_failure()) ++history.tally.bound_to_succeed_under_faults;
    return;
  }
  std::optional<iskra::Error> error;
  try {
    std::rethrow_exception(ending.error);
  } catch (const iskra::Error& thrown) {
    error = thrown;
  }
  if (error->kind() == ErrorKind::check_failed)
    throw iskra::Error(error->kind(), concat(error->what(), "\n  in ", ending.name));
  require(rule.allows(*error), "an action failed within the retry limits, or with the wrong error",
          ending.name, " met ", rule.blows(), " blows and ", ending.planned_failures,
          " planned failures: ", error->what());
  const bool is_cancelled = error->kind() == ErrorKind::cancelled || error->kind() == ErrorKind::stopped;
  ++(is_cancelled ? history.tally.cancelled : history.tally.failed);
}

void check_history(const History& history, const iskra::Simulation& cluster, const Scenario& scenario) {
  const bool has_damaged_files = std::ranges::any_of(scenario.steps, &Step::is_damaged);
  const bool has_crashes = std::ranges::count(scenario.steps, Operation::crash, &Step::operation) > 0;
  constexpr const char* once = "a job or task did not end exactly once";
  for (const std::string& complaint : history.complaints) require(false, once, complaint);
  for (const iskra::JobId job : history.running_jobs) require(false, once, "job ", job, " never ended");

  check_failure_counts(history, cluster, scenario);
  for (const event::ExecutorRemoved& lost : history.lost_executors) {
    const bool is_policy = has(lost.reason, "spark.task.reaper.killTimeout") ||
                           has(lost.reason, "it was excluded") || has(lost.reason, "barred for a task");
    require(is_policy || has_crashes || is_touched_by_fault(cluster, "executor-" + lost.executor),
            "an executor was lost for no reason", "executor ", lost.executor, ": ", lost.reason);
  }
  for (const event::TaskEnd& failed : history.failed_tasks) {
    bool has_cause = has_fault_beyond_slowness(cluster) || !history.lost_executors.empty();
    if (const auto* thrown = std::get_if<iskra::ExceptionFailure>(&failed.reason)) {
      has_cause = has(thrown->description, planned_failure) || has_damaged_files ||
                  has_network_fault(cluster) || has_disk_fault(cluster, "executor-" + failed.task.executor) ||
                  has_disk_fault(cluster, "driver");
    }
    require(has_cause, "a task failed for no reason", "task ", failed.task.id, " of stage ",
            failed.task.stage, ": ", iskra::describe(failed.reason));
  }
}

}  // namespace simulate
