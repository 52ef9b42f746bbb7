#pragma once

#include <iskra/scheduler/listener.hpp>

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "config/redaction.hpp"
#include "status/json_writer.hpp"

namespace iskra::detail::status {

/// Writes events as the lines of Spark's event log. It needs to hear all of an application's, in order.
class EventEncoder final : public Listener {
 public:
  /// Appends to `lines`, which must outlive it and may be emptied between events. `redaction` is for the
  /// properties of jobs.
  explicit EventEncoder(std::string& lines, Redaction redaction = {})
      : lines_(lines), json_(lines), redaction_(std::move(redaction)) {}

  void on_event(const ListenerEvent& event) override;

 private:
  void write(const event::ApplicationStart& start);
  void write(const event::EnvironmentUpdate& environment);
  void write(const event::ApplicationEnd& end);
  void write(const event::JobStart& start);
  void write(const event::JobEnd& end);
  void write(const event::StageSubmitted& submitted);
  void write(const event::StageCompleted& completed);
  void write(const event::ExecutorAdded& added);
  void write(const event::ExecutorRemoved& removed);
  void write(const event::BlockUpdated& update);
  void write(const event::RddUnpersisted& unpersisted);
  void write(const event::Recovery& recovery);
  void write(const event::ActorsUpdated& update);
  void write(const event::EventsDropped& dropped);

  // In event_encoder_tasks.cpp.
  void write(const event::TaskStart& start);
  void write(const event::TaskGettingResult& getting);
  void write(const event::TaskEnd& end);
  void write_task(const TaskInfo& task, Duration getting_result, Duration finish, bool failed, bool killed);
  void write_reason(const event::TaskEnd& end);

  JsonWriter& begin(std::string_view kind);
  /// Adds what Spark's milliseconds leave out: of the event's time, and then of `others`.
  void finish(std::initializer_list<Duration> others = {});

  void write_stage(const StageInfo& stage, bool is_completed);
  void write_properties(Properties properties);
  void write_level(bool uses_memory, bool uses_disk);
  void write_block_manager(std::string_view key, const std::string& executor);
  void write_block_manager_added(const std::string& executor, std::uint64_t memory_bytes);
  Duration unix_time(Instant time) const { return time.time_since_epoch() + clock_offset_; }

  std::string& lines_;
  JsonWriter json_;
  Redaction redaction_;
  Duration clock_offset_{};
  Duration time_{};  ///< Of the event at hand, since 1970.
  std::map<std::string, std::string, std::less<>> hosts_;
  std::map<TaskId, Duration> fetches_;
};

}  // namespace iskra::detail::status
