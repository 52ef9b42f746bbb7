#include "endpoints/dag_scheduler.hpp"

#include <iskra/base/log.hpp>

#include <chrono>

namespace iskra::scheduling {
namespace {

constexpr Duration resubmission_delay = std::chrono::milliseconds(200);

}  // namespace

DAGScheduler::DAGScheduler(std::shared_ptr<SchedulerSetup> setup)
    : setup_(std::move(setup)), jobs_(setup_->settings, setup_->services.merge_accumulator) {}

void DAGScheduler::on_start() {
  driver_endpoint_ = env().endpoint_ref<DriverEndpointProtocol>(driver_endpoint_name, Lane::control);
}

void DAGScheduler::begin() {
  EventBuffer& events = jobs_.effects().events;
  events.now = now();
  events.listening = setup_->bus.has_listeners();
}

void DAGScheduler::perform() {
  JobEffects& effects = jobs_.effects();
  setup_->bus.post(effects.events.events);
  for (auto& message : std::exchange(effects.to_driver_endpoint, {})) {
    std::visit([this](auto& each) { driver_endpoint_.send(std::move(each)); }, message);
  }
  if (std::exchange(effects.resubmit_later, false)) {
    resubmission_ = after(resubmission_delay, [this] { self(this).send(ResubmitFailedStages{}); });
  }
  end_jobs();
}

void DAGScheduler::end_jobs() {
  for (JobEffects::Ending& ending : std::exchange(jobs_.effects().endings, {})) {
    try {
      ending.error ? ending.waiter->job_failed(std::move(ending.error)) : ending.waiter->job_succeeded();
    } catch (...) {
      log_error("a job's waiter threw: ", error_text(std::current_exception()));
    }
  }
}

Future<std::vector<std::string>> DAGScheduler::receive_and_reply(GetLeftOverState request) {
  return driver_endpoint_.ask(request).then(
      [lines = jobs_.answer(request)](std::vector<std::string> more) mutable {
        lines.insert(lines.end(), more.begin(), more.end());
        return std::move(lines);
      });
}

Future<void> DAGScheduler::receive_and_reply(Synchronize request) { return driver_endpoint_.ask(request); }

void DAGScheduler::on_stop() {
  begin();
  jobs_.handle(SchedulerStopped{"the scheduler has ended"});
  setup_->bus.post(jobs_.effects().events.events);
  end_jobs();
}

// After an error of its own the scheduler's state cannot be trusted, and nobody may be left waiting.
void DAGScheduler::on_error(std::exception_ptr error) {
  const SchedulerStopped stopped{"the scheduler met an internal error: " + error_text(error)};
  log_error(stopped.reason);
  jobs_.effects().to_driver_endpoint.clear();
  receive(stopped);
}

}  // namespace iskra::scheduling
