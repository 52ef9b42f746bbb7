#include "deploy/allocator.hpp"

#include <iskra/base/log.hpp>
#include <iskra/scheduler/scheduler.hpp>

#include <utility>

#include "config/module_settings.hpp"

namespace iskra::detail {
namespace {

constexpr const char* registration_timeout = "spark.iskra.executor.registrationTimeout";

}  // namespace

Allocator::Allocator(std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler, const Conf& conf,
                     RpcAddress driver)
    : launcher_(std::move(launcher)), scheduler_(scheduler), conf_(conf), driver_(std::move(driver)) {}

void Allocator::on_start() {
  for (int wanted = executor_processes(conf_); wanted > 0; --wanted) launch();
}

void Allocator::on_error(std::exception_ptr error) {
  has_given_up_ = true;
  scheduler_.launcher_failed("executors cannot be started: " + error_text(error));
}

void Allocator::receive(const ExecutorRegistered& message) {
  if (const auto found = running_.find(message.executor); found != running_.end()) {
    found->second.registration_deadline.cancel();
  }
}

void Allocator::receive(const ReplaceExecutor& message) {
  if (running_.contains(message.executor)) launcher_->kill(message.executor);
}

void Allocator::launch() {
  const std::string id = std::to_string(next_id_++);
  running_[id].registration_deadline = after(conf_.get_duration(registration_timeout), [this, id] {
    running_.at(id).is_overdue = true;
    launcher_->kill(id);
  });
  launcher_->launch({id, driver_, conf_}, [allocator = self(this), id](ExecutorLossReason reason) {
    allocator.post(
        [id, reason = std::move(reason)](Allocator& self) mutable { self.on_exit(id, std::move(reason)); });
  });
}

void Allocator::on_exit(const std::string& executor, ExecutorLossReason reason) {
  const auto ended = running_.extract(executor);
  if (!ended) return;
  if (ended.mapped().is_overdue) {
    reason = {.message = concat("it did not register within ", conf_.get_duration(registration_timeout), " (",
                                registration_timeout, ")"),
              .caused_by_application = false};
  }
  log_info("executor ", executor, " has ended: ", reason.message);
  scheduler_.executor_exited(executor, reason);
  if (has_given_up_) return;

  // A task's own attempts bound the crashes that it can cause, and its job's failure should not end the rest.
  if (!reason.culprit) recent_deaths_.push_back(now());
  const Duration window = conf_.get_duration("spark.executor.failuresValidityInterval");
  while (!recent_deaths_.empty() && now() - recent_deaths_.front() > window) recent_deaths_.pop_front();
  if (std::cmp_less(recent_deaths_.size(), conf_.get_int("spark.executor.maxNumFailures"))) return launch();

  has_given_up_ = true;
  scheduler_.launcher_failed(
      concat(recent_deaths_.size(), " executors died within ", window,
             " (spark.executor.maxNumFailures), so no more are started. The last was executor ", executor,
             ": ", reason.message));
}

}  // namespace iskra::detail
