#pragma once

#include <cstddef>
#include <deque>

#include "status/store.hpp"

namespace iskra::detail::status {

/// Applies events to a State, and keeps it within its Retention. It takes them in any order and with gaps,
/// as a damaged log may hold them.
class Tracker final : public Listener {
 public:
  explicit Tracker(const Retention& retention) : retention_(retention) {}

  void on_event(const ListenerEvent& event) override;
  void set_clock(Instant now);
  const State& state() const { return state_; }

 private:
  void on(const event::ApplicationStart& start);
  void on(const event::EnvironmentUpdate& environment);
  void on(const event::ApplicationEnd& end);
  void on(const event::JobStart& start);
  void on(const event::JobEnd& end);
  void on(const event::StageSubmitted& submitted);
  void on(const event::StageCompleted& completed);
  void on(const event::ExecutorAdded& added);
  void on(const event::ExecutorRemoved& removed);
  void on(const event::BlockUpdated& update);
  void on(const event::RddUnpersisted& unpersisted);
  void on(const event::Recovery& recovery);
  void on(const event::ActorsUpdated& update);

  // In tracker_tasks.cpp.
  void on(const event::TaskStart& start);
  void on(const event::TaskGettingResult& getting);
  void on(const event::TaskEnd& end);
  void on(const event::EventsDropped& dropped);
  TaskState& add_task(StageState& stage, const TaskInfo& info);
  void count(StageState& stage, int executor, const TaskCounts& change);
  void complete_index(StageState& stage, int index);
  void retain_tasks(StageState& growing);
  void thin_out(StageState& stage, std::size_t wanted);

  UnixTime unix_time(Instant time) const { return time.time_since_epoch() + clock_offset_; }
  StageState& stage_for(const StageInfo& info);
  StageState* find_stage(const TaskInfo& task);
  void note_progress(const StageState& stage);
  void remove_block(CachedRdd& rdd, int partition, const std::string& executor);
  void retain_jobs_and_stages();

  template <class Visit>
  void for_jobs_of(const StageState& stage, const Visit& visit) {
    for (const JobId id : stage.jobs) {
      if (const auto job = state_.jobs.find(id); job != state_.jobs.end()) visit(job->second);
    }
  }

  Retention retention_;
  State state_;
  Duration clock_offset_{};
  UnixTime time_{};  ///< Of the event at hand.
  std::size_t retained_tasks_ = 0;
  std::deque<std::string> dead_executors_;
  std::deque<std::int64_t> ended_actors_;
};

}  // namespace iskra::detail::status
