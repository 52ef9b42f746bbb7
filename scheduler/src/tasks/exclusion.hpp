#pragma once

#include "listener/event_buffer.hpp"

#include <iskra/scheduler/map_status.hpp>
#include <iskra/scheduler/settings.hpp>

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace iskra::scheduling {

/// Keeps a set's tasks away from the executors and hosts where they have failed.
class TaskSetExclusion {
 public:
  struct Failures {
    std::string host;
    std::map<int, int> by_task;
  };

  explicit TaskSetExclusion(const ExclusionSettings& settings) : settings_(settings) {}

  void task_failed(StageId stage, int index, const BlockManagerId& executor, EventBuffer& events);
  bool bars_set(const BlockManagerId& executor) const;
  bool bars_task(int index, const BlockManagerId& executor) const;

  const std::map<std::string, Failures>& by_executor() const { return by_executor_; }

 private:
  const ExclusionSettings& settings_;
  std::map<std::string, Failures> by_executor_;
  std::map<std::string, std::map<int, int>> task_failures_by_host_;
  std::map<std::string, std::set<std::string>> barred_by_host_;
};

/// Bars executors and hosts for the whole application, for a while. Methods that return a bool say whether
/// the bars have changed.
class HealthTracker {
 public:
  explicit HealthTracker(const ExclusionSettings& settings) : settings_(settings) {}

  /// Only a set that succeeds elsewhere shows that the executors, not its tasks, were at fault.
  bool set_succeeded(const TaskSetExclusion& exclusion, EventBuffer& events);
  bool fetch_failed(const BlockManagerId& executor, EventBuffer& events);
  bool expire(Instant now);

  std::vector<std::string> barred_hosts() const {
    std::vector<std::string> hosts;
    hosts.reserve(barred_hosts_.size());
    for (const auto& [host, until] : barred_hosts_) hosts.push_back(host);
    return hosts;
  }
  bool bars_host(const std::string& host) const { return barred_hosts_.contains(host); }
  bool bars(const BlockManagerId& executor) const {
    return barred_executors_.contains(executor.executor) || bars_host(executor.host);
  }

 private:
  struct Bar {
    std::string host;
    Instant until;
  };

  bool bar(const std::string& executor, const std::string& host, const char* why, EventBuffer& events);

  const ExclusionSettings& settings_;
  std::map<std::string, std::vector<Instant>> failure_expiries_;
  std::map<std::string, Bar> barred_executors_;
  std::map<std::string, Instant> barred_hosts_;
};

}  // namespace iskra::scheduling
