#include "tasks/exclusion.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::scheduling {
namespace {

bool reaches(const std::map<int, int>& failures, int index, int limit) {
  const auto entry = failures.find(index);
  return entry != failures.end() && entry->second >= limit;
}

}  // namespace

void TaskSetExclusion::task_failed(StageId stage, int index, const BlockManagerId& executor,
                                   EventBuffer& events) {
  Failures& failures = by_executor_[executor.executor];
  failures.host = executor.host;
  ++failures.by_task[index];
  ++task_failures_by_host_[executor.host][index];
  if (std::ssize(failures.by_task) >= settings_.stage_failed_tasks_per_executor &&
      barred_by_host_[executor.host].insert(executor.executor).second) {
    events.recovery(RecoveryPath::exclusion, stage, executor.executor,
                    concat(failures.by_task.size(), " tasks failed on it, so the stage avoids it"));
  }
}

bool TaskSetExclusion::bars_set(const BlockManagerId& executor) const {
  const auto barred = barred_by_host_.find(executor.host);
  return barred != barred_by_host_.end() &&
         (barred->second.contains(executor.executor) ||
          std::ssize(barred->second) >= settings_.stage_failed_executors_per_node);
}

bool TaskSetExclusion::bars_task(int index, const BlockManagerId& executor) const {
  const auto on_host = task_failures_by_host_.find(executor.host);
  if (on_host == task_failures_by_host_.end()) return false;
  const auto on_executor = by_executor_.find(executor.executor);
  return reaches(on_host->second, index, settings_.task_attempts_per_node) ||
         (on_executor != by_executor_.end() &&
          reaches(on_executor->second.by_task, index, settings_.task_attempts_per_executor));
}

bool HealthTracker::set_succeeded(const TaskSetExclusion& exclusion, EventBuffer& events) {
  bool changed = false;
  for (const auto& [executor, failures] : exclusion.by_executor()) {
    std::vector<Instant>& expiries = failure_expiries_[executor];
    expiries.insert(expiries.end(), failures.by_task.size(), events.now + settings_.timeout);
    if (std::ssize(expiries) < settings_.application_failed_tasks_per_executor) continue;
    failure_expiries_.erase(executor);
    changed = bar(executor, failures.host, "tasks that succeed elsewhere failed on it", events) || changed;
  }
  return changed;
}

bool HealthTracker::fetch_failed(const BlockManagerId& executor, EventBuffer& events) {
  return settings_.enabled && settings_.on_fetch_failure &&
         bar(executor.executor, executor.host, "a fetch from it failed", events);
}

bool HealthTracker::bar(const std::string& executor, const std::string& host, const char* why,
                        EventBuffer& events) {
  const Instant until = events.now + settings_.timeout;
  if (!barred_executors_.try_emplace(executor, Bar{host, until}).second) return false;
  events.recovery(RecoveryPath::exclusion, std::nullopt, executor,
                  concat(why, ", so it gets no task for ", settings_.timeout));
  const auto on_host = std::ranges::count_if(barred_executors_,
                                             [&](const auto& barred) { return barred.second.host == host; });
  if (on_host >= settings_.application_failed_executors_per_node &&
      barred_hosts_.try_emplace(host, until).second) {
    events.recovery(RecoveryPath::exclusion, std::nullopt, {},
                    concat("host ", host, " has ", on_host, " such executors, so it gets no task either"));
  }
  return true;
}

bool HealthTracker::expire(Instant now) {
  for (auto& [executor, expiries] : failure_expiries_) {
    std::erase_if(expiries, [now](Instant expiry) { return expiry <= now; });
  }
  std::erase_if(failure_expiries_, [](const auto& entry) { return entry.second.empty(); });
  const auto executors =
      std::erase_if(barred_executors_, [now](const auto& bar) { return bar.second.until <= now; });
  const auto hosts = std::erase_if(barred_hosts_, [now](const auto& bar) { return bar.second <= now; });
  return executors + hosts > 0;
}

}  // namespace iskra::scheduling
