#include "dag/provenance.hpp"

#include <utility>

namespace iskra::scheduling {

void Provenance::record_writer(ShuffleId shuffle, bool is_indeterminate, std::span<const ShuffleId> inputs) {
  if (is_indeterminate) sources_[shuffle].is_indeterminate = true;
  for (const ShuffleId input : inputs) {
    if (!is_unstable(input)) continue;
    sources_[input].derived.shuffles.insert(shuffle);
    sources_.try_emplace(shuffle);
  }
}

void Provenance::record_cache(RddId rdd, std::span<const ShuffleId> inputs) {
  for (const ShuffleId input : inputs) {
    if (is_unstable(input)) sources_[input].derived.caches.insert(rdd);
  }
}

void Provenance::record_complete(ShuffleId shuffle) {
  if (is_unstable(shuffle)) sources_[shuffle].was_complete = true;
}

bool Provenance::is_indeterminate(ShuffleId shuffle) const {
  return is_unstable(shuffle) && sources_.at(shuffle).is_indeterminate;
}

Provenance::Derived Provenance::drop(ShuffleId shuffle, const std::set<JobId>& live_jobs, JobId newest_job) {
  Derived all{.shuffles = {shuffle}};
  for (std::vector<ShuffleId> unvisited{shuffle}; !unvisited.empty();) {
    Source& source = sources_[unvisited.back()];
    unvisited.pop_back();
    source.is_indeterminate = false;
    if (std::exchange(source.was_complete, false)) {
      source.newest_job_at_drop = newest_job;
      source.live_jobs_at_drop = live_jobs;
    }
    Derived derived = std::exchange(source.derived, {});
    all.caches.merge(derived.caches);
    for (const ShuffleId reader : derived.shuffles) {
      if (all.shuffles.insert(reader).second) unvisited.push_back(reader);
    }
  }
  return all;
}

bool Provenance::was_dropped_after(ShuffleId shuffle, JobId job) const {
  if (!is_unstable(shuffle)) return false;
  const Source& source = sources_.at(shuffle);
  return job <= source.newest_job_at_drop && !source.live_jobs_at_drop.contains(job);
}

void Provenance::forget_shuffle(ShuffleId shuffle) {
  if (sources_.erase(shuffle) == 0) return;
  for (auto& [id, source] : sources_) source.derived.shuffles.erase(shuffle);
}

void Provenance::forget_cache(RddId rdd) {
  for (auto& [id, source] : sources_) source.derived.caches.erase(rdd);
}

}  // namespace iskra::scheduling
