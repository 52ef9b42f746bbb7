// From a submitted job to task sets, parents first.
#include "dag/job_scheduler.hpp"
#include "dag/placement.hpp"

#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

namespace iskra::scheduling {
namespace {

/// For all running stages together, since any number of them may start at once.
constexpr std::size_t most_listed_bytes = std::size_t{128} << 20;

}  // namespace

void JobScheduler::on(JobSubmitted event) {
  Job& job = graph_.add(std::move(event));
  newest_job_ = std::max(newest_job_, job.id);
  effects_.events.post([&] {
    event::JobStart start{job.id, job.name(), {}, job.properties};
    for (const StageId stage : job.stages) start.stages.push_back(graph_.info(graph_.stage(stage)));
    return start;
  });
  if (refuse(job)) return;
  if (job.progress.is_done()) return end_job(job, nullptr);

  for (const Plan::Shuffle& shuffle : job.plan->shuffles()) {
    outputs_.register_shuffle(shuffle.edge->shuffle, shuffle.map_rdd->partitions,
                              shuffle.edge->reduce_partitions);
  }
  for (const RddDescription& rdd : job.plan->lineage()) {
    if (rdd.storage != StorageLevel::none) caches_.register_rdd(rdd.id, rdd.partitions);
  }
  enqueue(graph_.stage(job.stages.back()));
}

void JobScheduler::enqueue(Stage& stage) {
  stage.state = Stage::State::waiting;
  unblocked_.push_back(stage.id);
}

void JobScheduler::advance() {
  while (!unblocked_.empty()) {
    Stage* stage = graph_.find_stage(unblocked_.front());
    unblocked_.pop_front();
    if (stage == nullptr || stage->state != Stage::State::waiting || !stage->blockers.empty()) continue;
    for (Stage* parent : missing_parents(*stage)) {
      stage->blockers.insert(parent->id);
      parent->waiters.insert(stage->id);
      if (parent->state == Stage::State::idle) enqueue(*parent);
    }
    if (stage->blockers.empty()) submit_attempt(*stage);
  }
}

std::vector<ShuffleId> JobScheduler::uncached_inputs(const Stage& stage, const Plan& plan) const {
  const auto is_cached = [this](const RddDescription& rdd) {
    return rdd.storage != StorageLevel::none && caches_.is_fully_cached(rdd.id);
  };
  return plan.reach(stage.rdd, is_cached).shuffles;
}

std::vector<Stage*> JobScheduler::missing_parents(const Stage& stage) {
  const Plan& plan = *graph_.oldest_job(stage).plan;
  std::vector<ShuffleId> needed = uncached_inputs(stage, plan);
  if (!stage.failed_inputs.empty()) {
    std::ranges::set_intersection(plan.reach(stage.rdd).shuffles, stage.failed_inputs,
                                  std::back_inserter(needed));
  }
  std::vector<Stage*> missing;
  for (const ShuffleId shuffle : needed) {
    if (!outputs_.is_complete(shuffle)) missing.push_back(graph_.find_writer(shuffle));
  }
  std::ranges::sort(missing, {}, &Stage::id);
  return missing;
}

void JobScheduler::submit_attempt(Stage& stage) {
  const int max_attempts = std::max(settings_.stage_max_attempts, settings_.stage_max_consecutive_attempts);
  if (stage.attempts >= max_attempts) {
    return abort_stage(stage, concat("stage ", stage.id, " has been attempted ", stage.attempts,
                                     " times, the limit of spark.stage.maxAttempts"));
  }
  // Stages whose tasks crash executors can wipe each other's finished output for ever, with no fetch failure.
  if (stage.attempts >=
      std::max(settings_.task_max_uncharged_failures, settings_.stage_max_consecutive_attempts)) {
    return abort_stage(
        stage,
        concat("stage ", stage.id, " has run ", stage.attempts,
               " times since output keeps being lost, the limit of spark.iskra.task.maxUnchargedFailures"));
  }
  if (stage.shuffle && provenance_.is_indeterminate(*stage.shuffle)) {
    // The rollback may fail jobs, this stage's among them, so the stage is looked at anew.
    enqueue(stage);
    return roll_back(stage);
  }
  const Job& job = graph_.oldest_job(stage);
  const Plan::Reach reach = job.plan->reach(stage.rdd);
  if (!check_basis(stage, *job.plan, reach)) return;
  record_provenance(stage, *job.plan, reach);

  TaskSet tasks{
      .id = next_task_set_++,
      .description = {job.id, stage.id, stage.attempts, stage.kind(), encode_lineage(stage, job, reach),
                      job.properties},
      .epoch = outputs_.epoch(),
      .shuffle = stage.shuffle,
      .partitions =
          stage.shuffle ? outputs_.missing_partitions(*stage.shuffle) : job.progress.missing_partitions(),
  };
  invariant(!tasks.partitions.empty(), "a stage ends as soon as nothing of it is missing");
  // On a single host, where a reducer's input lies makes no difference.
  tasks.preferred_locations =
      place_tasks(reach.rdds, tasks.partitions, caches_, executors_by_host_.size() > 1 ? &outputs_ : nullptr);
  if (!reach.shuffles.empty()) add_input_lists(stage, *job.plan, reach, tasks);

  if (stage.attempts > 0) {
    effects_.events.recovery(RecoveryPath::stage_resubmission, stage.id, {},
                             concat("attempt ", stage.attempts, " runs ", tasks.partitions.size(), " tasks"));
  }
  stage.state = Stage::State::running;
  ++stage.attempts;
  stage.latest_tasks = static_cast<int>(tasks.partitions.size());
  stage.latest_submission = effects_.events.now;
  if (stage.plans.empty() || stage.plans.back() != job.plan) stage.plans.push_back(job.plan);
  effects_.events.post([&] { return event::StageSubmitted{graph_.info(stage), job.properties}; });
  effects_.to_driver_endpoint.emplace_back(SubmitTasks{std::move(tasks)});
}

void JobScheduler::add_input_lists(Stage& stage, const Plan& plan, const Plan::Reach& reach, TaskSet& tasks) {
  SparseShuffles sparse;
  for (const ShuffleId shuffle : uncached_inputs(stage, plan)) {
    if (const SparseShuffle* blocks = outputs_.sparse(shuffle)) sparse.emplace(shuffle, blocks);
  }
  tasks.inputs = list_inputs(reach.rdds, tasks.partitions, sparse, most_listed_bytes - listed_bytes_);
  for (const Bytes& inputs : tasks.inputs) stage.listed_bytes += inputs.size();
  listed_bytes_ += stage.listed_bytes;
}

Bytes JobScheduler::encode_lineage(const Stage& stage, const Job& job, const Plan::Reach& reach) const {
  StageLineage lineage{.work =
                           stage.shuffle ? job.plan->find_shuffle(*stage.shuffle)->edge->writer : job.action};
  lineage.rdds.reserve(reach.rdds.size());
  for (const RddDescription* rdd : reach.rdds) {
    RddDescription& sent = lineage.rdds.emplace_back(RddDescription{.id = rdd->id,
                                                                    .name = rdd->name,
                                                                    .partitions = rdd->partitions,
                                                                    .dependencies = rdd->dependencies,
                                                                    .determinism = rdd->determinism,
                                                                    .computation = rdd->computation});
    for (DependencyDescription& dependency : sent.dependencies) {
      if (auto* edge = std::get_if<ShuffleEdge>(&dependency.edge)) edge->writer = {};
    }
    // An RDD that was unpersisted since the job began has no cache any more.
    if (const auto cache = caches_.cache_of(rdd->id); cache && rdd->storage != StorageLevel::none) {
      sent.storage = rdd->storage;
      sent.cache = *cache;
    }
  }
  return encode(lineage);
}

}  // namespace iskra::scheduling
