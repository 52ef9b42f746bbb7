#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view event_log_group = "Event log";
constexpr std::string_view ui_group = "UI, REST and metrics";

// clang-format off
constexpr Setting monitoring_rows[] = {
  {event_log_group, "spark.eventLog.enabled", flag, "false", "Write the application's events in Spark's format."},
  {event_log_group, "spark.eventLog.dir", text, "/tmp/spark-events", "Where to. It must exist."},
  {event_log_group, "spark.eventLog.compress", flag, "true", "Compress the log."},
  {event_log_group, "spark.eventLog.compression.codec", choice, "zstd", "With what.", 0, "zstd"},
  {event_log_group, "spark.eventLog.rolling.enabled", flag, "true", "Write a directory of files rather than one file."},
  {event_log_group, "spark.eventLog.rolling.maxFileSize", bytes, "128m", "The stored size at which the next file begins.", 1},
  {event_log_group, "spark.eventLog.overwrite", flag, "false", "Replace a log of the same name rather than fail."},
  {event_log_group, "spark.eventLog.logBlockUpdates.enabled", flag, "true", "Also log each cached partition."},
  {event_log_group, "spark.iskra.monitoring.backlog", mebibytes, "256m",
   "The memory for events that the log or the UI has yet to take in, about 100 bytes a task. Past it, those of tasks are "
   "dropped and counted.", 1},

  {ui_group, "spark.ui.showConsoleProgress", flag, "", "Draw the progress bar. By default, if stderr is a terminal."},
  {ui_group, "spark.ui.enabled", flag, "", "Serve the UI, REST and metrics. By default, unless the master is a local one."},
  {ui_group, "spark.ui.port", count, "4040", "0 is any free port."},
  {ui_group, "spark.iskra.ui.bindAddress", text, "", "By default loopback, and in cluster mode every interface."},
  {ui_group, "spark.iskra.ui.token", text, "", "What each request must carry. By default each application draws its own."},
  {ui_group, "spark.ui.proxyBase", text, "", "The path under which a proxy shows the UI."},
  {ui_group, "spark.ui.retainedJobs", count, "1000", "The jobs to remember.", 1},
  {ui_group, "spark.ui.retainedStages", count, "1000", "The stage attempts to remember.", 1},
  {ui_group, "spark.ui.retainedTasks", count, "100000", "The tasks to remember of one stage attempt.", 1},
  {ui_group, "spark.iskra.ui.retainedTasksInAll", count, "300000",
   "The tasks to remember of all stages, at about 220 bytes each. Past it, the oldest stages keep only their most notable.", 1},
  {ui_group, "spark.ui.retainedDeadExecutors", count, "100", "The removed executors to remember."},
  {ui_group, "spark.iskra.ui.retainedActors", count, "1000", "The ended actors to remember."},
  {ui_group, "spark.metrics.namespace", text, "", "What stands for the application in the names of the driver's metrics. By default its id."},
};
// clang-format on

}  // namespace

std::span<const Setting> monitoring_settings() { return monitoring_rows; }

}  // namespace iskra::detail
