// The events of tasks, which are nearly all of a log, and so are laid out by hand.
#include <array>
#include <charconv>
#include <cstring>

#include "status/event_encoder.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

template <std::size_t Size>
char* put_piece(char* end, const char (&literal)[Size]) {
  std::memcpy(end, literal, Size - 1);
  return end + Size - 1;
}

char* put_piece(char* end, bool flag) { return flag ? put_piece(end, "true") : put_piece(end, "false"); }

char* put_piece(char* end, std::integral auto number) { return std::to_chars(end, end + 20, number).ptr; }

/// Appends literals, numbers and bools, with one check for room.
template <class... Pieces>
void append_pieces(std::string& lines, const Pieces&... pieces) {
  std::array<char, ((sizeof(Pieces) + 20) + ...)> room;
  char* end = room.data();
  ((end = put_piece(end, pieces)), ...);
  lines.append(room.data(), static_cast<std::size_t>(end - room.data()));
}

std::int64_t leftover_micros(Duration span) {
  return (span - std::chrono::milliseconds(whole_ms(span))).count() / 1000;
}

}  // namespace

void EventEncoder::finish(std::initializer_list<Duration> others) {
  append_pieces(lines_, R"(,"Iskra Micros":[)", leftover_micros(time_));
  for (const Duration other : others) append_pieces(lines_, ",", leftover_micros(other));
  append_pieces(lines_, "]}\n");
}

void EventEncoder::write_task(const TaskInfo& task, Duration getting_result, Duration finish, bool failed,
                              bool killed) {
  append_pieces(lines_, R"(,"Task Info":{"Task ID":)", task.id, R"(,"Index":)", task.index, R"(,"Attempt":)",
                task.attempt, R"(,"Partition ID":)", task.partition, R"(,"Launch Time":)",
                whole_ms(unix_time(task.launch_time)), R"(,"Executor ID":)");
  json_.value(task.executor);
  append_pieces(lines_, R"(,"Host":)");
  json_.value(task.host);
  append_pieces(lines_, R"(,"Locality":")");
  lines_ += name_of(task.locality);
  append_pieces(lines_, R"(","Speculative":)", task.speculative, R"(,"Getting Result Time":)",
                whole_ms(getting_result), R"(,"Finish Time":)", whole_ms(finish), R"(,"Failed":)", failed,
                R"(,"Killed":)", killed, R"(,"Accumulables":[]})");
}

void EventEncoder::write(const event::TaskStart& start) {
  append_pieces(lines_, R"({"Event":"SparkListenerTaskStart","Stage ID":)", start.task.stage,
                R"(,"Stage Attempt ID":)", start.task.stage_attempt);
  write_task(start.task, {}, {}, false, false);
  finish();
}

void EventEncoder::write(const event::TaskGettingResult& getting) {
  fetches_[getting.task.id] = time_;
  append_pieces(lines_, R"({"Event":"SparkListenerTaskGettingResult","Stage ID":)", getting.task.stage,
                R"(,"Stage Attempt ID":)", getting.task.stage_attempt);
  write_task(getting.task, time_, {}, false, false);
  finish({unix_time(getting.task.launch_time)});
}

void EventEncoder::write_reason(const event::TaskEnd& end) {
  json_.field("Reason", end_reason_names.at(end.reason.index()));
  if (const auto* thrown = std::get_if<ExceptionFailure>(&end.reason)) {
    json_.field("Class Name", thrown->class_name)
        .field("Description", thrown->description)
        .raw(R"("Stack Trace":[],"Accumulator Updates":[])");
  } else if (const auto* fetch = std::get_if<FetchFailure>(&end.reason)) {
    write_block_manager("Block Manager Address", fetch->executor);
    json_.field("Shuffle ID", fetch->shuffle)
        .field("Map ID", fetch->map_partition)
        .field("Map Index", fetch->map_partition)
        .field("Reduce ID", fetch->reduce_partition)
        .field("Message", fetch->message);
  } else if (const auto* killed = std::get_if<TaskKilled>(&end.reason)) {
    json_.field("Kill Reason", killed->reason).raw(R"("Accumulator Updates":[])");
  } else if (std::holds_alternative<TaskCommitDenied>(end.reason)) {
    // Spark's "Job ID" here is the stage.
    json_.field("Job ID", end.task.stage)
        .field("Partition ID", end.task.partition)
        .field("Attempt Number", end.task.attempt);
  } else if (const auto* result = std::get_if<TaskResultLost>(&end.reason)) {
    json_.field("Message", result->message);
  } else if (const auto* lost = std::get_if<ExecutorLostFailure>(&end.reason)) {
    json_.field("Executor ID", lost->executor)
        .field("Exit Caused By App", lost->charged)
        .field("Loss Reason", lost->message);
  }
}

void EventEncoder::write(const event::TaskEnd& end) {
  const TaskInfo& task = end.task;
  const TaskMetrics& metrics = end.metrics;
  const bool succeeded = std::holds_alternative<TaskSuccess>(end.reason);
  append_pieces(lines_, R"({"Event":"SparkListenerTaskEnd","Stage ID":)", task.stage,
                R"(,"Stage Attempt ID":)", task.stage_attempt);
  lines_ +=
      task.kind == TaskKind::result ? R"(,"Task Type":"ResultTask")" : R"(,"Task Type":"ShuffleMapTask")";
  if (succeeded) {
    append_pieces(lines_, R"(,"Task End Reason":{"Reason":"Success"})");
  } else {
    json_.field("Task End Reason", [&] { write_reason(end); });
  }
  const auto fetch = fetches_.extract(task.id);
  write_task(task, fetch.empty() ? Duration() : fetch.mapped(), time_, !succeeded && !is_kill(end.reason),
             is_kill(end.reason));
  // Spark would take a second set of metrics for a correction of the first.
  if (!std::holds_alternative<Resubmitted>(end.reason)) {
    // clang-format off
    append_pieces(lines_,
        R"(,"Task Metrics":{"Executor Deserialize Time":)", whole_ms(metrics.deserialize_time),
        R"(,"Executor Deserialize CPU Time":0,"Executor Run Time":)", whole_ms(metrics.run_time),
        R"(,"Executor CPU Time":0,"Peak Execution Memory":)", metrics.peak_memory_bytes,
        R"(,"Result Size":)", metrics.result_bytes,
        R"(,"JVM GC Time":0,"Result Serialization Time":0,"Memory Bytes Spilled":)", metrics.memory_bytes_spilled,
        R"(,"Disk Bytes Spilled":)", metrics.disk_bytes_spilled,
        R"(,"Shuffle Read Metrics":{"Remote Blocks Fetched":)", metrics.remote_blocks_fetched,
        R"(,"Local Blocks Fetched":)", metrics.local_blocks_fetched,
        R"(,"Fetch Wait Time":)", whole_ms(metrics.fetch_wait_time),
        R"(,"Remote Bytes Read":)", metrics.remote_bytes_read,
        R"(,"Remote Bytes Read To Disk":0,"Local Bytes Read":)", metrics.local_bytes_read,
        R"(,"Total Records Read":)", metrics.shuffle_records_read,
        R"(},"Shuffle Write Metrics":{"Shuffle Bytes Written":)", metrics.shuffle_bytes_written,
        R"(,"Shuffle Write Time":)", metrics.shuffle_write_time.count(),
        R"(,"Shuffle Records Written":)", metrics.shuffle_records_written,
        R"(},"Input Metrics":{"Bytes Read":)", metrics.input_bytes,
        R"(,"Records Read":)", metrics.input_records,
        R"(},"Output Metrics":{"Bytes Written":)", metrics.output_bytes,
        R"(,"Records Written":)", metrics.output_records,
        R"(},"Updated Blocks":[]})");
    // clang-format on
  }
  finish({unix_time(task.launch_time), metrics.deserialize_time, metrics.run_time, metrics.fetch_wait_time});
}

}  // namespace iskra::detail::status
