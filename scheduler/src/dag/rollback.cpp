// An indeterminate stage may give other records each time, so none of its runs may be mixed with another.
#include "dag/job_scheduler.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::scheduling {
namespace {

constexpr const char* remedy = "; checkpoint the indeterminate RDD to make it repeatable";

}  // namespace

void JobScheduler::record_provenance(Stage& stage, const Plan& plan, const Plan::Reach& reach) {
  if (stage.shuffle) {
    provenance_.record_writer(*stage.shuffle, reach.rdds.back()->determinism == Determinism::indeterminate,
                              reach.shuffles);
  }
  for (const ShuffleId input : reach.shuffles) {
    if (provenance_.is_unstable(input)) stage.unstable_inputs.insert(input);
  }
  for (const RddDescription* rdd : reach.rdds) {
    if (rdd->dependencies.empty()) {
      provenance_.record_source(rdd->id);
    } else if (rdd->determinism == Determinism::indeterminate) {
      provenance_.record_rdd(rdd->id, stage.unstable_inputs);
    }
    if (rdd->storage == StorageLevel::none || stage.unstable_inputs.empty()) continue;
    provenance_.record_cache(rdd->id, plan.reach(rdd->id).shuffles);
  }
}

void JobScheduler::roll_back(Stage& stage) {
  const StageId source = stage.id;
  const std::string why = concat("stage ", source, " is indeterminate and must run again");
  effects_.events.recovery(RecoveryPath::rollback, source, {},
                           "it is indeterminate, so all of it runs again");
  close_stage(stage, why);

  std::set<JobId> live_jobs;
  for (const auto& [id, job] : graph_.jobs()) live_jobs.insert(id);
  const Provenance::Derived derived = provenance_.drop(*stage.shuffle, live_jobs, newest_job_);
  for (const ShuffleId shuffle : derived.shuffles) outputs_.forget_outputs_of(shuffle);
  for (const RddId rdd : derived.caches) {
    if (const auto cache = caches_.start_afresh(rdd)) {
      effects_.events.post([&] { return event::RddUnpersisted{rdd}; });
      effects_.events.recovery(RecoveryPath::cache_invalidated, source, {}, concat("RDD ", rdd));
      remove_blocks(BlockGroup::cache, *cache);
    }
  }

  std::vector<StageId> readers;
  for (const auto& [id, other] : graph_.stages()) {
    const auto is_dropped = [&](ShuffleId shuffle) { return derived.shuffles.contains(shuffle); };
    if (std::ranges::any_of(other.unstable_inputs, is_dropped) ||
        (other.is_open() && other.shuffle && is_dropped(*other.shuffle))) {
      readers.push_back(id);
    }
  }
  for (const StageId id : readers) {
    if (Stage* reader = graph_.find_stage(id)) roll_back_reader(*reader, why, source);
  }
}

void JobScheduler::roll_back_reader(Stage& reader, const std::string& why, StageId source) {
  if (!reader.shuffle && graph_.oldest_job(reader).progress.has_delivered_any()) {
    effects_.events.recovery(RecoveryPath::rollback_refused, reader.id, {}, why);
    return abort_stage(
        reader, concat("stage ", reader.id, " has already delivered results that came from stage ", source,
                       ", but ", why, remedy));
  }
  effects_.events.recovery(RecoveryPath::rollback, reader.id, {}, why);
  const bool was_running = reader.state == Stage::State::running;
  close_stage(reader, why);
  if (was_running) enqueue(reader);
}

bool JobScheduler::check_basis(Stage& stage, const Plan& plan, const Plan::Reach& reach) {
  for (const RddDescription* rdd : reach.rdds) {
    if (rdd->basis_job < 0) continue;
    const auto was_dropped = [&](ShuffleId input) {
      return provenance_.was_dropped_after(input, rdd->basis_job);
    };
    const auto is_later_checkpoint = [&](const RddDescription* input) {
      return input->dependencies.empty() && provenance_.was_redone_after(input->id, rdd->basis_job);
    };
    const Plan::Reach inputs = plan.reach(rdd->id);
    if (std::ranges::any_of(inputs.shuffles, was_dropped) ||
        std::ranges::any_of(inputs.rdds, is_later_checkpoint)) {
      const std::string why =
          concat("RDD ", rdd->id, " (", rdd->name, ") builds on the results of job ", rdd->basis_job,
                 ", but its indeterminate input has been recomputed since");
      effects_.events.recovery(RecoveryPath::rollback_refused, stage.id, {}, why);
      abort_stage(stage, why + remedy);
      return false;
    }
  }
  return true;
}

}  // namespace iskra::scheduling
