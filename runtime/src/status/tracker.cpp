#include "status/tracker.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "config/values.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

constexpr std::size_t retained_recoveries = 1000;
constexpr std::size_t retained_released_rdds = 100;
constexpr std::size_t retained_actor_points = 60;

std::optional<std::string> property_of(const Properties& properties, std::string_view key) {
  const auto entry = properties.find(key);
  return entry == properties.end() ? std::nullopt : std::optional(entry->second);
}

template <class T>
void push_within(std::deque<T>& recent, T newest, std::size_t limit) {
  recent.push_back(std::move(newest));
  if (recent.size() > limit) recent.pop_front();
}

bool holds_partition(const CachedRdd& rdd, int partition) {
  const auto next = rdd.blocks.lower_bound({partition, {}});
  return next != rdd.blocks.end() && next->first.first == partition;
}

}  // namespace

void Tracker::on_event(const ListenerEvent& event) {
  if (const auto* start = std::get_if<event::ApplicationStart>(&event.what)) {
    clock_offset_ = start->unix_time - event.time.time_since_epoch();
  }
  time_ = unix_time(event.time);
  set_clock(event.time);
  ++state_.version;
  std::visit([this](const auto& what) { this->on(what); }, event.what);
}

void Tracker::set_clock(Instant now) {
  ApplicationState& application = state_.application;
  if (!application.end) application.now = std::max(application.now, unix_time(now));
}

void Tracker::on(const event::ApplicationStart& start) {
  state_.application.info = start;
  ExecutorState& driver = state_.executors[std::string(driver_id)];
  if (driver.info.executor.empty()) {
    driver.info = {std::string(driver_id), start.driver_host, 0, start.driver_logs,
                   start.driver_memory_bytes};
  }
  driver.added = time_;
}

void Tracker::on(const event::EnvironmentUpdate& environment) {
  state_.application.environment = environment;
}

void Tracker::on(const event::ApplicationEnd& end) {
  state_.application.end = time_;
  state_.application.exit_code = end.exit_code;
  for (auto& [id, job] : state_.jobs) {
    if (job.status == JobStatus::running) job.status = JobStatus::unknown;
  }
}

StageState& Tracker::stage_for(const StageInfo& info) {
  const auto [entry, is_new] = state_.stages.try_emplace({info.id, info.attempt});
  if (is_new) entry->second.info = info;
  return entry->second;
}

// An attempt's tasks are the partitions that were missing at its start, and its indices say nothing of
// another attempt's. So the latest attempt alone tells how far a job is.
void Tracker::note_progress(const StageState& stage) {
  const auto later = state_.stages.upper_bound({stage.info.id, stage.info.attempt});
  if (later != state_.stages.end() && later->first.first == stage.info.id) return;
  const std::int64_t missing =
      stage.status == StageStatus::complete ? 0 : std::int64_t{stage.info.tasks} - stage.completed_indices;
  for_jobs_of(stage, [&](JobState& job) {
    if (job.completed) return;
    StageShare& share = job.shares[stage.info.id];
    const std::int64_t done = std::max<std::int64_t>(share.tasks - missing, 0);
    job.completed_indices += done - std::exchange(share.done, done);
  });
}

void Tracker::on(const event::JobStart& start) {
  JobState& job =
      state_.jobs[start.job] = {.id = start.job,
                                .name = start.name,
                                .description = property_of(start.properties, job_description_property),
                                .group = property_of(start.properties, job_group_property),
                                .submitted = time_};
  ++state_.totals.jobs;
  for (const StageInfo& info : start.stages) {
    StageState& stage = stage_for(info);
    stage.jobs.push_back(job.id);
    job.stages.push_back(info.id);
    job.tasks += info.tasks;
    job.shares[info.id].tasks = info.tasks;
    // A job may share a stage with one that started before it.
    if (stage.submitted) note_progress(stage);
    if (stage.status == StageStatus::complete) job.completed_stages.insert(info.id);
    if (stage.status == StageStatus::active) ++job.active_stages;
    job.counts.active += stage.counts.active;
  }
  retain_jobs_and_stages();
}

void Tracker::on(const event::JobEnd& end) {
  ++(end.failure ? state_.totals.failed_jobs : state_.totals.succeeded_jobs);
  const auto entry = state_.jobs.find(end.job);
  if (entry == state_.jobs.end()) return;
  JobState& job = entry->second;
  job.status = end.failure ? JobStatus::failed : JobStatus::succeeded;
  job.failure = end.failure;
  job.completed = time_;
  job.active_stages = 0;
  for (const StageId id : job.stages) {
    const auto after = state_.stages.upper_bound({id, std::numeric_limits<int>::max()});
    if (after == state_.stages.begin()) continue;
    StageState& latest = std::prev(after)->second;
    if (latest.info.id != id || latest.submitted) continue;
    latest.status = StageStatus::skipped;
    job.skipped_stages.insert(id);
    job.skipped_tasks += latest.info.tasks;
  }
  state_.totals.skipped_stages += std::ssize(job.skipped_stages);
  state_.totals.skipped_tasks += job.skipped_tasks;
  retain_jobs_and_stages();
}

void Tracker::on(const event::StageSubmitted& submitted) {
  const StageInfo& info = submitted.stage;
  StageState& stage = stage_for(info);
  if (const auto self = state_.stages.find({info.id, info.attempt}); self != state_.stages.begin()) {
    const StageState& earlier = std::prev(self)->second;
    if (earlier.info.id == info.id && stage.jobs.empty()) stage.jobs = earlier.jobs;
  }
  std::erase_if(stage.jobs, [this](JobId id) {
    const auto job = state_.jobs.find(id);
    return job == state_.jobs.end() || job->second.completed;
  });
  stage.info = info;
  stage.status = StageStatus::active;
  stage.submitted = info.submission_time ? unix_time(*info.submission_time) : time_;
  stage.description = property_of(submitted.properties, job_description_property).value_or("");
  stage.pool = property_of(submitted.properties, pool_property).value_or("default");
  for_jobs_of(stage, [&](JobState& job) {
    job.completed_stages.erase(info.id);
    ++job.active_stages;
  });
  note_progress(stage);
  for (const RddInfo& rdd : info.rdds) {
    if (rdd.storage != StorageLevel::none) state_.rdds[rdd.id].info = rdd;
  }
}

void Tracker::on(const event::StageCompleted& completed) {
  const StageInfo& info = completed.stage;
  StageState& stage = stage_for(info);
  stage.info.failure = info.failure;
  stage.status = info.failure ? StageStatus::failed : StageStatus::complete;
  stage.completed = time_;
  ++(info.failure ? state_.totals.failed_stages : state_.totals.complete_stages);
  if (!info.failure && state_.application.dropped_events > 0) stage.completed_indices = stage.info.tasks;
  note_progress(stage);
  for_jobs_of(stage, [&](JobState& job) {
    if (job.completed) return;
    job.active_stages = std::max(job.active_stages - 1, 0);
    if (info.failure) {
      ++job.failed_stages;
    } else {
      job.completed_stages.insert(info.id);
    }
  });
  retain_jobs_and_stages();
}

void Tracker::retain_jobs_and_stages() {
  auto& jobs = state_.jobs;
  for (auto job = jobs.begin(); job != jobs.end() && jobs.size() > retention_.jobs;) {
    job = job->second.status == JobStatus::running ? std::next(job) : jobs.erase(job);
  }
  auto& stages = state_.stages;
  for (auto entry = stages.begin(); entry != stages.end() && stages.size() > retention_.stages;) {
    const StageState& stage = entry->second;
    if (stage.status == StageStatus::pending || stage.status == StageStatus::active ||
        stage.counts.active > 0) {
      ++entry;
    } else {
      retained_tasks_ -= stage.tasks.size();
      entry = stages.erase(entry);
    }
  }
}

void Tracker::on(const event::ExecutorAdded& added) {
  ExecutorState& executor = state_.executors[added.executor];
  const event::ExecutorAdded earlier = std::exchange(executor.info, added);
  if (added.logs.empty()) executor.info.logs = earlier.logs;
  if (earlier.memory_bytes != 0) executor.info.memory_bytes = earlier.memory_bytes;
  if (executor.info.memory_bytes == 0) {
    const auto setting = property_of(state_.application.environment.settings, "spark.executor.memory");
    executor.info.memory_bytes = parse_size(setting.value_or(""), 1 << 20).value_or(0);
  }
  if (earlier.executor.empty()) executor.added = time_;
}

void Tracker::on(const event::ExecutorRemoved& removed) {
  const auto entry = state_.executors.find(removed.executor);
  if (entry == state_.executors.end() || entry->second.removed) return;
  entry->second.removed = time_;
  entry->second.removal_reason = removed.reason;
  if (entry->second.cached_blocks > 0) {
    for (auto& [id, rdd] : state_.rdds) {
      for (auto next = rdd.blocks.begin(); next != rdd.blocks.end();) {
        const auto& [partition, holder] = (next++)->first;
        if (holder == removed.executor) remove_block(rdd, partition, removed.executor);
      }
    }
  }
  dead_executors_.push_back(removed.executor);
  if (dead_executors_.size() <= retention_.dead_executors) return;
  state_.executors.erase(dead_executors_.front());
  dead_executors_.pop_front();
}

void Tracker::remove_block(CachedRdd& rdd, int partition, const std::string& executor) {
  const auto block = rdd.blocks.extract({partition, executor});
  if (block.empty()) return;
  const BlockSize size = block.mapped();
  rdd.size.memory_bytes -= size.memory_bytes;
  rdd.size.disk_bytes -= size.disk_bytes;
  if (!holds_partition(rdd, partition)) --rdd.cached_partitions;
  ExecutorState& holder = state_.executors.at(block.key().second);
  --holder.cached_blocks;
  holder.cached_memory_bytes -= size.memory_bytes;
  holder.cached_disk_bytes -= size.disk_bytes;
}

void Tracker::on(const event::BlockUpdated& update) {
  const auto entry = state_.rdds.find(update.rdd);
  const auto holder = state_.executors.find(update.executor);
  if (entry == state_.rdds.end() || holder == state_.executors.end() || holder->second.removed) return;
  CachedRdd& rdd = entry->second;
  remove_block(rdd, update.partition, update.executor);
  if (!update.present) return;
  if (!holds_partition(rdd, update.partition)) ++rdd.cached_partitions;
  rdd.blocks[{update.partition, update.executor}] = {update.memory_bytes, update.disk_bytes};
  rdd.size.memory_bytes += update.memory_bytes;
  rdd.size.disk_bytes += update.disk_bytes;
  ++holder->second.cached_blocks;
  holder->second.cached_memory_bytes += update.memory_bytes;
  holder->second.cached_disk_bytes += update.disk_bytes;
}

void Tracker::on(const event::RddUnpersisted& unpersisted) {
  auto entry = state_.rdds.extract(unpersisted.rdd);
  if (entry.empty()) return;
  CachedRdd& rdd = entry.mapped();
  push_within(state_.released_rdds, {rdd.info, {}, rdd.cached_partitions, rdd.size}, retained_released_rdds);
  while (!rdd.blocks.empty())
    remove_block(rdd, rdd.blocks.begin()->first.first, rdd.blocks.begin()->first.second);
}

void Tracker::on(const event::Recovery& recovery) {
  ++state_.totals.recoveries[recovery.path];
  push_within(state_.recoveries, {time_, recovery}, retained_recoveries);
}

void Tracker::on(const event::ActorsUpdated& update) {
  for (const ActorInfo& info : update.actors) {
    const auto [entry, is_new] = state_.actors.try_emplace(info.id);
    ActorState& actor = entry->second;
    if (is_new) actor.first_seen = time_;
    if (info.has_ended() && !actor.info.has_ended()) ended_actors_.push_back(info.id);
    actor.info = info;
    for (ActorRestart& restart : actor.info.last_restarts) restart.time = Instant(unix_time(restart.time));
    actor.updated = time_;
    ActorPoint point{time_};
    for (const ActorPlace& place : info.places) {
      point.rate += place.messages_per_second;
      point.queued += static_cast<std::uint64_t>(place.queued);
    }
    push_within(actor.history, point, retained_actor_points);
  }
  for (; ended_actors_.size() > retention_.ended_actors; ended_actors_.pop_front()) {
    state_.actors.erase(ended_actors_.front());
  }
}

}  // namespace iskra::detail::status
