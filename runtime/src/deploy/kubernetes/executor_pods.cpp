#include "deploy/kubernetes/executor_pods.hpp"

#include <iskra/base/log.hpp>

#include <algorithm>
#include <csignal>
#include <set>

namespace iskra::detail::kubernetes {
namespace {

using namespace std::chrono_literals;
using Phase = PodState::Phase;

/// A Pod on a node that has gone is never seen to end.
constexpr auto time_to_vanish = 30s;
constexpr auto pause_after_refusal = 2s;

std::string executor_of(const json::value& pod) { return text_at(pod, "/metadata/labels/spark-exec-id"); }

bool is_pending(const PodState& state) {
  return state.phase == Phase::waiting || state.phase == Phase::stuck;
}

/// The Pod's status quotes 2 KiB at most, which a stack trace outgrows.
std::string end_of_log(const Api& api, const std::string& pod, const PodState& state) {
  try {
    const http::Fields query{{"container", state.container}, {"tailLines", "200"}, {"limitBytes", "1000000"}};
    const std::string log = api.impatient().open(Resource::pods, pod + "/log", query, 5s)->finish().body;
    return log.size() < state.last_output.size() ? state.last_output : log;
  } catch (const Error& error) {
    log_debug(error.what());
    return state.last_output;
  }
}

}  // namespace

ExecutorPods::ExecutorPods(const Conf& conf, ExecutorOwner& owner, std::shared_ptr<LauncherEvents> events)
    : conf_(conf),
      owner_(owner),
      events_(std::move(events)),
      keeps_pods_(!conf.get_bool("spark.kubernetes.executor.deleteOnTermination")) {}

void ExecutorPods::launch(const std::string& executor) {
  executors_[executor];
  to_create_.push_back(executor);
}

void ExecutorPods::kill(const std::string& id) {
  const auto found = executors_.find(id);
  if (found == executors_.end() || found->second.killed_at) return;
  Executor& executor = found->second;
  executor.killed_at = std::chrono::steady_clock::now();
  if (std::erase(to_create_, id) == 0) return;
  events_->exited(id, {.message = "its request was withdrawn", .caused_by_application = false});
  executor.is_reported = true;
}

void ExecutorPods::observe(const json::value& pod, bool is_gone) {
  const auto found = executors_.find(executor_of(pod));
  if (found == executors_.end()) return;
  Executor& executor = found->second;
  executor.pod = json::object{{"metadata", json::object{{"uid", value_at(pod, "/metadata/uid")}}}};
  executor.is_gone = is_gone;
  // The first news of an end stands: a Pod that has failed may be deleted before it is reported.
  if (is_pending(executor.state) || executor.state.phase == Phase::running ||
      executor.state.phase == Phase::taken) {
    executor.state = state_of(pod);
  }
}

void ExecutorPods::observe_all(const json::array& pods, Instant asked_at) {
  std::set<std::string> listed;
  for (const json::value& pod : pods) {
    observe(pod, false);
    listed.insert(executor_of(pod));
  }
  for (auto& [id, executor] : executors_) {
    const bool was_created = executor.created_at && *executor.created_at < asked_at;
    if (was_created && !listed.contains(id) && !is_next_to_create(id)) executor.is_gone = true;
  }
}

void ExecutorPods::advance(const Api& api) {
  const Instant now = std::chrono::steady_clock::now();
  if (now < resume_at_) return;
  try {
    owner_.maintain(api);
    for (auto at = executors_.begin(); at != executors_.end();) {
      at = tend(api, at->first, at->second, now) ? executors_.erase(at) : std::next(at);
    }
    // A Pod that was deleted may have put the owner in doubt.
    owner_.maintain(api);
    create_some(api, now);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cancelled) hold_off(error, std::chrono::steady_clock::now());
  }
}

void ExecutorPods::hold_off(const Error& error, Instant now) {
  const auto* answer = dynamic_cast<const ApiError*>(&error);
  const bool is_over_quota = answer && answer->is_over_quota();
  (is_over_quota ? create_at_ : resume_at_) = now + pause_after_refusal;
  for (const std::string& id : to_create_) events_->waiting(id, error.what());
  if (is_over_quota) return;
  // Once executors have run, the settings are right, and rights or credentials that were lost may come back.
  const bool is_final = !is_passing(error) && !has_any_started_;
  if (!is_passing(error)) resume_at_ = now + 5 * pause_after_refusal;
  if (is_final) return events_->failed(error.what());
  if (now >= warn_at_) {
    log_warning("the driver keeps trying, but ", error.what());
    warn_at_ = now + 1min;
  }
}

void ExecutorPods::create_some(const Api& api, Instant now) {
  if (to_create_.empty() || now < create_at_) return;
  if (now - batch_start_ >= conf_.get_duration("spark.kubernetes.allocation.batch.delay")) {
    batch_start_ = now;
    batch_count_ = 0;
  }
  const auto is_created_and_pending = [](const auto& entry) {
    return entry.second.created_at && is_pending(entry.second.state);
  };
  // The first in line may count as created after an attempt that had no answer.
  std::int64_t pending = std::ranges::count_if(executors_, is_created_and_pending) -
                         (executors_.at(to_create_.front()).created_at ? 1 : 0);
  while (!to_create_.empty() && batch_count_ < conf_.get_int("spark.kubernetes.allocation.batch.size") &&
         pending++ < conf_.get_int("spark.kubernetes.allocation.maxPendingPods")) {
    const std::string id = to_create_.front();
    const json::object pod = owner_.pod(api, id, placement_);
    executors_.at(id).created_at = now;
    api.create(Resource::pods, pod);
    executors_.at(id).created_at = std::chrono::steady_clock::now();
    to_create_.pop_front();
    ++batch_count_;
  }
}

bool ExecutorPods::tend(const Api& api, const std::string& id, Executor& executor, Instant now) {
  const PodState& state = executor.state;
  // An attempt that had no answer has made the Pod after all.
  if (is_next_to_create(id) && !executor.pod.is_null()) to_create_.pop_front();
  if (state.has_started && !std::exchange(executor.is_announced, true)) {
    has_any_started_ = true;
    events_->started(id, {.host = state.node});
  }

  if (!executor.is_reported) {
    const bool is_live = !executor.is_gone && (is_pending(state) || state.phase == Phase::running);
    const bool is_dying = executor.is_deleted && !executor.is_gone && state.has_started && !state.exit_code;
    const bool is_overdue = executor.is_deleted && now - executor.killed_at.value_or(now) > time_to_vanish;
    if ((!is_live && !is_dying) || is_overdue) {
      report_end(api, id, executor);
    } else if (is_pending(state) && executor.created_at && !executor.killed_at) {
      tend_pending(api, id, executor, now);
    }
  }

  const bool is_kept = keeps_pods_ && (state.phase == Phase::ended || state.phase == Phase::rejected);

  const bool is_there = executor.created_at && !executor.is_gone && state.phase != Phase::taken;
  if ((executor.is_reported || executor.killed_at) && is_there && !is_kept && !executor.is_deleted) {
    // Not 0, which would drop the object while its process still runs.
    api.remove_all(Resource::pods, owner_.pod_selector(id), 1);
    executor.is_deleted = true;
  }
  return executor.is_reported;
}

void ExecutorPods::tend_pending(const Api& api, const std::string& id, Executor& executor, Instant now) {
  const PodState& state = executor.state;
  const bool is_slow_to_start =
      state.phase == Phase::waiting && !state.node.empty() && now - executor.created_at.value_or(now) > 3s;
  if (is_slow_to_start && now >= read_warning_at_ && now - executor.warning_read_at > 2s) {
    executor.warning = last_warning(api, executor.pod);
    executor.warning_read_at = now;
    read_warning_at_ = now + 1s;
  }
  const std::string reason = is_slow_to_start && !executor.warning.empty() ? executor.warning : state.reason;
  if (!reason.empty() && std::exchange(executor.told, reason) != reason) {
    events_->waiting(id, concat("Pod ", owner_.pod_name(id), ": ", reason));
  }

  if (state.phase != Phase::stuck) return executor.stuck_since.reset();
  if (!executor.stuck_since) executor.stuck_since = now;
  if (now - *executor.stuck_since >= conf_.get_duration("spark.iskra.kubernetes.startTimeout")) {
    report_failed_start(id, executor, concat(reason, " (spark.iskra.kubernetes.startTimeout)"));
  }
}

void ExecutorPods::report_failed_start(const std::string& id, Executor& executor, const std::string& reason) {
  const std::string message = concat("Pod ", owner_.pod_name(id), " cannot start: ", reason);
  // What stops the first Pod for so long would stop its replacements too.
  if (!has_any_started_ && executor.state.phase == Phase::stuck) events_->failed(message);
  events_->exited(id, {.message = message, .caused_by_application = false});
  executor.is_reported = true;
}

void ExecutorPods::report_end(const Api& api, const std::string& id, Executor& executor) {
  const PodState& state = executor.state;
  const std::string pod = owner_.pod_name(id);
  // A slow kubelet tells of a crash only after the driver has given up and deleted the Pod.
  const bool had_died = executor.is_deleted && state.exit_code.value_or(128 + SIGTERM) != 128 + SIGTERM;
  if (state.is_out_of_memory) {
    events_->exited(id, executor_out_of_memory(conf_, concat("Pod ", pod, " was OOMKilled")));
  } else if (state.phase == Phase::ended || had_died) {
    const int exit_code = state.exit_code.value_or(1);
    events_->exited(id,
                    executor_loss(exit_code, exit_code == 0 ? std::string() : end_of_log(api, pod, state)));
  } else if (state.phase == Phase::rejected && !state.has_started) {
    report_failed_start(id, executor, state.reason);
  } else if (state.phase == Phase::rejected) {
    events_->exited(id, {.message = concat("Pod ", pod, ": ", state.reason), .caused_by_application = false});
  } else if (executor.is_deleted) {
    events_->exited(id, {.message = concat("the driver deleted Pod ", pod), .caused_by_application = false});
  } else {
    owner_.doubt();
    // Something that deletes every Pod must not make the driver spin.
    if (!state.has_started) create_at_ = std::chrono::steady_clock::now() + pause_after_refusal;
    events_->preempted(
        id, concat("Pod ", pod, ": ", state.phase == Phase::taken ? state.reason : "it was deleted"));
  }
  executor.is_reported = true;
}

void ExecutorPods::delete_all(const Api& api, const Application& application,
                              const std::string& even_if_kept) {
  if (executors_.empty()) return;
  http::Fields selectors = application.selector(Role::executor);
  if (keeps_pods_) selectors.emplace_back("fieldSelector", even_if_kept);
  api.remove_all(Resource::pods, selectors, 5);
}

bool ExecutorPods::have_all_ended() const {
  return std::ranges::all_of(executors_, [](const auto& entry) {
    const Executor& executor = entry.second;
    const bool is_refused = executor.pod.is_null();
    return is_refused || executor.is_gone || executor.state.exit_code ||
           executor.state.phase == Phase::rejected;
  });
}

}  // namespace iskra::detail::kubernetes
