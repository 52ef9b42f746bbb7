#include "dag/stage_graph.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

namespace iskra::scheduling {

JobProgress::JobProgress(const std::vector<int>& partitions) : is_delivered_(partitions.size()) {
  int next = 0;
  if (std::ranges::all_of(partitions, [&next](int partition) { return partition == next++; })) return;
  slots_.reserve(partitions.size());
  for (const int partition : partitions) slots_.push_back({partition, static_cast<int>(slots_.size())});
  if (!std::ranges::is_sorted(partitions)) std::ranges::stable_sort(slots_, {}, &Slot::partition);
}

JobProgress::Slot JobProgress::at(std::size_t slot) const {
  return slots_.empty() ? Slot{static_cast<int>(slot), static_cast<int>(slot)} : slots_[slot];
}

std::size_t JobProgress::first_slot(int partition) const {
  if (slots_.empty()) return static_cast<std::size_t>(partition);
  return static_cast<std::size_t>(std::ranges::lower_bound(slots_, partition, {}, &Slot::partition) -
                                  slots_.begin());
}

bool JobProgress::is_open(std::size_t slot, int partition) const {
  return slot < is_delivered_.size() && at(slot).partition == partition && !is_delivered_[slot];
}

bool JobProgress::needs(int partition) const { return is_open(first_slot(partition), partition); }

std::vector<int> JobProgress::missing_partitions() const {
  std::vector<int> missing;
  missing.reserve(is_delivered_.size() - delivered_);
  for (std::size_t slot = 0; slot < is_delivered_.size(); ++slot) {
    const int partition = at(slot).partition;
    if (!is_delivered_[slot] && (missing.empty() || missing.back() != partition))
      missing.push_back(partition);
  }
  return missing;
}

Job::Job(JobSubmitted submitted)
    : id(submitted.job),
      plan(std::make_shared<const Plan>(std::move(submitted.lineage), std::move(submitted.keep_alive))),
      progress(submitted.partitions),
      action(std::move(submitted.action)),
      action_name(std::move(submitted.name)),
      call_site(submitted.call_site),
      properties(std::move(submitted.properties)),
      waiter(std::move(submitted.waiter)) {}

std::string Job::name() const {
  return call_site.line == 0 ? action_name : concat(action_name, " at ", call_site.short_form());
}

Job& StageGraph::add(JobSubmitted submitted) {
  const JobId id = submitted.job;
  const auto [entry, is_new] = jobs_.try_emplace(id, std::move(submitted));
  invariant(is_new, "job ids are unique");
  Job& job = entry->second;
  if (job.progress.is_done()) return job;

  const auto join = [&job](Stage& stage) {
    stage.jobs.insert(job.id);
    job.stages.push_back(stage.id);
  };
  for (const Plan::Shuffle& shuffle : job.plan->shuffles()) {
    Stage* writer = find_writer(shuffle.edge->shuffle);
    join(writer != nullptr ? *writer : add_stage(shuffle.map_rdd->id, shuffle.edge->shuffle));
  }
  join(add_stage(job.plan->lineage().back().id, std::nullopt));
  return job;
}

Stage& StageGraph::add_stage(RddId rdd, std::optional<ShuffleId> shuffle) {
  const StageId id = next_stage_++;
  if (shuffle) writers_.emplace(*shuffle, id);
  return stages_.emplace_hint(stages_.end(), id, Stage{.id = id, .rdd = rdd, .shuffle = shuffle})->second;
}

void StageGraph::erase(const Stage& stage) {
  if (stage.shuffle) writers_.erase(*stage.shuffle);
  stages_.erase(stages_.find(stage.id));
}

Job* StageGraph::find_job(JobId id) {
  const auto entry = jobs_.find(id);
  return entry == jobs_.end() ? nullptr : &entry->second;
}

Stage* StageGraph::find_stage(StageId id) {
  const auto entry = stages_.find(id);
  return entry == stages_.end() ? nullptr : &entry->second;
}

Stage* StageGraph::find_writer(ShuffleId shuffle) {
  const auto entry = writers_.find(shuffle);
  return entry == writers_.end() ? nullptr : &stage(entry->second);
}

StageInfo StageGraph::info(const Stage& stage) const {
  const Job& job = jobs_.at(*stage.jobs.begin());
  const Plan::Reach reach = job.plan->reach(stage.rdd);
  const RddDescription& last = *reach.rdds.back();
  StageInfo info{.id = stage.id, .name = stage.shuffle ? last.name : job.name(), .kind = stage.kind()};
  if (stage.attempts > 0) {
    info.attempt = stage.attempts - 1;
    info.tasks = stage.latest_tasks;
    info.submission_time = stage.latest_submission;
  } else {
    info.tasks = stage.shuffle ? last.partitions : static_cast<int>(job.progress.missing_partitions().size());
  }
  for (const ShuffleId shuffle : reach.shuffles) info.parents.push_back(writers_.at(shuffle));
  std::ranges::sort(info.parents);
  for (const RddDescription* rdd : reach.rdds) {
    RddInfo& described =
        info.rdds.emplace_back(RddInfo{rdd->id, rdd->name, {}, rdd->storage, rdd->partitions});
    for (const auto& dependency : rdd->dependencies) described.parents.push_back(dependency.parent);
  }
  return info;
}

void StageGraph::list_state(std::vector<std::string>& lines) const {
  for (const auto& [id, job] : jobs_) lines.push_back(concat("job ", id, " (", job.name(), ')'));
  for (const auto& [id, stage] : stages_) {
    std::string& line = lines.emplace_back(concat("stage ", id));
    if (stage.state == Stage::State::running) line += ", running";
    if (stage.state == Stage::State::failed) line += ", to be resubmitted";
    for (const StageId blocker : stage.blockers) line += concat(", waits for stage ", blocker);
  }
  for (const auto& [shuffle, stage] : writers_) {
    if (!stages_.contains(stage)) lines.push_back(concat("the stage of shuffle ", shuffle));
  }
}

}  // namespace iskra::scheduling
