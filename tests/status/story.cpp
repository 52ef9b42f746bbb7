#include "status/story.hpp"

namespace iskra::test {

StageInfo Narrator::submit(StageInfo stage, const Properties& properties) {
  stage.submission_time = now + 1007us;
  tell(event::StageSubmitted{stage, properties});
  return stage;
}

StageInfo Narrator::start_job(int id, int tasks) {
  const StageInfo stage{.id = id, .name = "count", .tasks = tasks};
  tell(event::JobStart{id, stage.name, {stage}, {}});
  return submit(stage);
}

void Narrator::end_job(const StageInfo& stage) {
  tell(event::StageCompleted{stage});
  tell(event::JobEnd{stage.id, stage.failure});
}

TaskInfo Narrator::start_task(const StageInfo& stage, int index, const std::string& executor, int attempt) {
  TaskInfo task{next_task_++, stage.id,    stage.attempt, stage.kind,         index,
                index,        attempt,     executor,      "host-" + executor, TaskLocality::node_local,
                false,        now + 1007us};
  tell(event::TaskStart{task});
  return task;
}

void Narrator::end_task(const TaskInfo& task, TaskEndReason reason, Duration run_time) {
  now += run_time;
  const auto n = static_cast<std::uint64_t>(task.id) * 100;
  const TaskMetrics metrics{20us,  run_time, 30ns,  40us,   n + 1,  n + 2,  n + 3,  n + 4,  n + 5, n + 6,
                            n + 7, n + 8,    n + 9, n + 10, n + 11, n + 12, n + 13, n + 14, n + 15};
  const bool has_metrics = !std::holds_alternative<Resubmitted>(reason);
  tell(event::TaskEnd{task, std::move(reason), has_metrics ? metrics : TaskMetrics{}});
}

void tell_story(Listener& listener) {
  Narrator story(listener);
  story.tell(event::ApplicationStart{"story",
                                     unruly_text,
                                     "ada",
                                     "",
                                     "0.1.0",
                                     1'738'315'800'000'250us,
                                     "::1",
                                     1 << 30,
                                     {{"stderr", "/logs/driver"}}});
  story.tell(event::EnvironmentUpdate{{{"spark.master", "local-cluster[2,2,512]"}}, {{"os.name", "Linux"}}});
  for (const std::string id : {"0", "1"}) {
    story.tell(event::ExecutorAdded{id, "host-" + id, 2, {{"stderr", "/logs/" + id}}, 512 << 20});
  }
  const RddInfo lines{0, "text_file", {}, StorageLevel::none, 2};
  const RddInfo counts{1, "reduce_by_key", {0}, StorageLevel::memory_and_disk, 2};
  StageInfo maps{.id = 0, .name = "text_file", .kind = TaskKind::shuffle_map, .tasks = 2, .rdds = {lines}};
  StageInfo results{.id = 1, .name = "count at story.cpp:1", .tasks = 2, .parents = {0}, .rdds = {counts}};
  const Properties labels{{job_group_property, "nightly"}, {"spark.job.description", "count words"}};
  story.tell(event::JobStart{0, results.name, {maps, results}, labels});

  maps = story.submit(maps, labels);
  const TaskInfo first = story.start_task(maps, 0, "1");
  story.end_task(first);
  story.end_task(story.start_task(maps, 1, "1"), ExecutorLostFailure{"1", true, "killed by SIGKILL"});
  story.end_task(first, Resubmitted{});
  story.tell(event::Recovery{RecoveryPath::executor_lost, std::nullopt, "1", "killed by SIGKILL"});
  story.tell(event::ExecutorRemoved{"1", "killed by SIGKILL"});
  for (const int index : {0, 1}) story.end_task(story.start_task(maps, index, "0", 1));
  story.tell(event::StageCompleted{maps});

  results = story.submit(results, labels);
  story.end_task(story.start_task(results, 0), FetchFailure{0, 1, 0, "0", "damaged"});
  results.failure = "a fetch failed";
  story.tell(event::StageCompleted{results});
  story.tell(event::Recovery{RecoveryPath::stage_resubmission, 1, "", "attempt 1"});
  maps.attempt = maps.tasks = results.attempt = 1;
  maps = story.submit(maps, labels);
  story.end_task(story.start_task(maps, 0));
  story.tell(event::StageCompleted{maps});
  results.failure.reset();
  results = story.submit(results, labels);
  story.tell(event::BlockUpdated{1, 0, "0", true, 700, 0});
  story.tell(event::BlockUpdated{1, 1, "0", true, 0, 900});
  story.end_task(story.start_task(results, 0), TaskResultLost{"timed out"});
  story.end_task(story.start_task(results, 0, "0", 1), TaskSuccess{}, 40ms);
  const TaskInfo large = story.start_task(results, 1);
  story.tell(event::TaskGettingResult{large});
  story.end_task(large);
  story.tell(event::StageCompleted{results});
  story.tell(event::JobEnd{0, std::nullopt});

  const StageInfo skipped{
      .id = 2, .name = "text_file", .kind = TaskKind::shuffle_map, .tasks = 2, .rdds = {lines}};
  const RddInfo sorted{2, "map", {1}, StorageLevel::memory_only, 1};
  StageInfo save{
      .id = 3, .name = "save at story.cpp:2", .tasks = 1, .parents = {2}, .rdds = {counts, sorted}};
  story.tell(event::JobStart{1, save.name, {skipped, save}, {}});
  save = story.submit(save);
  story.end_task(story.start_task(save, 0), TaskCommitDenied{});
  story.tell(event::BlockUpdated{2, 0, "0", true, 50, 0});
  story.end_task(story.start_task(save, 0, "0", 1));
  story.tell(event::StageCompleted{save});
  story.tell(event::JobEnd{1, std::nullopt});
  story.tell(event::RddUnpersisted{2});

  StageInfo doomed{.id = 4, .name = "collect at story.cpp:3", .tasks = 2, .rdds = {lines}};
  story.tell(event::JobStart{2, doomed.name, {doomed}, {}});
  doomed = story.submit(doomed);
  const TaskInfo bystander = story.start_task(doomed, 0);
  story.end_task(story.start_task(doomed, 1), ExceptionFailure{"std::runtime_error", unruly_text});
  doomed.failure = unruly_text;
  story.tell(event::StageCompleted{doomed});
  story.tell(event::JobEnd{2, unruly_text});
  story.end_task(bystander, TaskKilled{"the stage failed"});

  ActorInfo bank{.id = 7, .name = unruly_text, .parent = "root", .shards = 4, .state = "RUNNING"};
  bank.places = {{"0", 4, 30, 12, 250.5}};
  bank.handled = 1000;
  bank.restarts = 1;
  bank.last_restarts = {{story.now, "bank#2", "1", "its executor was lost"}};
  story.tell(event::ActorsUpdated{{bank}});
  story.tell(event::EventsDropped{3});
  story.tell(event::ApplicationEnd{0});
}

}  // namespace iskra::test
