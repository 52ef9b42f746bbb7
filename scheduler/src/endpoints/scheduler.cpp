#include <iskra/scheduler/scheduler.hpp>

#include "dag/plan.hpp"
#include "endpoints/dag_scheduler.hpp"
#include "endpoints/driver_endpoint.hpp"

#include <iskra/base/log.hpp>

#include <chrono>
#include <utility>

namespace iskra {

struct Scheduler::Parts {
  // For the sends that destructors make.
  template <class Ref, class Message>
  static void send_quietly(const Ref& receiver, Message message) noexcept {
    try {
      receiver.send(std::move(message));
    } catch (const Error& error) {
      log_debug("blocks are not removed: ", error.what());
    }
  }

  RpcEnv& env;
  std::shared_ptr<scheduling::SchedulerSetup> setup;
  RpcEndpointRef<scheduling::DagSchedulerProtocol> dag_scheduler;
  RpcEndpointRef<scheduling::DriverEndpointProtocol> driver_endpoint;
};

Scheduler::Scheduler(Node& node, RpcEnv& env, SchedulerSettings settings, SchedulerServices services) {
  validate(settings);
  auto setup = std::make_shared<scheduling::SchedulerSetup>(node, std::move(settings), std::move(services));
  // The DAGScheduler first: it sends nothing until it is sent something, while executors may be dialling.
  const auto dag_scheduler =
      env.setup_endpoint<scheduling::DAGScheduler>({dag_scheduler_name, Lane::control}, setup);
  const auto driver_endpoint =
      env.setup_endpoint<scheduling::DriverEndpoint>({driver_endpoint_name, Lane::control}, setup, node);
  parts_ = std::make_unique<Parts>(Parts{env, std::move(setup), dag_scheduler, driver_endpoint});
}

Scheduler::~Scheduler() {
  // Afterwards no handler calls the services, which may go next.
  parts_->env.stop(parts_->dag_scheduler).wait_quietly(std::nullopt, "the DAGScheduler to end");
  parts_->env.stop(parts_->driver_endpoint).wait_quietly(std::nullopt, "the DriverEndpoint to end");
  parts_->setup->bus.shut_down();
}

void Scheduler::submit(JobSubmitted job) {
  invariant(job.waiter != nullptr, "a job has a waiter");
  scheduling::check_lineage(job.lineage, job.partitions);
  parts_->dag_scheduler.send(std::move(job));
}

void Scheduler::cancel_job(JobId job, std::string reason) {
  parts_->dag_scheduler.send(JobCancelled{job, std::move(reason)});
}

void Scheduler::cancel_stage(StageId stage, std::string reason) {
  parts_->dag_scheduler.send(StageCancelled{stage, std::move(reason)});
}

void Scheduler::cancel_job_group(std::string group, std::string reason, bool future_jobs) {
  parts_->dag_scheduler.send(JobGroupCancelled{std::move(group), std::move(reason), future_jobs});
}

void Scheduler::cancel_all_jobs(std::string reason) {
  parts_->dag_scheduler.send(AllJobsCancelled{std::move(reason)});
}

void Scheduler::remove_shuffle(ShuffleId shuffle) noexcept {
  Parts::send_quietly(parts_->dag_scheduler, RemoveShuffle{shuffle});
}

void Scheduler::remove_cached(RddId rdd) noexcept {
  Parts::send_quietly(parts_->dag_scheduler, RemoveRdd{rdd});
}

void Scheduler::remove_shared(std::int64_t id) noexcept {
  Parts::send_quietly(parts_->driver_endpoint, ForwardRemoval{{}, {BlockGroup::shared, id}});
}

void Scheduler::executor_exited(std::string executor, ExecutorLossReason reason) {
  parts_->driver_endpoint.send(RemoveExecutor{std::move(executor), std::move(reason)});
}

void Scheduler::launcher_failed(std::string reason) {
  parts_->driver_endpoint.send(LauncherFailed{std::move(reason)});
}

Future<int> Scheduler::total_cores() {
  const Duration wait = parts_->setup->settings.max_registration_wait + std::chrono::minutes(2);
  return parts_->driver_endpoint.ask(GetTotalCores{}, wait);
}

detail::EventBus& Scheduler::events() noexcept { return parts_->setup->bus; }

void Scheduler::add_listener(std::shared_ptr<Listener> listener) {
  parts_->setup->bus.add(std::move(listener));
}

Future<void> Scheduler::flush_listeners() {
  Promise<void> flushed;
  Future<void> result = flushed.future();
  // A failure means that the endpoints or the listeners are gone, and then nothing is left to wait for.
  parts_->dag_scheduler.ask(scheduling::Synchronize{})
      .on_ready([setup = parts_->setup, flushed = std::move(flushed)](Future<void> /*handled*/) mutable {
        setup->bus.flush().on_ready(
            [flushed = std::move(flushed)](Future<void> /*heard*/) mutable { flushed.set_value(); });
      });
  return result;
}

Future<std::vector<std::string>> Scheduler::left_over_state(bool include_blocks) {
  return parts_->dag_scheduler.ask(GetLeftOverState{include_blocks});
}

Future<void> Scheduler::stop(std::string reason) {
  parts_->dag_scheduler.send(SchedulerStopped{std::move(reason)});
  return flush_listeners();
}

}  // namespace iskra
