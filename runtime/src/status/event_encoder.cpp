#include "status/event_encoder.hpp"

#include <iskra/base/text.hpp>

#include "status/spark_words.hpp"

namespace iskra::detail::status {

void EventEncoder::on_event(const ListenerEvent& event) {
  if (const auto* start = std::get_if<event::ApplicationStart>(&event.what)) {
    clock_offset_ = start->unix_time - event.time.time_since_epoch();
  }
  time_ = unix_time(event.time);
  std::visit([this](const auto& what) { this->write(what); }, event.what);
}

JsonWriter& EventEncoder::begin(std::string_view kind) {
  lines_ += '{';
  return json_.field("Event", kind);
}

void EventEncoder::write(const event::ApplicationStart& start) {
  begin("SparkListenerLogStart").field("Spark Version", spark_version);
  lines_ += "}\n";
  // Spark keeps the driver's logs only if it knows the driver already.
  hosts_[std::string(driver_id)] = start.driver_host;
  write_block_manager_added(std::string(driver_id), start.driver_memory_bytes);
  begin("SparkListenerApplicationStart")
      .field("App Name", start.name)
      .field("App ID", start.id)
      .field("Timestamp", whole_ms(time_))
      .field("User", start.user);
  if (!start.attempt.empty()) json_.field("App Attempt ID", start.attempt);
  json_.field("Driver Logs", start.driver_logs)
      .field("Iskra Version", start.version)
      .field("Iskra Host", start.driver_host)
      .field("Iskra Memory", start.driver_memory_bytes);
  finish();
}

void EventEncoder::write(const event::EnvironmentUpdate& environment) {
  begin("SparkListenerEnvironmentUpdate")
      .raw(R"("JVM Information":{})")
      .field("Spark Properties", environment.settings)
      .raw(R"("Hadoop Properties":{})")
      .field("System Properties", environment.system)
      .raw(R"("Metrics Properties":{},"Classpath Entries":{})")
      .field("Timestamp", whole_ms(time_));
  finish();
}

void EventEncoder::write(const event::ApplicationEnd& end) {
  begin("SparkListenerApplicationEnd").field("Timestamp", whole_ms(time_)).field("ExitCode", end.exit_code);
  finish();
}

void EventEncoder::write_level(bool uses_memory, bool uses_disk) {
  json_.field("Storage Level", [&] {
    json_.field("Use Disk", uses_disk)
        .field("Use Memory", uses_memory)
        .raw(R"("Use Off Heap":false,"Deserialized":false,"Replication":1)");
  });
}

void EventEncoder::write_stage(const StageInfo& stage, bool is_completed) {
  json_.field("Stage ID", stage.id)
      .field("Stage Attempt ID", stage.attempt)
      .field("Stage Name", stage.name)
      .field("Number of Tasks", stage.tasks);
  json_.objects("RDD Info", stage.rdds, [this](const RddInfo& rdd) {
    json_.field("RDD ID", rdd.id)
        .field("Name", rdd.name)
        .field("Callsite", "")
        .field("Parent IDs", rdd.parents);
    write_level(rdd.storage == StorageLevel::memory_only || rdd.storage == StorageLevel::memory_and_disk,
                rdd.storage == StorageLevel::disk_only || rdd.storage == StorageLevel::memory_and_disk);
    json_.field("Number of Partitions", rdd.partitions)
        .raw(R"("Number of Cached Partitions":0,"Memory Size":0,"Disk Size":0)");
  });
  json_.field("Parent IDs", stage.parents).field("Details", "");
  if (stage.submission_time) json_.field("Submission Time", whole_ms(unix_time(*stage.submission_time)));
  if (is_completed) json_.field("Completion Time", whole_ms(time_));
  json_.field("Failure Reason", stage.failure)
      .raw(R"("Accumulables":[],"Resource Profile Id":0)")
      .field("Iskra Writes Shuffle", stage.kind == TaskKind::shuffle_map);
}

void EventEncoder::write_properties(Properties properties) {
  for (auto& [key, value] : properties) {
    if (!is_job_label(key) && redaction_.hides(key, value)) value = redacted_value;
  }
  json_.field("Properties", properties);
}

void EventEncoder::write(const event::JobStart& start) {
  begin("SparkListenerJobStart").field("Job ID", start.job).field("Submission Time", whole_ms(time_));
  json_.objects("Stage Infos", start.stages, [this](const StageInfo& stage) { write_stage(stage, false); });
  json_.key("Stage IDs").array(start.stages, [this](const StageInfo& stage) { json_.value(stage.id); });
  write_properties(start.properties);
  finish();
}

void EventEncoder::write(const event::JobEnd& end) {
  begin("SparkListenerJobEnd").field("Job ID", end.job).field("Completion Time", whole_ms(time_));
  json_.field("Job Result", [&] {
    json_.field("Result", end.failure ? "JobFailed" : "JobSucceeded");
    if (!end.failure) return;
    json_.field("Exception", [&] { json_.field("Message", *end.failure).raw(R"("Stack Trace":[])"); });
  });
  finish();
}

void EventEncoder::write(const event::StageSubmitted& submitted) {
  begin("SparkListenerStageSubmitted").field("Stage Info", [&] { write_stage(submitted.stage, false); });
  write_properties(submitted.properties);
  finish();
}

void EventEncoder::write(const event::StageCompleted& completed) {
  begin("SparkListenerStageCompleted").field("Stage Info", [&] { write_stage(completed.stage, true); });
  finish();
}

void EventEncoder::write_block_manager(std::string_view key, const std::string& executor) {
  const auto host = hosts_.find(executor);
  json_.field(key, [&] {
    json_.field("Executor ID", executor)
        .field("Host", host == hosts_.end() ? "unknown" : host_before_port(host->second))
        .field("Port", placeholder_port);
  });
}

void EventEncoder::write_block_manager_added(const std::string& executor, std::uint64_t memory_bytes) {
  begin("SparkListenerBlockManagerAdded");
  write_block_manager("Block Manager ID", executor);
  json_.field("Maximum Memory", memory_bytes)
      .field("Timestamp", whole_ms(time_))
      .field("Maximum Onheap Memory", memory_bytes)
      .field("Maximum Offheap Memory", 0);
  lines_ += "}\n";
}

void EventEncoder::write(const event::ExecutorAdded& added) {
  begin("SparkListenerExecutorAdded")
      .field("Timestamp", whole_ms(time_))
      .field("Executor ID", added.executor);
  json_.field("Executor Info", [&] {
    json_.field("Host", added.host)
        .field("Total Cores", added.cores)
        .field("Log Urls", added.logs)
        .raw(R"("Attributes":{},"Resources":{},"Resource Profile Id":0)");
  });
  json_.field("Iskra Memory", added.memory_bytes);
  finish();
  if (hosts_.try_emplace(added.executor, added.host).second) {
    write_block_manager_added(added.executor, added.memory_bytes);
  }
}

void EventEncoder::write(const event::ExecutorRemoved& removed) {
  begin("SparkListenerExecutorRemoved")
      .field("Timestamp", whole_ms(time_))
      .field("Executor ID", removed.executor)
      .field("Removed Reason", removed.reason);
  finish();
  hosts_.erase(removed.executor);
}

void EventEncoder::write(const event::BlockUpdated& update) {
  begin("SparkListenerBlockUpdated").field("Block Updated Info", [&] {
    write_block_manager("Block Manager ID", update.executor);
    json_.field("Block ID", concat("rdd_", update.rdd, '_', update.partition));
    write_level(update.present && update.disk_bytes == 0, update.present && update.disk_bytes != 0);
    json_.field("Memory Size", update.memory_bytes).field("Disk Size", update.disk_bytes);
  });
  json_.field("Timestamp", whole_ms(time_));
  finish();
}

void EventEncoder::write(const event::RddUnpersisted& unpersisted) {
  begin("SparkListenerUnpersistRDD").field("RDD ID", unpersisted.rdd).field("Timestamp", whole_ms(time_));
  finish();
}

// Spark takes an unknown kind for the name of a class, and passes over the event if it has no such class.

void EventEncoder::write(const event::Recovery& recovery) {
  begin("IskraRecovery")
      .field("Timestamp", whole_ms(time_))
      .field("Path", name_of(recovery.path))
      .field("Stage ID", recovery.stage)
      .field("Executor ID", recovery.executor)
      .field("Detail", recovery.detail);
  finish();
}

void EventEncoder::write(const event::EventsDropped& dropped) {
  begin("IskraEventsDropped").field("Timestamp", whole_ms(time_)).field("Count", dropped.count);
  finish();
  fetches_.clear();
}

void EventEncoder::write(const event::ActorsUpdated& update) {
  begin("IskraActorsUpdated").field("Timestamp", whole_ms(time_));
  json_.objects("Actors", update.actors, [this](const ActorInfo& actor) {
    json_.field("Actor ID", actor.id)
        .field("Name", actor.name)
        .field("Parent", actor.parent)
        .field("Shards", actor.shards)
        .field("State", actor.state)
        .field("Exit Reason", actor.exit_reason)
        .field("Handled", actor.handled)
        .field("Restarts", actor.restarts)
        .field("Dead Members", actor.dead_members);
    json_.objects("Places", actor.places, [this](const ActorPlace& place) {
      json_.field("Executor ID", place.executor)
          .field("Shards", place.shards)
          .field("Actors", place.actors)
          .field("Queued", place.queued)
          .field("Messages Per Second", place.messages_per_second);
    });
    json_.objects("Last Restarts", actor.last_restarts, [this](const ActorRestart& restart) {
      json_.field("Timestamp", whole_ms(unix_time(restart.time)))
          .field("Name", restart.name)
          .field("Executor ID", restart.executor)
          .field("Cause", restart.cause);
    });
  });
  finish();
}

}  // namespace iskra::detail::status
