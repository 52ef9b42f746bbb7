#pragma once

#include "dag/job_scheduler.hpp"
#include "endpoints/protocols.hpp"
#include "listener/listener_bus.hpp"

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace iskra::scheduling {

/// Delivers messages to the JobScheduler and performs its effects.
class DAGScheduler final : public RpcEndpoint {
 public:
  using Messages = DagSchedulerProtocol::Messages;

  explicit DAGScheduler(std::shared_ptr<SchedulerSetup> setup);

  template <OneWay Event>
  void receive(Event event) {
    begin();
    jobs_.handle(std::move(event));
    perform();
  }

  Bytes receive_and_reply(const GetMapOutputStatuses& request) { return jobs_.answer(request); }
  std::vector<BlockManagerId> receive_and_reply(const GetLocations& request) { return jobs_.answer(request); }
  bool receive_and_reply(const AskPermissionToCommitOutput& request) { return jobs_.answer(request); }
  Future<std::vector<std::string>> receive_and_reply(GetLeftOverState request);
  Future<void> receive_and_reply(Synchronize request);

  void on_start() override;
  void on_stop() override;
  void on_error(std::exception_ptr error) override;

 private:
  void begin();
  void perform();
  void end_jobs();

  std::shared_ptr<SchedulerSetup> setup_;
  JobScheduler jobs_;
  RpcEndpointRef<DriverEndpointProtocol> driver_endpoint_;
  Timer resubmission_;
};

}  // namespace iskra::scheduling
