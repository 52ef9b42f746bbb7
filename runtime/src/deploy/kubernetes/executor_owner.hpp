#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>

#include "deploy/kubernetes/lease.hpp"
#include "deploy/kubernetes/upload.hpp"

namespace iskra::detail::kubernetes {

/// What the executors' Pods need and hang from: a lease, the Secret that it owns, and the uploaded bundle.
/// For one thread at a time.
class ExecutorOwner {
 public:
  /// Checks the settings, and creates nothing yet. `conf` and `shipment` must outlive it.
  ExecutorOwner(const Conf& conf, const Api& api, Application application, Shipment& shipment,
                std::string launch_file);

  /// Creates what is missing, and renews the lease when that is due.
  void maintain(const Api& api);

  /// Something has deleted a Pod, perhaps for a lapsed lease, so the next `maintain` looks.
  void doubt() noexcept { renew_at_ = {}; }

  /// A Pod to create, after `maintain`.
  json::object pod(const Api& api, const std::string& executor, const ExecutorPlacement& placement);
  std::string pod_name(const std::string& executor) const;
  /// Unlike its name, this can never lead to another application's Pod.
  http::Fields pod_selector(const std::string& executor) const;

  /// Removes it all, and so any Pod that is left. If ended Pods are to be kept, the lease stays for them.
  void release(const Api& api);

 private:
  void create(const Api& api);
  std::string download_line();

  const Conf& conf_;
  const Application application_;
  Shipment& shipment_;
  const std::string launch_file_;
  const bool is_in_cluster_;
  const Duration term_;
  const std::optional<Upload> upload_;
  const PodSpec spec_;

  int lapses_ = 0;
  std::optional<Lease> lease_;
  json::value secret_;
  Instant renew_at_;
  Instant signed_at_;
};

}  // namespace iskra::detail::kubernetes
