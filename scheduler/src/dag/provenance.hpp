#pragma once

#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <map>
#include <set>
#include <span>
#include <vector>

namespace iskra::scheduling {

/// Remembers what was computed from the output of indeterminate stages, for as long as that output exists:
/// a later job may run such a stage again, and must then not mix its new output with what came from the old.
/// A shuffle is *unstable* if such a stage wrote it, or one that read an unstable shuffle.
class Provenance {
 public:
  struct Derived {
    std::set<ShuffleId> shuffles;
    std::set<RddId> caches;
  };

  /// A stage that reads `inputs` starts to write `shuffle`.
  void record_writer(ShuffleId shuffle, bool is_indeterminate, std::span<const ShuffleId> inputs);
  /// Partitions of `rdd`, which reads `inputs`, may be cached from now on.
  void record_cache(RddId rdd, std::span<const ShuffleId> inputs);
  /// All of `shuffle` is there, so others may read it from now on.
  void record_complete(ShuffleId shuffle);

  bool is_unstable(ShuffleId shuffle) const { return sources_.contains(shuffle); }
  /// As it was when its present output was written; a checkpoint since then does not help that output.
  bool is_indeterminate(ShuffleId shuffle) const;

  /// The output of `shuffle` is dropped while `live_jobs` run and `newest_job` is the last submitted. Returns
  /// it and all that came from it.
  Derived drop(ShuffleId shuffle, const std::set<JobId>& live_jobs, JobId newest_job);
  /// Whether a complete output of `shuffle` was dropped after `job` had ended.
  bool was_dropped_after(ShuffleId shuffle, JobId job) const;

  void forget_shuffle(ShuffleId shuffle);
  void forget_cache(RddId rdd);

 private:
  struct Source {
    bool is_indeterminate = false;
    bool was_complete = false;
    Derived derived;
    JobId newest_job_at_drop = -1;
    std::set<JobId> live_jobs_at_drop;
  };

  std::map<ShuffleId, Source> sources_;
};

}  // namespace iskra::scheduling
