#pragma once

#include "listener/listener_bus.hpp"

#include <iskra/scheduler/executor_watch.hpp>
#include <iskra/scheduler/settings.hpp>

#include <utility>

namespace iskra::scheduling {

/// What the two endpoints are started with. They only read the settings and services.
struct SchedulerSetup {
  SchedulerSetup(Node& node, SchedulerSettings given_settings, SchedulerServices given_services)
      : settings(std::move(given_settings)),
        services(std::move(given_services)),
        bus(node, settings.listener_queue_capacity) {}

  const SchedulerSettings settings;
  const SchedulerServices services;
  ListenerBus bus;
};

/// Answered once both endpoints have handled what was sent before it.
struct Synchronize {
  using Reply = void;
};

template <class Message>
concept OneWay = !requires {
  typename Message::Reply;
};

struct DagSchedulerProtocol {
  using Messages =
      iskra::Messages<CompletionEvent, JobSubmitted, TaskSetFinished, TaskSetFailed, UpdateBlockInfo,
                      GetMapOutputStatuses, GetLocations, AskPermissionToCommitOutput, ExecutorAdded,
                      ExecutorLost, ResubmitFailedStages, JobCancelled, StageCancelled, JobGroupCancelled,
                      AllJobsCancelled, RemoveShuffle, RemoveRdd, SchedulerStopped, GetLeftOverState,
                      Synchronize>;
};

struct DriverEndpointProtocol {
  using Messages =
      iskra::Messages<StatusUpdate, SubmitTasks, ReviveOffers, CancelTasks, PartitionCompleted,
                      UpdateBlockInfo, Heartbeat, RegisterExecutor, LaunchedExecutor, RemoveExecutor,
                      LauncherFailed, ForwardRemoval, SchedulerStopped, WatchExecutors, ReserveCores,
                      GetTotalCores, GetLeftOverState, Synchronize, HostsActors, ActorsWait>;
};

}  // namespace iskra::scheduling
