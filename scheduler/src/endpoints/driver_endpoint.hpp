#pragma once

#include "endpoints/protocols.hpp"
#include "tasks/task_scheduler.hpp"

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace iskra::scheduling {

/// Delivers messages to the TaskScheduler and performs its effects.
class DriverEndpoint final : public RpcEndpoint {
 public:
  using Messages = DriverEndpointProtocol::Messages;

  DriverEndpoint(std::shared_ptr<SchedulerSetup> setup, Node& node);

  template <OneWay Event>
  void receive(Event event) {
    begin();
    tasks_.on(std::move(event));
    perform();
  }

  void receive(ReviveOffers event);
  /// It passes through here to stay in order with the executor's status updates and with its loss.
  void receive(const UpdateBlockInfo& update) {
    tasks_.on(update);
    dag_scheduler_.send(update);
  }

  RegisteredExecutor receive_and_reply(RegisterExecutor registration);
  HeartbeatResponse receive_and_reply(const Heartbeat& heartbeat);
  Future<int> receive_and_reply(GetTotalCores request);
  std::vector<std::string> receive_and_reply(GetLeftOverState request);
  void receive_and_reply(Synchronize /*request*/) {}

  void on_start() override;
  void on_error(std::exception_ptr error) override;
  void on_disconnected(const RpcPeer& peer) override { receive(PeerDisconnected{peer.id}); }

 private:
  void begin();
  void perform();
  void fetch_result(const TaskEffects::ResultFetch& fetch);
  void set_timer();

  std::shared_ptr<SchedulerSetup> setup_;
  TaskScheduler tasks_;
  RpcEndpointRef<DagSchedulerProtocol> dag_scheduler_;
  bool revive_is_on_its_way_ = false;
  bool has_failed_ = false;
  std::vector<Promise<int>> waiting_for_cores_;
  Timer timer_;
  std::optional<Instant> timer_deadline_;
};

}  // namespace iskra::scheduling
