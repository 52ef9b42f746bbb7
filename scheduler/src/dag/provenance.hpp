#pragma once

#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <map>
#include <memory>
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
    std::set<RddId> rdds;  ///< Cached or not.
  };

  /// A stage that reads `inputs` starts to write `shuffle`.
  void record_writer(ShuffleId shuffle, bool is_indeterminate, std::span<const ShuffleId> inputs);
  /// Partitions of `rdd`, which reads `inputs`, may be cached from now on.
  void record_cache(RddId rdd, std::span<const ShuffleId> inputs);
  /// A stage that reads the unstable `inputs` computes the indeterminate `rdd`.
  void record_rdd(RddId rdd, const std::set<ShuffleId>& inputs);
  /// `rdd` has no parents now, as after a checkpoint, so later drops do not concern it.
  void record_source(RddId rdd);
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

  /// The same for an input of `rdd`. The answer outlives that shuffle, since a checkpoint may have saved the
  /// new records, and its lineage shows no shuffle.
  bool was_redone_after(RddId rdd, JobId job) const;

  void forget_shuffle(ShuffleId shuffle);
  void forget_cache(RddId rdd);

 private:
  struct Drop {
    bool came_after(JobId job) const { return job <= newest_job && !live_jobs.contains(job); }

    JobId newest_job = -1;
    std::set<JobId> live_jobs;
  };

  struct Source {
    bool is_indeterminate = false;
    bool was_complete = false;
    Derived derived;
    std::shared_ptr<const Drop> last_drop;
  };

  std::map<ShuffleId, Source> sources_;
  /// One entry for each RDD that a rollback has ever redone.
  std::map<RddId, std::shared_ptr<const Drop>> redone_;
};

}  // namespace iskra::scheduling
