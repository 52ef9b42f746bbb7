#include "deploy/kubernetes/lease.hpp"

#include <algorithm>
#include <ctime>

namespace iskra::detail::kubernetes {
namespace {

/// Unlike steady_clock, it counts while a laptop sleeps, as the cluster's clock does.
Duration since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

/// One more, since Kubernetes rounds a Job's start down.
std::int64_t deadline_seconds(Duration time) {
  return std::chrono::ceil<std::chrono::seconds>(time).count() + 1;
}

}  // namespace

Lease Lease::create(const Api& api, json::object metadata, const json::object& pod, Duration term) {
  const json::object pod_template{{"spec", pod.at("spec")}};
  const Duration start = since_boot();
  Lease lease(
      api.create(Resource::jobs, {{"apiVersion", "batch/v1"},
                                  {"kind", "Job"},
                                  {"metadata", std::move(metadata)},
                                  {"spec", json::object{{"parallelism", 0},
                                                        {"completions", 1},
                                                        {"activeDeadlineSeconds", deadline_seconds(term)},
                                                        {"ttlSecondsAfterFinished", 0},
                                                        {"template", pod_template}}}}));
  lease.start_ = start;
  return lease;
}

Lease::Lease(json::value job) : job_(std::move(job)), start_(since_boot()) {
  const auto now = std::chrono::system_clock::now();
  start_ -=
      std::max(Duration(), now - parse_timestamp(text_at(job_, "/metadata/creationTimestamp")).value_or(now));
}

bool Lease::renew(const Api& api, Duration term) const {
  const json::object spec{{"activeDeadlineSeconds", deadline_seconds(since_boot() - start_ + term)}};
  const json::value job = api.patch(Resource::jobs, text_at(job_, "/metadata/name"), {{"spec", spec}});
  const auto is_failure = [](const json::value& condition) {
    return text_at(condition, "/type").starts_with("Fail");
  };
  return !job.is_null() && text_at(job, "/metadata/deletionTimestamp").empty() &&
         std::ranges::none_of(list_at(job, "/status/conditions"), is_failure);
}

void Lease::end(const Api& api) const { api.remove(Resource::jobs, text_at(job_, "/metadata/name")); }

}  // namespace iskra::detail::kubernetes
