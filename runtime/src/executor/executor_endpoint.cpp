#include "executor/executor_endpoint.hpp"

#include <iskra/base/log.hpp>
#include <iskra/storage/block_cluster.hpp>
#include <iskra/storage/block_manager.hpp>

#include <map>

namespace iskra::detail {
namespace {

class ExecutorEndpoint final : public RpcEndpoint {
 public:
  using Messages = ExecutorProtocol::Messages;

  ExecutorEndpoint(TaskRunner& executor, RegisterExecutor registration, Promise<std::string> finished)
      : executor_(executor),
        services_(executor.services()),
        registration_(std::move(registration)),
        finished_(std::move(finished)),
        heartbeat_interval_(services_.conf.get_duration("spark.executor.heartbeatInterval")),
        max_missed_heartbeats_(services_.conf.get_int("spark.executor.heartbeat.maxFailures")) {}

  void on_start() override {
    registration_.endpoint = self<ExecutorProtocol>();
    when_ready(services_.driver.ask(std::move(registration_)), [this](Future<RegisteredExecutor> reply) {
      if (const std::exception_ptr error = reply.error()) {
        return finish("it could not register with the driver: " + error_text(error));
      }
      on_registered(reply.get());
    });
  }

  void on_stop() override { finish("it was shut down"); }

  void on_error(std::exception_ptr error) override {
    log_error("executor ", services_.id, ": ", error_text(error));
    finish("it met an internal error: " + error_text(error));
  }

  void on_disconnected(const RpcPeer& peer) override {
    if (peer.id == services_.driver.peer_id()) finish("it lost its connection to the driver");
  }

  void receive(LaunchTask message) {
    std::shared_ptr<TaskSetPlan>& set = task_sets_[message.task.task_set];
    if (message.task_set) set = std::make_shared<TaskSetPlan>(std::move(*message.task_set));
    if (!set) throw Error(ErrorKind::corrupt, concat("task ", message.task.id, " came without its task set"));
    executor_.launch(set, message.task);
  }

  void receive(KillTask message) { executor_.kill(message.task, std::move(message.reason)); }
  void receive(ReleaseTaskSet message) { task_sets_.erase(message.task_set); }
  void receive(RemoveBlocks message) { executor_.remove(message); }

  void receive(StopExecutor message) {
    finish(message.reason.empty() ? "" : "the driver told it to stop: " + message.reason);
  }

 private:
  void on_registered(const RegisteredExecutor& reply) {
    if (!finished_.is_pending()) return;
    services_.blocks.join({.env = &env(),
                           .executor = services_.id,
                           .driver = services_.driver,
                           .tracker = services_.tracker,
                           .driver_contact = reply.welcome});
    services_.driver.send(LaunchedExecutor{services_.id});
    heartbeats_ = every(heartbeat_interval_, [this] { send_heartbeat(); });
  }

  void send_heartbeat() {
    const RpcTimeout timeout{heartbeat_interval_, "spark.executor.heartbeatInterval"};
    when_ready(services_.driver.ask(Heartbeat{services_.id, executor_.progress()}, timeout),
               [this](Future<HeartbeatResponse> reply) { on_heartbeat_reply(std::move(reply)); });
  }

  void on_heartbeat_reply(Future<HeartbeatResponse> reply) {
    // Inside the driver, a late reply only means that the whole process is slow or was suspended.
    if (services_.id == local_executor_id) return;
    if (const std::exception_ptr error = reply.error()) {
      if (++missed_heartbeats_ < max_missed_heartbeats_) return;
      return finish(
          concat(missed_heartbeats_,
                 " heartbeats in a row failed (spark.executor.heartbeat.maxFailures): ", error_text(error)));
    }
    missed_heartbeats_ = 0;
    if (reply.get().reregister_block_manager) finish("the driver had given it up");
  }

  // Whoever waits for `finished_` shuts the environment down, which a handler cannot wait for.
  void finish(std::string reason) {
    heartbeats_.cancel();
    executor_.cancel_tasks();
    finished_.set_value(std::move(reason));
  }

  TaskRunner& executor_;
  const ExecutorServices& services_;
  RegisterExecutor registration_;
  Promise<std::string> finished_;
  const Duration heartbeat_interval_;
  const std::int64_t max_missed_heartbeats_;
  std::int64_t missed_heartbeats_ = 0;
  Timer heartbeats_;
  std::map<TaskSetId, std::shared_ptr<TaskSetPlan>> task_sets_;
};

}  // namespace

SharedFuture<std::string> start_executor_endpoint(TaskRunner& executor, const Platform& platform,
                                                  Bytes contact) {
  Promise<std::string> finished;
  SharedFuture<std::string> future = finished.future().share();
  RegisterExecutor registration{
      .executor = executor.services().id,
      .host = platform.host,
      .rack = platform.rack,
      .cores = executor.cores(),
      .contact = std::move(contact),
      .logs = platform.logs,
      .memory_bytes = executor.services().id == local_executor_id
                          ? 0
                          : executor.services().conf.get_bytes("spark.executor.memory")};
  executor.services().env.setup_endpoint<ExecutorEndpoint>(
      {.name = "ExecutorEndpoint", .lane = Lane::control}, executor, std::move(registration),
      std::move(finished));
  return future;
}

}  // namespace iskra::detail
