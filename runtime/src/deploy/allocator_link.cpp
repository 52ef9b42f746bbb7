#include <utility>

#include "deploy/allocator.hpp"

namespace iskra::detail {

void AllocatorLink::open(Loop& loop, std::shared_ptr<ExecutorLauncher> launcher, Scheduler& scheduler,
                         const Conf& conf) {
  // The allocator starts work, and its launcher may answer, before `spawn` has returned.
  const ActorRef<Allocator> allocator =
      loop.spawn<Allocator>("Allocator", std::move(launcher), scheduler, conf);
  const std::lock_guard lock(mutex_);
  allocator_ = allocator;
  for (auto& news : std::exchange(early_, {})) allocator_.post(std::move(news));
}

void AllocatorLink::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const ActorRef<Allocator> allocator = std::exchange(allocator_, {});
  lock.unlock();
  if (!allocator) return;
  allocator.stop();
  allocator.stopped().wait_quietly(std::nullopt, "the allocator to stop");
}

void AllocatorLink::post(std::function<void(Allocator&)> news) {
  const std::lock_guard lock(mutex_);
  if (allocator_) {
    allocator_.post(std::move(news));
  } else if (!is_closed_) {
    early_.push_back(std::move(news));
  }
}

void AllocatorLink::serve(SchedulerServices& services, bool wants_demand) {
  const auto forward = [this](void (Allocator::*method)(const std::string&)) {
    return [this, method](const std::string& executor) {
      post([method, executor](Allocator& allocator) { (allocator.*method)(executor); });
    };
  };
  services.executor_registered = forward(&Allocator::registered);
  services.replace_executor = forward(&Allocator::replace);
  services.executor_released = forward(&Allocator::release);
  services.logs_of = [this](const std::string& executor) { return take_logs(executor); };
  if (!wants_demand) return;
  services.demand_changed = [this](const ExecutorDemand& demand) {
    post([demand](Allocator& allocator) { allocator.set_demand(demand); });
  };
}

Properties AllocatorLink::take_logs(const std::string& executor) {
  const std::lock_guard lock(mutex_);
  auto logs = logs_.extract(executor);
  return logs ? std::move(logs.mapped()) : Properties{};
}

void AllocatorLink::waiting(const std::string& executor, std::string reason) {
  post([executor, reason = std::move(reason)](Allocator& allocator) { allocator.waiting(executor, reason); });
}

void AllocatorLink::started(const std::string& executor, ExecutorSite site) {
  if (!site.logs.empty()) {
    const std::lock_guard lock(mutex_);
    logs_[executor] = {site.logs.begin(), site.logs.end()};
  }
  post([executor, site = std::move(site)](Allocator& allocator) { allocator.started(executor, site); });
}

void AllocatorLink::exited(const std::string& executor, ExecutorLossReason reason) {
  take_logs(executor);
  post([executor, reason = std::move(reason)](Allocator& allocator) {
    allocator.exited(executor, reason, true);
  });
}

void AllocatorLink::preempted(const std::string& executor, std::string reason) {
  take_logs(executor);
  post([executor, reason = std::move(reason)](Allocator& allocator) {
    allocator.exited(executor, {.message = reason, .caused_by_application = false}, false);
  });
}

void AllocatorLink::failed(std::string cause) {
  post([cause = std::move(cause)](Allocator& allocator) { allocator.give_up(cause); });
}

}  // namespace iskra::detail
