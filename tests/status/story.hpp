#pragma once

#include <iskra/scheduler/listener.hpp>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace iskra::test {

using namespace std::chrono_literals;

/// Tells a listener events, a little over a millisecond apart.
class Narrator {
 public:
  explicit Narrator(Listener& listener) : listener_(listener) {}

  void tell(ListenerEvent::What what) { listener_.on_event({now += 1007us, std::move(what)}); }

  /// Starts a job of one stage, both with this id.
  StageInfo start_job(int id, int tasks);
  void end_job(const StageInfo& stage);
  StageInfo submit(StageInfo stage, const Properties& properties = {});
  TaskInfo start_task(const StageInfo& stage, int index, const std::string& executor = "0", int attempt = 0);
  /// Its metrics all differ, and grow with its id.
  void end_task(const TaskInfo& task, TaskEndReason reason = TaskSuccess{}, Duration run_time = 300us);

  Instant now{5s};

 private:
  Listener& listener_;
  TaskId next_task_ = 0;
};

inline constexpr const char* unruly_text = "<i>\"a\\b\"</i>\n\t\x1b[0m é";

/// The application "story", with every kind of event and every way for a task to end. Job 0 loses an executor
/// and runs its map stage twice, job 1 skips that stage, and job 2 fails.
void tell_story(Listener& listener);

}  // namespace iskra::test
