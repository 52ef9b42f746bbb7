#pragma once

#include <iskra/base/time.hpp>

#include <chrono>
#include <string>

#include "deploy/kubernetes/api.hpp"

namespace iskra::detail::kubernetes {

/// An owner that Kubernetes itself deletes, with all that it owns, once it is no longer renewed.
///
/// A Pod cannot serve as that: it stays when its process has ended, and a driver outside the cluster has
/// none. So this is a Job that runs no Pod. Renewing moves its deadline, and once past that it is deleted at
/// once.
class Lease {
 public:
  /// Admission policies check a Job's Pod even if it never runs, so `pod` is a real one of the application's.
  static Lease create(const Api& api, json::object metadata, const json::object& pod, Duration term);

  /// One that another process made.
  explicit Lease(json::value job);

  const json::value& job() const noexcept { return job_; }

  /// Makes it last for `term` from now. False if it has lapsed.
  bool renew(const Api& api, Duration term) const;

  void end(const Api& api) const;

 private:
  json::value job_;
  Duration start_;  ///< Since this machine started.
};

}  // namespace iskra::detail::kubernetes
