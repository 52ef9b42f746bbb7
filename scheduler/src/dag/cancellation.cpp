#include "dag/job_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::scheduling {
namespace {

bool is_in_group(const Job& job, const std::string& group) {
  const auto entry = job.properties.find(job_group_property);
  return entry != job.properties.end() && entry->second == group;
}

std::string reason_for(const JobGroupCancelled& event) {
  return event.reason.empty() ? "its group " + event.group + " was cancelled" : event.reason;
}

}  // namespace

void JobScheduler::cancel(Job& job, ErrorKind kind, const std::string& reason) {
  fail_job(job, kind, reason.empty() ? "was cancelled" : "was cancelled: " + reason,
           {.job = job.id, .cause = reason});
}

void JobScheduler::cancel_jobs(const std::function<bool(const Job&)>& is_meant, ErrorKind kind,
                               const std::string& reason) {
  std::vector<JobId> meant;
  for (const auto& [id, job] : graph_.jobs()) {
    if (is_meant(job)) meant.push_back(id);
  }
  for (const JobId id : meant) cancel(*graph_.find_job(id), kind, reason);
}

void JobScheduler::on(const JobCancelled& event) {
  if (Job* job = graph_.find_job(event.job)) cancel(*job, ErrorKind::cancelled, event.reason);
}

void JobScheduler::on(const StageCancelled& event) {
  if (const Stage* stage = graph_.find_stage(event.stage)) {
    cancel_jobs([stage](const Job& job) { return stage->jobs.contains(job.id); }, ErrorKind::cancelled,
                event.reason.empty() ? concat("its stage ", event.stage, " was cancelled") : event.reason);
  }
}

void JobScheduler::on(const JobGroupCancelled& event) {
  if (event.future_jobs) {
    std::erase_if(cancelled_groups_, [&](const JobGroupCancelled& old) { return old.group == event.group; });
    cancelled_groups_.push_back(event);
    if (std::ssize(cancelled_groups_) > settings_.cancelled_groups_to_track) cancelled_groups_.pop_front();
  }
  cancel_jobs([&](const Job& job) { return is_in_group(job, event.group); }, ErrorKind::cancelled,
              reason_for(event));
}

void JobScheduler::on(const AllJobsCancelled& event) {
  cancel_jobs([](const Job&) { return true; }, ErrorKind::cancelled, event.reason);
}

void JobScheduler::on(const SchedulerStopped& event) {
  if (!stop_reason_) stop_reason_ = event.reason;
  cancel_jobs([](const Job&) { return true; }, ErrorKind::stopped, *stop_reason_);
  effects_.to_driver_endpoint.emplace_back(event);
}

bool JobScheduler::refuse(Job& job) {
  if (stop_reason_) {
    cancel(job, ErrorKind::stopped, *stop_reason_);
    return true;
  }
  const auto cancelled = std::ranges::find_if(
      cancelled_groups_, [&](const JobGroupCancelled& event) { return is_in_group(job, event.group); });
  if (cancelled == cancelled_groups_.end()) return false;
  cancel(job, ErrorKind::cancelled, reason_for(*cancelled));
  return true;
}

}  // namespace iskra::scheduling
