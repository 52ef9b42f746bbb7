// Tasks: their counts and totals, and which of them are retained.
#include <algorithm>
#include <boost/pfr/core.hpp>
#include <functional>
#include <utility>
#include <vector>

#include "status/spark_words.hpp"
#include "status/tracker.hpp"

namespace iskra::detail::status {
namespace {

constexpr std::size_t distinct_causes = 100;
constexpr std::size_t longest_cause = 16 << 10;
constexpr std::size_t tasks_of_an_old_stage = 100;

template <class Numbers>
void add_fields(Numbers& sum, const Numbers& more) {
  [&]<std::size_t... Field>(std::index_sequence<Field...>) {
    ((boost::pfr::get<Field>(sum) += boost::pfr::get<Field>(more)), ...);
  }
  (std::make_index_sequence<boost::pfr::tuple_size_v<Numbers>>());
}

/// Ids rise with time, and a task that ends is usually among the last to have started.
std::deque<TaskState>::iterator place_of_task(std::deque<TaskState>& tasks, TaskId id) {
  auto place = tasks.end();
  for (int step = 0; step < 8; ++step, --place) {
    if (place == tasks.begin() || std::prev(place)->id < id) return place;
  }
  return std::ranges::lower_bound(tasks.begin(), place, id, {}, &TaskState::id);
}

TaskState* find_task(StageState& stage, TaskId id) {
  const auto place = place_of_task(stage.tasks, id);
  return place != stage.tasks.end() && place->id == id ? &*place : nullptr;
}

int share_of(StageState& stage, const TaskInfo& task) {
  const auto [entry, is_new] =
      stage.executor_indices.try_emplace(task.executor, static_cast<int>(stage.executors.size()));
  if (is_new) stage.executors.push_back({task.executor, task.host});
  return entry->second;
}

int note_cause(StageState& stage, const event::TaskEnd& end) {
  const auto* thrown = std::get_if<ExceptionFailure>(&end.reason);
  const auto* killed = std::get_if<TaskKilled>(&end.reason);
  Cause cause{thrown != nullptr ? thrown->class_name : std::string(end_reason_names.at(end.reason.index())),
              killed != nullptr ? killed->reason : describe(end.reason), is_kill(end.reason), 0, end.task.id};
  if (cause.text.size() > longest_cause) cause.text.replace(longest_cause, std::string::npos, "...");
  const auto is_same = [&](const Cause& known) {
    return known.kind == cause.kind && known.text == cause.text;
  };
  auto known = std::ranges::find_if(stage.causes, is_same);
  if (known == stage.causes.end() && stage.causes.size() >= distinct_causes) {
    cause.kind = end_reason_names.at(end.reason.index());
    cause.text = "another text, which was not kept: the stage has over a hundred";
    known = std::ranges::find_if(stage.causes, is_same);
  }
  if (known == stage.causes.end()) known = stage.causes.insert(known, cause);
  ++known->tasks;
  return static_cast<int>(known - stage.causes.begin());
}

std::size_t ended_tasks(const StageState& stage) {
  return stage.tasks.size() - static_cast<std::size_t>(stage.counts.active);
}

}  // namespace

StageState* Tracker::find_stage(const TaskInfo& task) {
  const auto entry = state_.stages.find({task.stage, task.stage_attempt});
  return entry == state_.stages.end() ? nullptr : &entry->second;
}

void Tracker::count(StageState& stage, int executor, const TaskCounts& change) {
  ExecutorShare& share = stage.executors[static_cast<std::size_t>(executor)];
  add_fields(share.counts, change);
  add_fields(stage.counts, change);
  add_fields(state_.totals.tasks, change);
  for_jobs_of(stage, [&](JobState& job) { add_fields(job.counts, change); });
  if (const auto known = state_.executors.find(share.executor); known != state_.executors.end()) {
    add_fields(known->second.counts, change);
  }
}

TaskState& Tracker::add_task(StageState& stage, const TaskInfo& info) {
  TaskState& task = *stage.tasks.emplace(place_of_task(stage.tasks, info.id));
  task.id = info.id;
  task.index = info.index;
  task.partition = info.partition;
  task.attempt = info.attempt;
  task.executor = share_of(stage, info);
  task.locality = info.locality;
  task.speculative = info.speculative;
  task.launch = unix_time(info.launch_time);
  stage.first_launch = std::min(stage.first_launch.value_or(task.launch), task.launch);
  ++retained_tasks_;
  return task;
}

void Tracker::on(const event::TaskStart& start) {
  StageState* stage = find_stage(start.task);
  if (stage == nullptr || find_task(*stage, start.task.id) != nullptr) return;
  count(*stage, add_task(*stage, start.task).executor, {.started = 1, .active = 1});
}

void Tracker::on(const event::TaskGettingResult& getting) {
  StageState* stage = find_stage(getting.task);
  TaskState* task = stage != nullptr ? find_task(*stage, getting.task.id) : nullptr;
  if (task == nullptr || task->has_ended()) return;
  task->status = TaskStatus::getting_result;
  task->getting_result = time_;
}

void Tracker::on(const event::TaskEnd& end) {
  StageState* stage = find_stage(end.task);
  if (stage == nullptr) return;
  // As in Spark, this counts as a failure, while the task itself stays the success that it was.
  if (std::holds_alternative<Resubmitted>(end.reason)) {
    note_cause(*stage, end);
    return count(*stage, share_of(*stage, end.task), {.failed = 1});
  }
  TaskState* task = find_task(*stage, end.task.id);
  if (task != nullptr && task->has_ended()) return;

  TaskCounts change = task != nullptr ? TaskCounts{.active = -1} : TaskCounts{.started = 1};
  if (task == nullptr) task = &add_task(*stage, end.task);
  task->finish = time_;
  task->metrics = end.metrics;
  if (std::holds_alternative<TaskSuccess>(end.reason)) {
    task->status = TaskStatus::succeeded;
    change.succeeded = 1;
    complete_index(*stage, end.task.index);
  } else {
    task->status = is_kill(end.reason) ? TaskStatus::killed : TaskStatus::failed;
    task->cause = note_cause(*stage, end);
    (is_kill(end.reason) ? change.killed : change.failed) = 1;
  }
  count(*stage, task->executor, change);

  const Duration duration = task->duration(time_);
  const auto add_to = [&](auto& holder) {
    holder.task_time += duration;
    add_fields(holder.totals, end.metrics);
  };
  add_to(*stage);
  add_to(stage->executors[static_cast<std::size_t>(task->executor)]);
  if (const auto known = state_.executors.find(end.task.executor); known != state_.executors.end()) {
    add_to(known->second);
  }
  stage->longest_task = std::max(stage->longest_task, duration);
  retain_tasks(*stage);
}

void Tracker::complete_index(StageState& stage, int index) {
  constexpr int most_indices = 1 << 27;
  if (index < 0 || index >= stage.info.tasks) return;
  const auto at = static_cast<std::size_t>(index);
  if (at < stage.is_index_complete.size() && stage.is_index_complete[at]) return;
  if (index < most_indices) {
    if (at >= stage.is_index_complete.size()) stage.is_index_complete.resize(at + 1024);
    stage.is_index_complete[at] = true;
  }
  ++stage.completed_indices;
  note_progress(stage);
}

// The ends of the running tasks may be among the lost events. One that does come brings its task back.
void Tracker::on(const event::EventsDropped& dropped) {
  state_.application.dropped_events += dropped.count;
  for (auto& entry : state_.stages) {
    StageState& stage = entry.second;
    if (stage.counts.active == 0) continue;
    for (const TaskState& task : stage.tasks) {
      if (!task.has_ended()) count(stage, task.executor, {.started = -1, .active = -1});
    }
    retained_tasks_ -= std::erase_if(stage.tasks, [](const TaskState& task) { return !task.has_ended(); });
  }
}

// Each bound frees a fifth at a time, so that the work is constant for a task.
void Tracker::retain_tasks(StageState& growing) {
  if (ended_tasks(growing) > retention_.tasks_per_stage) {
    thin_out(growing, retention_.tasks_per_stage - retention_.tasks_per_stage / 5);
  }
  const auto ended = [this] {
    return retained_tasks_ - static_cast<std::size_t>(state_.totals.tasks.active);
  };
  if (ended() <= retention_.tasks) return;
  const std::size_t wanted = retention_.tasks - retention_.tasks / 5;
  for (const std::size_t least : {tasks_of_an_old_stage, std::size_t{0}}) {
    for (auto& [key, stage] : state_.stages) {
      if (ended() <= wanted) return;
      const std::size_t own = ended_tasks(stage);
      if (own > least) thin_out(stage, std::max(least, own - std::min(own, ended() - wanted)));
    }
  }
}

// A quarter of the room each is for the first failures and for the slowest; the newest get the rest.
void Tracker::thin_out(StageState& stage, std::size_t wanted) {
  std::deque<TaskState>& tasks = stage.tasks;
  std::vector<bool> is_kept(tasks.size());
  std::size_t kept = 0;
  const auto keep = [&](std::size_t index) {
    if (!is_kept[index]) ++kept;
    is_kept[index] = true;
  };
  const std::size_t quarter = (wanted + 2) / 4;
  std::vector<std::pair<Duration, std::size_t>> durations;
  for (std::size_t index = 0; const TaskState& task : tasks) {
    if (!task.has_ended()) {
      is_kept[index] = true;
    } else if (task.status == TaskStatus::failed && kept < quarter) {
      keep(index);
    } else {
      durations.emplace_back(task.duration({}), index);
    }
    ++index;
  }
  const auto slowest = durations.begin() + static_cast<std::ptrdiff_t>(std::min(quarter, durations.size()));
  std::nth_element(durations.begin(), slowest, durations.end(), std::greater<>());
  std::for_each(durations.begin(), slowest, [&](const auto& each) { keep(each.second); });
  for (std::size_t index = tasks.size(); index-- > 0 && kept < wanted;) keep(index);

  auto end = tasks.begin();
  for (std::size_t index = 0; const TaskState& task : tasks) {
    if (is_kept[index++]) *end++ = task;
  }
  const auto forgotten = tasks.end() - end;
  tasks.erase(end, tasks.end());
  stage.forgotten_tasks += forgotten;
  retained_tasks_ -= static_cast<std::size_t>(forgotten);
}

}  // namespace iskra::detail::status
