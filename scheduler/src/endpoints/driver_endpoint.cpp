#include "endpoints/driver_endpoint.hpp"

#include <iskra/base/log.hpp>

namespace iskra::scheduling {

DriverEndpoint::DriverEndpoint(std::shared_ptr<SchedulerSetup> setup, Node& node)
    : setup_(std::move(setup)), tasks_(setup_->settings, setup_->services, node.now(), node.random_seed()) {}

void DriverEndpoint::on_start() {
  dag_scheduler_ = env().endpoint_ref<DagSchedulerProtocol>(dag_scheduler_name, Lane::control);
  set_timer();
}

void DriverEndpoint::receive(ReviveOffers event) {
  revive_is_on_its_way_ = false;
  receive<ReviveOffers>(event);
}

RegisteredExecutor DriverEndpoint::receive_and_reply(RegisterExecutor registration) {
  begin();
  if (setup_->services.logs_of) {
    if (Properties logs = setup_->services.logs_of(registration.executor); !logs.empty()) {
      registration.logs = std::move(logs);
    }
  }
  tasks_.on(std::move(registration));
  perform();
  return {setup_->services.welcome};
}

HeartbeatResponse DriverEndpoint::receive_and_reply(const Heartbeat& heartbeat) {
  begin();
  return tasks_.on(heartbeat);
}

Future<int> DriverEndpoint::receive_and_reply(GetTotalCores /*request*/) {
  Future<int> cores = waiting_for_cores_.emplace_back().future();
  perform();
  return cores;
}

std::vector<std::string> DriverEndpoint::receive_and_reply(GetLeftOverState /*request*/) {
  std::vector<std::string> lines;
  tasks_.list_state(lines);
  return lines;
}

void DriverEndpoint::begin() {
  EventBuffer& events = tasks_.effects().events;
  events.now = now();
  events.listening = setup_->bus.has_listeners();
}

void DriverEndpoint::perform() {
  TaskEffects& effects = tasks_.effects();
  setup_->bus.post(effects.events.events);
  // These two are cleared in place, since each task passes through them.
  std::vector<PeerId> clogged;
  for (TaskEffects::ToExecutor& order : effects.to_executors) {
    try {
      std::visit([&order](auto& each) { order.endpoint.send(std::move(each)); }, order.message);
    } catch (const Error& error) {
      // An executor that has missed a message is of no more use, but the others are.
      if (!setup_->services.replace_executor) throw;
      log_warning("an executor is given up: ", error.what());
      clogged.push_back(order.endpoint.peer_id());
    }
  }
  effects.to_executors.clear();
  for (auto& message : effects.to_dag_scheduler) {
    std::visit([this](auto& each) { dag_scheduler_.send(std::move(each)); }, message);
  }
  effects.to_dag_scheduler.clear();
  for (auto& notice : std::exchange(effects.to_watchers, {})) {
    std::visit([&notice](auto& each) { notice.first.send(std::move(each)); }, notice.second);
  }
  for (const auto& fetch : std::exchange(effects.result_fetches, {})) fetch_result(fetch);
  // The demand first, or what is released would be asked for again.
  if (std::exchange(effects.demand_changed, false)) setup_->services.demand_changed(tasks_.demand());
  for (const auto& executor : std::exchange(effects.executors_to_release, {})) {
    setup_->services.executor_released(executor);
  }
  for (const auto& executor : std::exchange(effects.executors_to_replace, {})) {
    setup_->services.replace_executor(executor);
  }
  if (const auto ready = std::exchange(effects.ready_executor, {});
      ready && setup_->services.executor_registered) {
    setup_->services.executor_registered(*ready);
  }
  if (std::exchange(effects.revive_offers, false) && !std::exchange(revive_is_on_its_way_, true)) {
    self(this).send(ReviveOffers{});
  }
  if (const std::optional<int> cores = tasks_.total_cores(); cores && !waiting_for_cores_.empty()) {
    for (Promise<int>& promise : std::exchange(waiting_for_cores_, {})) promise.set_value(*cores);
  }
  set_timer();
  for (const PeerId peer : clogged) receive(PeerDisconnected{peer});
}

void DriverEndpoint::fetch_result(const TaskEffects::ResultFetch& fetch) {
  when_ready(setup_->services.fetch_result(fetch.holder, fetch.task),
             [this, executor = fetch.holder.executor, task = fetch.task](Future<Bytes> result) {
               if (const std::exception_ptr error = result.error()) {
                 return receive(ResultFetched{executor, task, TaskResultLost{error_text(error)}});
               }
               receive(ResultFetched{executor, task, result.get()});
             });
}

// A timer that is early is left to fire for nothing, so that short jobs set none.
void DriverEndpoint::set_timer() {
  const std::optional<Instant> deadline = tasks_.next_deadline();
  if (!deadline || (timer_deadline_ && *timer_deadline_ <= *deadline)) return;
  timer_deadline_ = deadline;
  timer_ = after(*deadline - now(), [this] {
    timer_deadline_.reset();
    receive(DeadlineReached{});
  });
}

void DriverEndpoint::on_error(std::exception_ptr error) {
  const SchedulerStopped stopped{"the scheduler met an internal error: " + error_text(error)};
  log_error(stopped.reason);
  tasks_.effects() = {};
  if (!std::exchange(has_failed_, true)) dag_scheduler_.send(stopped);
}

}  // namespace iskra::scheduling
