#include "status/event_decoder.hpp"

#include <simdjson.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

#include "config/values.hpp"

namespace iskra::detail::status {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

/// A JSON object. A getter without a default refuses a missing field; all refuse one of another type.
class Fields {
 public:
  Fields() = default;
  Fields(simdjson::dom::element element, std::string_view name)
      : object_(as<simdjson::dom::object>(element, name)) {}

  bool has(std::string_view key) const { return find(key).has_value(); }

  std::string text(std::string_view key) const { return std::string(as<std::string_view>(need(key), key)); }
  std::string text_or_empty(std::string_view key) const { return has(key) ? text(key) : ""; }
  bool flag(std::string_view key) const { return get(key, false); }
  double real(std::string_view key) const { return get(key, 0.0); }
  std::int64_t wide(std::string_view key) const { return as<std::int64_t>(need(key), key); }
  int number(std::string_view key) const { return narrow(wide(key), key); }
  int number(std::string_view key, int fallback) const {
    return narrow(get<std::int64_t>(key, fallback), key);
  }

  /// Spark writes -1 for some that it does not know.
  std::uint64_t amount(std::string_view key) const {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(get<std::int64_t>(key, 0), 0));
  }

  /// From milliseconds.
  Duration span(std::string_view key) const {
    constexpr std::uint64_t year_2100 = 4'102'444'800'000;
    const std::uint64_t count = amount(key);
    if (count > year_2100) refuse(key, "is out of range");
    return milliseconds(count);
  }

  /// Has no fields if it is missing.
  Fields object(std::string_view key) const {
    const auto element = find(key);
    return element ? Fields(*element, key) : Fields();
  }

  Properties texts(std::string_view key) const {
    Properties all;
    if (const Fields map = object(key); map.object_) {
      for (const auto entry : *map.object_) {
        if (!entry.value.is_null()) all.emplace(entry.key, as<std::string_view>(entry.value, entry.key));
      }
    }
    return all;
  }

  std::vector<int> numbers(std::string_view key) const {
    return elements(key, [key](auto each) { return narrow(as<std::int64_t>(each, key), key); });
  }

  template <class Read>
  auto objects(std::string_view key, const Read& read) const {
    return elements(key, [&](auto each) { return read(Fields(each, key)); });
  }

  [[noreturn]] static void refuse(std::string_view key, std::string_view why) {
    throw Error(ErrorKind::corrupt, concat(quote(key), ' ', why));
  }

 private:
  template <class T>
  static T as(simdjson::dom::element element, std::string_view key) {
    T value{};
    if (element.get(value) != simdjson::SUCCESS) refuse(key, "has the wrong type");
    return value;
  }

  static int narrow(std::int64_t value, std::string_view key) {
    if (!std::in_range<int>(value)) refuse(key, "is out of range");
    return static_cast<int>(value);
  }

  std::optional<simdjson::dom::element> find(std::string_view key) const {
    simdjson::dom::element element;
    if (!object_ || object_->at_key(key).get(element) != simdjson::SUCCESS || element.is_null())
      return std::nullopt;
    return element;
  }

  simdjson::dom::element need(std::string_view key) const {
    const auto element = find(key);
    if (!element) refuse(key, "is missing");
    return *element;
  }

  template <class T>
  T get(std::string_view key, T fallback) const {
    const auto element = find(key);
    return element ? as<T>(*element, key) : fallback;
  }

  template <class Read>
  auto elements(std::string_view key, const Read& read) const
      -> std::vector<std::invoke_result_t<const Read&, simdjson::dom::element>> {
    std::vector<std::invoke_result_t<const Read&, simdjson::dom::element>> all;
    if (const auto list = find(key)) {
      for (const simdjson::dom::element each : as<simdjson::dom::array>(*list, key))
        all.push_back(read(each));
    }
    return all;
  }

  std::optional<simdjson::dom::object> object_;
};

RddInfo decode_rdd(const Fields& rdd) {
  const Fields level = rdd.object("Storage Level");
  const bool on_disk = level.flag("Use Disk");
  using enum StorageLevel;
  return {rdd.number("RDD ID"), rdd.text_or_empty("Name"), rdd.numbers("Parent IDs"),
          level.flag("Use Memory") ? (on_disk ? memory_and_disk : memory_only) : (on_disk ? disk_only : none),
          rdd.number("Number of Partitions", 0)};
}

StageInfo decode_stage(const Fields& fields) {
  StageInfo stage{.id = fields.number("Stage ID"),
                  .attempt = fields.number("Stage Attempt ID", 0),
                  .name = fields.text("Stage Name"),
                  .kind = fields.flag("Iskra Writes Shuffle") ? TaskKind::shuffle_map : TaskKind::result,
                  .tasks = fields.number("Number of Tasks"),
                  .parents = fields.numbers("Parent IDs"),
                  .rdds = fields.objects("RDD Info", decode_rdd)};
  std::ranges::sort(stage.rdds, {}, &RddInfo::id);
  if (fields.has("Submission Time")) stage.submission_time = Instant(fields.span("Submission Time"));
  if (fields.has("Failure Reason")) stage.failure = fields.text("Failure Reason");
  return stage;
}

template <class Enum>
std::optional<Enum> named(std::string_view name, int count) {
  for (int each = 0; each < count; ++each) {
    if (name_of(static_cast<Enum>(each)) == name) return static_cast<Enum>(each);
  }
  return std::nullopt;
}

TaskInfo decode_task(const Fields& line, const Fields& task, Duration launch_micros) {
  const int index = task.number("Index");
  const int partition = task.number("Partition ID", -1);
  return {
      .id = task.wide("Task ID"),
      .stage = line.number("Stage ID"),
      .stage_attempt = line.number("Stage Attempt ID", 0),
      .kind = line.text_or_empty("Task Type") == "ShuffleMapTask" ? TaskKind::shuffle_map : TaskKind::result,
      .index = index,
      .partition = partition < 0 ? index : partition,
      .attempt = task.number("Attempt", 0),
      .executor = task.text("Executor ID"),
      .host = task.text("Host"),
      .locality = named<TaskLocality>(task.text_or_empty("Locality"), static_cast<int>(TaskLocality::any))
                      .value_or(TaskLocality::any),
      .speculative = task.flag("Speculative"),
      .launch_time = Instant(task.span("Launch Time") + launch_micros)};
}

TaskEndReason decode_reason(const Fields& reason) {
  const std::string kind = reason.text("Reason");
  if (kind == "Success") return TaskSuccess{};
  if (kind == "Resubmitted") return Resubmitted{};
  if (kind == "TaskKilled") return TaskKilled{reason.text_or_empty("Kill Reason")};
  if (kind == "TaskCommitDenied") return TaskCommitDenied{};
  if (kind == "TaskResultLost") return TaskResultLost{reason.text_or_empty("Message")};
  if (kind == "ExecutorLostFailure") {
    return ExecutorLostFailure{reason.text_or_empty("Executor ID"), reason.flag("Exit Caused By App"),
                               reason.text_or_empty("Loss Reason")};
  }
  if (kind == "FetchFailed") {
    return FetchFailure{
        reason.number("Shuffle ID"), reason.number("Map Index", -1), reason.number("Reduce ID"),
        reason.object("Block Manager Address").text_or_empty("Executor ID"), reason.text_or_empty("Message")};
  }
  return ExceptionFailure{reason.has("Class Name") ? reason.text("Class Name") : kind,
                          reason.text_or_empty("Description")};
}

ActorInfo decode_actor(const Fields& actor) {
  const auto place = [](const Fields& each) {
    return ActorPlace{each.text("Executor ID"), each.number("Shards"), each.wide("Actors"),
                      each.wide("Queued"), each.real("Messages Per Second")};
  };
  const auto restart = [](const Fields& each) {
    return ActorRestart{Instant(each.span("Timestamp")), each.text("Name"), each.text("Executor ID"),
                        each.text("Cause")};
  };
  return {.id = actor.wide("Actor ID"),
          .name = actor.text("Name"),
          .parent = actor.text("Parent"),
          .shards = actor.number("Shards"),
          .state = actor.text("State"),
          .exit_reason = actor.text("Exit Reason"),
          .places = actor.objects("Places", place),
          .handled = actor.wide("Handled"),
          .restarts = actor.wide("Restarts"),
          .dead_members = actor.wide("Dead Members"),
          .last_restarts = actor.objects("Last Restarts", restart)};
}

class LineDecoder {
 public:
  explicit LineDecoder(const Fields& line) : line_(line), micros_(line.numbers("Iskra Micros")) {}

  std::optional<ListenerEvent> decode() const {
    const std::string whole_kind = line_.text("Event");
    std::string_view kind = whole_kind;
    if (kind.starts_with("SparkListener")) kind.remove_prefix(std::string_view("SparkListener").size());
    if (kind == "TaskEnd") return task_end();
    if (kind == "TaskStart") return task_start();
    // Spark's does not name the stage.
    if (kind == "TaskGettingResult" && line_.has("Stage ID")) return getting_result();
    if (kind == "JobStart") return job_start();
    if (kind == "JobEnd") return job_end();
    if (kind == "StageSubmitted") return stage_submitted();
    if (kind == "StageCompleted") {
      const Fields stage = line_.object("Stage Info");
      return ListenerEvent{time(stage, "Completion Time"), event::StageCompleted{decode_stage(stage)}};
    }
    if (kind == "BlockUpdated") return block_updated();
    if (kind == "UnpersistRDD") return stamped(event::RddUnpersisted{line_.number("RDD ID")});
    if (kind == "ExecutorAdded") {
      const Fields info = line_.object("Executor Info");
      return stamped(event::ExecutorAdded{line_.text("Executor ID"), info.text("Host"),
                                          info.number("Total Cores"), info.texts("Log Urls"),
                                          line_.amount("Iskra Memory")});
    }
    if (kind == "ExecutorRemoved") {
      return stamped(
          event::ExecutorRemoved{line_.text("Executor ID"), line_.text_or_empty("Removed Reason")});
    }
    if (kind == "ApplicationStart") return application_start();
    if (kind == "ApplicationEnd") {
      return stamped(event::ApplicationEnd{line_.has("ExitCode") ? std::optional(line_.number("ExitCode"))
                                                                 : std::nullopt});
    }
    if (kind == "EnvironmentUpdate") {
      return stamped(
          event::EnvironmentUpdate{line_.texts("Spark Properties"), line_.texts("System Properties")});
    }
    if (kind == "IskraRecovery") return recovery();
    if (kind == "IskraActorsUpdated")
      return stamped(event::ActorsUpdated{line_.objects("Actors", decode_actor)});
    if (kind == "IskraEventsDropped") return stamped(event::EventsDropped{line_.amount("Count")});
    return std::nullopt;
  }

 private:
  Duration micros(std::size_t index) const {
    return microseconds(index < micros_.size() ? micros_[index] : 0);
  }
  Instant time(const Fields& holder, std::string_view key) const {
    return Instant(holder.span(key) + micros(0));
  }
  ListenerEvent stamped(ListenerEvent::What what) const {
    return {time(line_, "Timestamp"), std::move(what)};
  }

  ListenerEvent application_start() const {
    return stamped(event::ApplicationStart{.id = line_.text_or_empty("App ID"),
                                           .name = line_.text("App Name"),
                                           .user = line_.text_or_empty("User"),
                                           .attempt = line_.text_or_empty("App Attempt ID"),
                                           .version = line_.text_or_empty("Iskra Version"),
                                           .unix_time = time(line_, "Timestamp").time_since_epoch(),
                                           .driver_host = line_.text_or_empty("Iskra Host"),
                                           .driver_memory_bytes = line_.amount("Iskra Memory"),
                                           .driver_logs = line_.texts("Driver Logs")});
  }

  ListenerEvent job_start() const {
    event::JobStart start{
        line_.number("Job ID"), {}, line_.objects("Stage Infos", decode_stage), line_.texts("Properties")};
    std::ranges::sort(start.stages, {}, &StageInfo::id);
    if (!start.stages.empty()) start.name = start.stages.back().name;
    return {time(line_, "Submission Time"), std::move(start)};
  }

  ListenerEvent job_end() const {
    event::JobEnd end{line_.number("Job ID"), std::nullopt};
    const Fields result = line_.object("Job Result");
    if (result.text("Result") != "JobSucceeded")
      end.failure = result.object("Exception").text_or_empty("Message");
    return {time(line_, "Completion Time"), std::move(end)};
  }

  ListenerEvent stage_submitted() const {
    const Fields fields = line_.object("Stage Info");
    event::StageSubmitted submitted{decode_stage(fields), line_.texts("Properties")};
    const Instant now = time(fields, "Submission Time");
    if (submitted.stage.submission_time) submitted.stage.submission_time = now;
    return {now, std::move(submitted)};
  }

  ListenerEvent task_start() const {
    event::TaskStart start{decode_task(line_, line_.object("Task Info"), micros(0))};
    return {start.task.launch_time, std::move(start)};
  }

  ListenerEvent getting_result() const {
    const Fields task = line_.object("Task Info");
    return {time(task, "Getting Result Time"), event::TaskGettingResult{decode_task(line_, task, micros(1))}};
  }

  ListenerEvent task_end() const {
    const Fields task = line_.object("Task Info");
    const Fields all = line_.object("Task Metrics");
    const Fields read = all.object("Shuffle Read Metrics");
    const Fields written = all.object("Shuffle Write Metrics");
    const Fields input = all.object("Input Metrics");
    const Fields output = all.object("Output Metrics");
    const TaskMetrics metrics{.deserialize_time = all.span("Executor Deserialize Time") + micros(2),
                              .run_time = all.span("Executor Run Time") + micros(3),
                              .shuffle_write_time = Duration(written.amount("Shuffle Write Time")),
                              .fetch_wait_time = read.span("Fetch Wait Time") + micros(4),
                              .result_bytes = all.amount("Result Size"),
                              .input_bytes = input.amount("Bytes Read"),
                              .input_records = input.amount("Records Read"),
                              .output_bytes = output.amount("Bytes Written"),
                              .output_records = output.amount("Records Written"),
                              .shuffle_bytes_written = written.amount("Shuffle Bytes Written"),
                              .shuffle_records_written = written.amount("Shuffle Records Written"),
                              .shuffle_records_read = read.amount("Total Records Read"),
                              .local_blocks_fetched = read.amount("Local Blocks Fetched"),
                              .local_bytes_read = read.amount("Local Bytes Read"),
                              .remote_blocks_fetched = read.amount("Remote Blocks Fetched"),
                              .remote_bytes_read = read.amount("Remote Bytes Read"),
                              .memory_bytes_spilled = all.amount("Memory Bytes Spilled"),
                              .disk_bytes_spilled = all.amount("Disk Bytes Spilled"),
                              .peak_memory_bytes = all.amount("Peak Execution Memory")};
    return {time(task, "Finish Time"),
            event::TaskEnd{decode_task(line_, task, micros(1)),
                           decode_reason(line_.object("Task End Reason")), metrics}};
  }

  std::optional<ListenerEvent> block_updated() const {
    const Fields info = line_.object("Block Updated Info");
    const std::string block = info.text("Block ID");
    if (!block.starts_with("rdd_")) return std::nullopt;
    const std::size_t last = block.rfind('_');
    const std::int64_t rdd = parse_int(block.substr(4, last - 4)).value_or(-1);
    const std::int64_t partition = parse_int(block.substr(last + 1)).value_or(-1);
    if (std::min(rdd, partition) < 0 || !std::in_range<int>(std::max(rdd, partition))) {
      Fields::refuse("Block ID", "names no partition");
    }
    const Fields level = info.object("Storage Level");
    return stamped(event::BlockUpdated{static_cast<RddId>(rdd), static_cast<int>(partition),
                                       info.object("Block Manager ID").text("Executor ID"),
                                       level.flag("Use Memory") || level.flag("Use Disk"),
                                       info.amount("Memory Size"), info.amount("Disk Size")});
  }

  std::optional<ListenerEvent> recovery() const {
    const auto path = named<RecoveryPath>(line_.text("Path"), recovery_path_count);
    if (!path) return std::nullopt;
    return stamped(
        event::Recovery{*path, line_.has("Stage ID") ? std::optional(line_.number("Stage ID")) : std::nullopt,
                        line_.text("Executor ID"), line_.text("Detail")});
  }

  Fields line_;
  std::vector<int> micros_;
};

}  // namespace

struct EventDecoder::Parser : simdjson::dom::parser {};

EventDecoder::EventDecoder() : parser_(std::make_unique<Parser>()) {}
EventDecoder::~EventDecoder() = default;

std::optional<ListenerEvent> EventDecoder::decode(std::string_view line) {
  simdjson::dom::element root;
  if (const auto error = parser_->parse(line.data(), line.size()).get(root)) {
    throw Error(ErrorKind::corrupt,
                concat("it is not one whole JSON object (", simdjson::error_message(error), ')'));
  }
  if (!root.is_object()) throw Error(ErrorKind::corrupt, "it is not a JSON object");
  return LineDecoder(Fields(root, "Event")).decode();
}

}  // namespace iskra::detail::status
