#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "deploy/kubernetes/executor_owner.hpp"
#include "deploy/kubernetes/pod_state.hpp"

namespace iskra::detail::kubernetes {

/// Brings the Pods in line with what the allocator wants, and tells it what becomes of them. For one thread
/// at a time. Only `advance` and `delete_all` call the API server.
class ExecutorPods {
 public:
  /// `conf` and `owner` must outlive it.
  ExecutorPods(const Conf& conf, ExecutorOwner& owner, std::shared_ptr<LauncherEvents> events);

  void launch(const std::string& executor);
  void kill(const std::string& executor);
  void place(ExecutorPlacement placement) { placement_ = std::move(placement); }

  /// From the watch.
  void observe(const json::value& pod, bool is_gone);
  void observe_all(const json::array& pods, Instant asked_at);

  /// Does what is due. What fails is tried again by a later call.
  void advance(const Api& api);

  /// Where ended Pods are to be kept, only those that match the field selector `even_if_kept`.
  void delete_all(const Api& api, const Application& application, const std::string& even_if_kept);
  /// Whether none of the Pods runs, or will.
  bool have_all_ended() const;

 private:
  struct Executor {
    std::optional<Instant> created_at;  ///< Once its Pod exists, or may.
    json::value pod;                    ///< Its metadata.
    PodState state;
    bool is_gone = false;
    bool is_announced = false;
    bool is_reported = false;  ///< The allocator knows of its end, so only the Pod is left to delete.
    std::optional<Instant> stuck_since;
    std::optional<Instant> killed_at;
    bool is_deleted = false;  ///< By us.
    Instant warning_read_at;
    std::string warning;
    std::string told;  ///< Why it waits, as the allocator last heard.
  };

  void create_some(const Api& api, Instant now);
  /// True once there is nothing more to do for it.
  bool tend(const Api& api, const std::string& id, Executor& executor, Instant now);
  void tend_pending(const Api& api, const std::string& id, Executor& executor, Instant now);
  void report_end(const Api& api, const std::string& id, Executor& executor);
  void report_failed_start(const std::string& id, Executor& executor, const std::string& reason);
  void hold_off(const Error& error, Instant now);
  bool is_next_to_create(const std::string& id) const {
    return !to_create_.empty() && to_create_.front() == id;
  }

  const Conf& conf_;
  ExecutorOwner& owner_;
  const std::shared_ptr<LauncherEvents> events_;
  const bool keeps_pods_;

  std::map<std::string, Executor> executors_;
  std::deque<std::string> to_create_;
  ExecutorPlacement placement_;
  bool has_any_started_ = false;
  Instant batch_start_;
  std::int64_t batch_count_ = 0;
  Instant create_at_;  ///< Later than now after a refusal.
  Instant resume_at_;  ///< Later than now after the server could not be reached.
  Instant read_warning_at_;
  Instant warn_at_;
};

}  // namespace iskra::detail::kubernetes
