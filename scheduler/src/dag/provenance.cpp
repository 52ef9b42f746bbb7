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

void Provenance::record_rdd(RddId rdd, const std::set<ShuffleId>& inputs) {
  for (const ShuffleId input : inputs) {
    if (is_unstable(input)) sources_[input].derived.rdds.insert(rdd);
  }
}

void Provenance::record_source(RddId rdd) {
  for (auto& [id, source] : sources_) source.derived.rdds.erase(rdd);
}

void Provenance::record_complete(ShuffleId shuffle) {
  if (is_unstable(shuffle)) sources_[shuffle].was_complete = true;
}

bool Provenance::is_indeterminate(ShuffleId shuffle) const {
  return is_unstable(shuffle) && sources_.at(shuffle).is_indeterminate;
}

Provenance::Derived Provenance::drop(ShuffleId shuffle, const std::set<JobId>& live_jobs, JobId newest_job) {
  const auto this_drop = std::make_shared<const Drop>(Drop{newest_job, live_jobs});
  Derived all{.shuffles = {shuffle}};
  for (std::vector<ShuffleId> unvisited{shuffle}; !unvisited.empty();) {
    Source& source = sources_[unvisited.back()];
    unvisited.pop_back();
    source.is_indeterminate = false;
    if (std::exchange(source.was_complete, false)) source.last_drop = this_drop;
    Derived derived = std::exchange(source.derived, {});
    for (const RddId rdd : derived.rdds) redone_[rdd] = this_drop;
    all.caches.merge(derived.caches);
    for (const ShuffleId reader : derived.shuffles) {
      if (all.shuffles.insert(reader).second) unvisited.push_back(reader);
    }
  }
  return all;
}

bool Provenance::was_dropped_after(ShuffleId shuffle, JobId job) const {
  if (!is_unstable(shuffle)) return false;
  const auto& last_drop = sources_.at(shuffle).last_drop;
  return last_drop && last_drop->came_after(job);
}

bool Provenance::was_redone_after(RddId rdd, JobId job) const {
  const auto found = redone_.find(rdd);
  return found != redone_.end() && found->second->came_after(job);
}

void Provenance::forget_shuffle(ShuffleId shuffle) {
  if (sources_.erase(shuffle) == 0) return;
  for (auto& [id, source] : sources_) source.derived.shuffles.erase(shuffle);
}

void Provenance::forget_cache(RddId rdd) {
  for (auto& [id, source] : sources_) source.derived.caches.erase(rdd);
}

}  // namespace iskra::scheduling
