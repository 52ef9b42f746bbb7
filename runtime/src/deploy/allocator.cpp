#include "deploy/allocator.hpp"

#include <iskra/base/log.hpp>
#include <iskra/scheduler/scheduler.hpp>

#include <algorithm>
#include <utility>

#include "config/cluster_settings.hpp"
#include "config/master.hpp"
#include "config/values.hpp"
#include "deploy/placement.hpp"

namespace iskra::detail {
namespace {

constexpr const char* registration_timeout = "spark.iskra.executor.registrationTimeout";
constexpr const char* allocation_timeout = "spark.iskra.executor.allocationTimeout";
constexpr Duration first_notice = std::chrono::seconds(5);
constexpr Duration longest_silence = std::chrono::minutes(5);
constexpr Duration release_grace = std::chrono::seconds(10);

}  // namespace

Allocator::Allocator(std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler, const Conf& conf)
    : launcher_(std::move(launcher)),
      scheduler_(scheduler),
      conf_(conf),
      launches_(cluster_kind(conf) != ClusterKind::manual),
      patience_(conf.contains(allocation_timeout) ? conf.get_duration(allocation_timeout) : Duration{}),
      demand_{.executors = initial_executors(conf)} {}

void Allocator::on_start() { adjust(); }

void Allocator::on_error(std::exception_ptr error) {
  give_up("executors cannot be started: " + error_text(error));
}

void Allocator::set_state(const std::string& executor, Request& request, Request::State state) {
  using enum Request::State;
  const auto is_granted = [](Request::State each) { return int{each == starting || each == running}; };
  if (request.state == pending) std::erase(pending_, executor);
  granted_ += is_granted(state) - is_granted(request.state);
  request.state = state;
  request.deadline.cancel();
}

void Allocator::adjust() {
  const int wanted = has_given_up_ || !launches_ ? 0 : std::max(demand_.executors - granted_, 0);
  while (std::ssize(pending_) > wanted) {
    const std::string executor = pending_.back();
    set_state(executor, requests_.at(executor), Request::State::unwanted);
    launcher_->kill(executor);
  }
  std::vector<std::string> fresh;
  while (std::ssize(pending_) < wanted) {
    fresh.push_back(pending_.emplace_back(std::to_string(next_id_++)));
    requests_[fresh.back()];
  }
  update_placement();
  for (const std::string& executor : fresh) launcher_->launch(executor);
  watch_waiting();
}

void Allocator::update_placement() {
  std::map<std::string, int> running;
  if (!pending_.empty() && !demand_.tasks_by_host.empty()) {
    for (const auto& [executor, request] : requests_) {
      if (request.state != Request::State::unwanted) ++running[request.site.host];
    }
  }
  const auto slots =
      static_cast<int>(conf_.get_int("spark.executor.cores") / conf_.get_int("spark.task.cpus"));
  ExecutorPlacement placement = place_requests(demand_, pending_, running, slots);
  if (placement == placement_) return;
  placement_ = std::move(placement);
  launcher_->place(placement_);
}

void Allocator::set_demand(ExecutorDemand demand) {
  demand_ = std::move(demand);
  adjust();
}

void Allocator::started(const std::string& executor, const ExecutorSite& site) {
  const auto found = requests_.find(executor);
  if (found == requests_.end()) return;
  Request& request = found->second;
  request.site = site;
  if (request.state != Request::State::pending) return;
  set_state(executor, request, Request::State::starting);
  request.deadline = after(conf_.get_duration(registration_timeout), [this, executor] {
    requests_.at(executor).is_overdue = true;
    launcher_->kill(executor);
  });
  watch_waiting();
}

void Allocator::registered(const std::string& executor) {
  const auto found = requests_.find(executor);
  if (found == requests_.end()) {
    // One of ours may have ended while this news was on its way.
    const std::int64_t number = parse_int(executor).value_or(-1);
    if (number < 0 || number >= next_id_) joined_.insert(executor);
  } else if (found->second.state != Request::State::unwanted) {
    set_state(executor, found->second, Request::State::running);
    failed_starts_ = 0;
  }
  watch_waiting();
}

void Allocator::replace(const std::string& executor) {
  if (const auto found = requests_.find(executor); found != requests_.end()) {
    if (!spans_machines(conf_)) return launcher_->kill(executor);
    // It has most likely died, and a cluster that is told to kill it would give that as the cause.
    found->second.deadline = after(conf_.get_duration("spark.iskra.executor.lossReasonTimeout"),
                                   [this, executor] { launcher_->kill(executor); });
    return;
  }
  if (joined_.erase(executor) == 0) return;
  // Nobody will say more.
  scheduler_.executor_exited(executor, {.message = "its connection ended"});
  watch_waiting();
}

void Allocator::release(const std::string& executor) {
  joined_.erase(executor);
  if (const auto found = requests_.find(executor); found != requests_.end()) {
    set_state(executor, found->second, Request::State::unwanted);
    // It has been told to stop, and gets the time to remove its scratch files.
    found->second.deadline = after(release_grace, [this, executor] { launcher_->kill(executor); });
  }
  adjust();
}

void Allocator::exited(const std::string& executor, ExecutorLossReason reason, bool is_failure) {
  const auto found = requests_.find(executor);
  if (found == requests_.end()) return;
  const Request::State state = found->second.state;
  if (found->second.is_overdue) {
    reason = {.message = concat("it did not register within ", conf_.get_duration(registration_timeout), " (",
                                registration_timeout, ")"),
              .caused_by_application = false};
  }
  if (state == Request::State::unwanted) {
    reason = {.message = "it was no longer needed", .caused_by_application = false};
  }
  const ExecutorSite site = std::move(found->second.site);
  if (const auto log = site.logs.find("stderr");
      log != site.logs.end() && state != Request::State::unwanted) {
    reason.message +=
        concat(reason.message.find('\n') == std::string::npos ? " " : "\n  ", "(its log: ", log->second, ")");
  }
  set_state(executor, found->second, Request::State::unwanted);
  requests_.erase(found);
  const bool is_news = spans_machines(conf_) && state != Request::State::unwanted;
  log_at(is_news ? LogLevel::warning : LogLevel::info, "executor ", executor, " has ended: ", reason.message);
  scheduler_.executor_exited(executor, reason);
  // A task's own attempts bound the crashes that it can cause, and its job's failure should not end the rest.
  if (is_failure && state != Request::State::unwanted && !reason.culprit) {
    count_failure(executor, reason, state == Request::State::running);
  }
  adjust();
}

void Allocator::count_failure(const std::string& executor, const ExecutorLossReason& reason,
                              bool had_registered) {
  const Duration window = conf_.get_duration("spark.executor.failuresValidityInterval");
  recent_deaths_.push_back(now());
  while (now() - recent_deaths_.front() > window) recent_deaths_.pop_front();
  // Starts that fail slowly would never fill the window.
  if (!had_registered) ++failed_starts_;

  const std::int64_t budget = conf_.get_int("spark.executor.maxNumFailures");
  if (failed_starts_ < budget && std::ssize(recent_deaths_) < budget) return;
  give_up(concat(failed_starts_ >= budget ? concat(failed_starts_, " executors in a row failed to start")
                                          : concat(recent_deaths_.size(), " executors died within ", window),
                 " (spark.executor.maxNumFailures), so no more are started. The last was executor ", executor,
                 ": ", reason.message));
}

void Allocator::give_up(const std::string& cause) {
  if (std::exchange(has_given_up_, true)) return;
  if (spans_machines(conf_)) log_warning("no further executor will come: ", cause);
  scheduler_.launcher_failed(cause);
  adjust();
}

void Allocator::waiting(const std::string& executor, std::string reason) {
  if (const auto found = requests_.find(executor); found != requests_.end()) {
    found->second.why_pending = std::move(reason);
  }
}

bool Allocator::has_executors() const { return granted_ > 0 || !joined_.empty(); }

void Allocator::watch_waiting() {
  const bool is_waiting = !has_given_up_ && (launches_ ? !pending_.empty() : joined_.empty());
  if (has_executors() || !is_waiting) {
    without_executors_since_.reset();
  } else if (!without_executors_since_) {
    without_executors_since_ = now();
  }
  // On one machine a launch is granted at once.
  if (!is_waiting || !spans_machines(conf_)) {
    waiting_since_.reset();
    waiting_check_.cancel();
  } else if (!waiting_since_) {
    waiting_since_ = now();
    next_notice_ = first_notice;
    waiting_check_ = every(std::chrono::milliseconds(250), [this] { check_waiting(); });
  }
}

void Allocator::check_waiting() {
  const Duration waited = now() - waiting_since_.value_or(now());
  const bool is_over =
      patience_ > Duration{} && without_executors_since_ && now() - *without_executors_since_ >= patience_;
  if (!is_over && waited < next_notice_) return;

  std::string why = launches_ ? "the cluster has not said why"
                              : concat("none has joined with the file ", conf_.get("spark.iskra.joinFile"));
  const auto explained = std::ranges::find_if(
      pending_, [this](const std::string& executor) { return !requests_.at(executor).why_pending.empty(); });
  if (explained != pending_.end()) why = requests_.at(*explained).why_pending;
  if (is_over)
    return give_up(concat("no executor came within ", patience_, " (", allocation_timeout, "): ", why));
  next_notice_ += std::min(3 * next_notice_, longest_silence);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(waited);
  if (!launches_) return log_warning("the driver has waited ", seconds, " for an executor: ", why);
  log_warning(pending_.size(), " of ", demand_.executors, " executors have not been granted after ", seconds,
              ": ", why);
}

}  // namespace iskra::detail
