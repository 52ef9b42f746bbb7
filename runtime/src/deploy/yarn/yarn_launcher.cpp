#include "deploy/yarn/yarn_launcher.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::detail::yarn {

void YarnLauncher::attach(const LauncherContext& context) {
  conf_ = context.conf;
  events_ = context.events;
}

void YarnLauncher::note_master() {
  const std::lock_guard lock(mutex_);
  has_master_ = true;
}

void YarnLauncher::launch(const std::string& executor) {
  {
    const std::lock_guard lock(mutex_);
    has_started_[executor] = false;
  }
  change_demand([&](Demand& demand) { demand.executors[executor] = true; });
}

void YarnLauncher::kill(const std::string& executor) {
  change_demand([&](Demand& demand) {
    if (const auto found = demand.executors.find(executor); found != demand.executors.end())
      found->second = false;
  });
  // An ApplicationMaster that has failed, or has not started yet, would not answer.
  std::unique_lock lock(mutex_);
  if (has_master_ && !has_failed_) return;
  lock.unlock();
  hear({.kind = News::Kind::not_started, .executor = executor, .text = "it was given up"});
}

void YarnLauncher::place(const ExecutorPlacement& placement) {
  change_demand([&](Demand& demand) { demand.placement = placement; });
}

std::string YarnLauncher::rack_of(const std::string& host) {
  const std::lock_guard lock(mutex_);
  const auto found = racks_.find(host);
  return found == racks_.end() ? "" : found->second;
}

void YarnLauncher::learn_racks(const Racks& racks) {
  const std::lock_guard lock(mutex_);
  for (const auto& [host, rack] : racks) racks_[host] = rack;
}

void YarnLauncher::hear(const News& news) {
  switch (news.kind) {
    case News::Kind::waiting:
      return events_->waiting(news.executor, news.text);
    case News::Kind::started: {
      const std::lock_guard lock(mutex_);
      const auto found = has_started_.find(news.executor);
      if (found == has_started_.end() || std::exchange(found->second, true)) return;
      const auto log = [&](std::string_view name) { return concat(news.text, "/", name, "?start=-4096"); };
      return events_->started(news.executor,
                              {news.host, {{"stdout", log("stdout")}, {"stderr", log("stderr")}}});
    }
    case News::Kind::completed:
      forget(news.executor);
      return tell_of_completion(news);
    case News::Kind::not_started:
      forget(news.executor);
      return events_->exited(news.executor, {.message = news.text, .caused_by_application = false});
    case News::Kind::failed: {
      const std::lock_guard lock(mutex_);
      has_failed_ = true;
      ended_.notify_all();
      return events_->failed(news.text);
    }
  }
}

void YarnLauncher::tell_of_completion(const News& news) {
  const std::string diagnostics = without_stack_trace(news.text);
  const auto taken_back = [&](std::string_view how) {
    events_->preempted(news.executor, concat(how, " on ", news.host, ": ", diagnostics));
  };
  switch (news.exit_status) {
    case exit_status::preempted:
    case exit_status::killed_by_node_scheduler:
      return taken_back("YARN preempted its container");
    case exit_status::aborted:
    case exit_status::disks_failed:
    case exit_status::killed_by_master:
    case exit_status::killed_by_resource_manager:
    case exit_status::killed_after_application:
      return taken_back("YARN ended its container");
    case exit_status::over_virtual_memory:
    case exit_status::over_physical_memory:
      // A dump of the container's processes follows the first line.
      return events_->exited(news.executor,
                             executor_out_of_memory(conf_, diagnostics.substr(0, diagnostics.find('\n'))));
    default:
      break;
  }
  if (news.exit_status >= 0)
    return events_->exited(news.executor, executor_loss(news.exit_status, news.text));
  events_->exited(news.executor,
                  {.message = concat("its container on ", news.host, " could not be started: ", diagnostics),
                   .caused_by_application = false});
}

void YarnLauncher::forget(const std::string& executor) {
  change_demand([&](Demand& demand) { demand.executors.erase(executor); });
  const std::lock_guard lock(mutex_);
  has_started_.erase(executor);
  ended_.notify_all();
}

std::vector<std::string> YarnLauncher::executors(bool started) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> found;
  for (const auto& [executor, has_started] : has_started_) {
    if (has_started == started) found.push_back(executor);
  }
  return found;
}

void YarnLauncher::tell_all_waiting(const std::string& reason) {
  for (const std::string& executor : executors(false)) events_->waiting(executor, reason);
}

void YarnLauncher::lose_started_executors(const std::string& reason) {
  for (const std::string& executor : executors(true)) {
    forget(executor);
    events_->preempted(executor, reason);
  }
}

void YarnLauncher::drain() {
  change_demand([](Demand& demand) { demand.is_stopping = true; });
  std::unique_lock lock(mutex_);
  // What outlasts this is killed by YARN when the application ends.
  ended_.wait_for(lock, std::chrono::seconds(4), [&] {
    return has_failed_ || std::none_of(has_started_.begin(), has_started_.end(),
                                       [](const auto& executor) { return executor.second; });
  });
}

}  // namespace iskra::detail::yarn
