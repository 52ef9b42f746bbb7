#include "status/store.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "status/progress_bar.hpp"
#include "status/story.hpp"

namespace iskra::test {
namespace {

using namespace detail::status;

TEST_CASE("the store counts jobs, stages, tasks and blocks through failures") {
  Store store;
  tell_story(store);
  const auto state = store.read();
  const JobState& first = state->jobs.at(0);
  CHECK(first.status == JobStatus::succeeded);
  CHECK(first.group == "nightly");
  CHECK(first.counts.succeeded == 6);
  CHECK(first.counts.failed == 4);
  CHECK(first.failed_stages == 1);
  CHECK(first.completed_indices == first.tasks);
  CHECK(first.completed_stages == std::set{0, 1});
  CHECK(state->jobs.at(1).skipped_stages == std::set{2});
  CHECK(state->jobs.at(2).failure == unruly_text);
  CHECK(state->jobs.at(2).counts.killed == 1);
  CHECK(state->totals.tasks.active == 0);

  const StageState& maps = state->stages.at({0, 0});
  CHECK(maps.completed_indices == 2);
  CHECK(maps.causes.at(1).kind == "Resubmitted");
  CHECK(maps.causes.at(0).kind == "ExecutorLostFailure");
  CHECK(maps.totals.input_bytes == 2 + 102 + 202 + 302);
  CHECK(state->stages.at({1, 1}).longest_task == 41'007us);
  CHECK(state->stages.at({1, 1}).jobs == std::vector{0});

  CHECK(state->executors.at("1").removal_reason == "killed by SIGKILL");
  CHECK(state->executors.at("0").cached_memory_bytes == 700);
  CHECK(state->executors.at("0").cached_disk_bytes == 900);
  CHECK(state->rdds.at(1).cached_partitions == 2);
  CHECK(state->released_rdds.at(0).size.memory_bytes == 50);
  CHECK(state->actors.at(7).history.back().queued == 12);
  CHECK(*state->application.end - state->actors.at(7).info.last_restarts.at(0).time.time_since_epoch() ==
        3021us);
}

TEST_CASE("a job is as far as the latest attempts of its stages, whatever their indices") {
  Store store;
  Narrator story(store);
  const auto done = [&store](JobId job) { return store.read()->jobs.at(job).completed_indices; };
  StageInfo first = story.start_job(0, 10);
  for (int index = 0; index < 6; ++index) story.end_task(story.start_task(first, index));
  const TaskInfo zombie = story.start_task(first, 6);
  first.failure = "a fetch failed";
  story.tell(event::StageCompleted{first});
  CHECK(done(0) == 6);

  const StageInfo retry = story.submit({.id = 0, .attempt = 1, .tasks = 4});
  for (const int index : {1, 2, 3}) story.end_task(story.start_task(retry, index));
  CHECK(done(0) == 9);
  story.end_task(zombie);
  story.tell(event::StageCompleted{retry});
  CHECK(done(0) == 10);

  story.end_job(story.submit({.id = 0, .attempt = 2, .tasks = 5}));
  CHECK(done(0) == 10);
}

TEST_CASE("a job that shares a stage with an earlier one counts what was done before it came") {
  Store store;
  Narrator story(store);
  const StageInfo stage = story.start_job(0, 3);
  for (const int index : {0, 1}) story.end_task(story.start_task(stage, index));
  story.tell(event::JobStart{1, "second", {stage}, {}});
  CHECK(store.read()->jobs.at(1).completed_indices == 2);
  story.end_task(story.start_task(stage, 2));
  story.tell(event::StageCompleted{stage});
  story.tell(event::JobStart{2, "third", {stage}, {}});
  const auto state = store.read();
  for (const auto& [id, job] : state->jobs) {
    CHECK(job.completed_indices == 3);
    CHECK(job.completed_stages == std::set{0});
  }
}

TEST_CASE("a removed executor takes its blocks along") {
  Store store({.dead_executors = 1});
  Narrator story(store);
  story.submit({.rdds = {{.id = 5, .storage = StorageLevel::memory_only}}});
  for (const std::string executor : {"0", "1", "2"}) {
    story.tell(event::ExecutorAdded{executor});
    story.tell(event::BlockUpdated{5, executor == "0" ? 0 : 1, executor, true, 10, 0});
  }
  for (const char* executor : {"0", "1"}) story.tell(event::ExecutorRemoved{executor});
  const auto state = store.read();
  CHECK(state->rdds.at(5).cached_partitions == 1);
  CHECK(state->rdds.at(5).size.memory_bytes == 10);
  CHECK_FALSE(state->executors.contains("0"));
  CHECK(state->executors.contains("1"));
}

TEST_CASE("history is bounded, and what still runs stays") {
  Store store({.jobs = 5, .stages = 7, .tasks = 20, .ended_actors = 2});
  Narrator story(store);
  story.start_task(story.start_job(0, 1), 0);
  for (int id = 1; id <= 100; ++id) {
    const StageInfo stage = story.start_job(id, 10);
    for (int index = 0; index < 10; ++index) story.end_task(story.start_task(stage, index));
    story.end_job(stage);
    story.tell(event::ActorsUpdated{{{.id = id, .state = "STOPPED"}, {.id = 0, .state = "RUNNING"}}});
  }
  const auto state = store.read();
  CHECK(state->jobs.size() == 5);
  CHECK(state->stages.size() == 7);
  CHECK(state->jobs.contains(0));
  CHECK(state->stages.at({0, 0}).tasks.size() == 1);
  CHECK(state->stages.at({100, 0}).tasks.size() == 10);
  std::size_t tasks = 0;
  for (const auto& [key, stage] : state->stages) tasks += stage.tasks.size();
  CHECK(tasks <= 21);
  CHECK(state->totals.tasks.succeeded == 1000);
  CHECK(state->actors.size() == 3);
  CHECK(state->actors.at(0).history.size() == 60);
}

TEST_CASE("a stage with too many tasks keeps the running, the failed and the slow, and exact totals") {
  Store store({.tasks_per_stage = 100});
  Narrator story(store);
  const StageInfo stage = story.start_job(0, 5000);
  story.start_task(stage, 0);
  story.end_task(story.start_task(stage, 1), ExceptionFailure{"first", "text"});
  story.end_task(story.start_task(stage, 2), TaskSuccess{}, 9s);
  for (int index = 3; index < 5000; ++index) {
    const TaskInfo task = story.start_task(stage, index);
    index % 10 == 0 ? story.end_task(task, ExceptionFailure{"other", std::to_string(index)})
                    : story.end_task(task);
  }
  const auto state = store.read();
  const StageState& kept = state->stages.at({0, 0});
  REQUIRE(kept.tasks.size() <= 101);
  CHECK(kept.tasks.at(2).id == 2);
  CHECK(kept.tasks.back().id == 4999);
  CHECK(std::ssize(kept.tasks) + kept.forgotten_tasks == 5000);
  CHECK(kept.counts.failed == 500);
  CHECK(kept.causes.size() == 101);
  CHECK(kept.causes.back().tasks == 400);
}

TEST_CASE("lost task events leave nothing running for ever") {
  Store store;
  Narrator story(store);
  const StageInfo stage = story.start_job(0, 10);
  story.start_task(stage, 0);
  const TaskInfo survivor = story.start_task(stage, 1);
  story.tell(event::EventsDropped{17});
  story.end_task(survivor);
  story.end_job(stage);
  const auto state = store.read();
  CHECK(state->jobs.at(0).counts.active == 0);
  CHECK(state->jobs.at(0).completed_indices == 10);
  CHECK(state->stages.at({0, 0}).tasks.size() == 1);
  CHECK(state->application.dropped_events == 17);
}

TEST_CASE("the progress bar shows up to three stages, each after half a second, within the width") {
  StageProgress progress;
  Narrator story(progress);
  const StageInfo stage = story.start_job(3, 4);
  const TaskInfo lost = story.start_task(stage, 0);
  story.end_task(lost);
  for (const int index : {1, 1, 2}) story.end_task(story.start_task(stage, index));
  story.end_task(lost, Resubmitted{});
  story.start_task(stage, 3);
  CHECK(progress.line(story.now, 30).empty());
  CHECK(progress.line(story.now + 1s, 31) == "[Stage 3:=====>    (2 + 1) / 4]");
  CHECK(progress.line(story.now + 1s, 12) == "[Stage 3:(2 ");
  story.end_job(stage);
  CHECK_FALSE(progress.has_stages());
  for (int id = 4; id < 8; ++id) story.start_job(id, 1);
  CHECK(progress.line(story.now + 1s, 70) ==
        "[Stage 4:> (0 + 0) / 1][Stage 5:> (0 + 0) / 1][Stage 6:> (0 + 0) / 1]");
}

}  // namespace
}  // namespace iskra::test
