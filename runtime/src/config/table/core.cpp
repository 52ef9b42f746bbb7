#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view application = "Application";
constexpr std::string_view memory = "Memory and disk";
constexpr std::string_view files = "Files";
constexpr std::string_view tasks = "Tasks and retries";
constexpr std::string_view executors = "Executors";
constexpr std::string_view network = "Network";
constexpr std::string_view scheduling = "Scheduling";
constexpr std::string_view speculation = "Speculation";
constexpr std::string_view exclusion = "Exclusion";
constexpr std::string_view diagnosis = "Logging and diagnosis";

// clang-format off
constexpr Setting core_rows[] = {
  {application, "spark.master", master, "local[*]", "Where tasks run."},
  {application, "spark.submit.deployMode", choice, "client", "`cluster` runs the driver inside YARN, Kubernetes or Slurm.", 0, "client|cluster"},
  {application, "spark.app.name", text, "", "By default, the program's name."},
  {application, "spark.app.id", text, "", "Set by Iskra or the cluster, afresh for each application."},
  {application, "spark.default.parallelism", count, "",
   "The partitions of an RDD that names no number. By default the executors' cores, and at least 2 on a cluster.", 1},
  {application, "spark.iskra.seed", integer, "",
   "The seed of the tasks' random streams. By default each application draws its own."},

  {memory, "spark.driver.memory", mebibytes, "",
   "The driver's budget, which under a local master is also the tasks'. There, by default half of what the "
   "machine or its cgroup allows; else 1g.", 1},
  {memory, "spark.executor.memory", mebibytes, "",
   "Each executor process's budget for cache, shuffle and operators. Under `local-cluster`, by default and at most what the master names; else by default 1g.", 1},
  {memory, "spark.local.dir", text, "",
   "Directories for scratch files, separated by commas. By default `$SPARK_LOCAL_DIRS`, `$TMPDIR` or `/tmp`."},
  {memory, "spark.driver.maxResultSize", bytes, "1g", "The most that the results of one job may add up to. 0 is no limit."},
  {memory, "spark.shuffle.spill.compress", flag, "true", "Compress scratch files where that makes them smaller."},
  {memory, "spark.iskra.shuffle.pieces", count, "256", "How many cache-sized pieces a shuffle is cut into in all.", 1},

  {files, "spark.hadoop.fs.local.block.size", bytes, "32m", "The largest split of an input file.", 1},
  {files, "spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive", flag, "false", "Read the subdirectories of an input directory too."},
  {files, "spark.iskra.files.maxLineLength", bytes, "256m", "A longer line or CSV row fails the job.", 1},
  {files, "spark.hadoop.validateOutputSpecs", flag, "true", "Refuse to save over existing output. If false, a save replaces it."},
  {files, "spark.iskra.files.writeChecksums", flag, "true", "Save a hidden `.crc` file beside each part of text."},
  {files, "spark.checkpoint.dir", text, "", "Where checkpoints go, unless the program names a directory."},
  {files, "spark.cleaner.referenceTracking.cleanCheckpoints", flag, "true", "Remove a checkpoint's files when its RDD goes."},

  {tasks, "spark.task.cpus", count, "1", "The cores that each task takes.", 1},
  {tasks, "spark.task.maxFailures", count, "4",
   "The failures of one task that fail its job. Under a local master the default is 1, and `local[N,F]` sets it.", 1},
  {tasks, "spark.iskra.task.maxUnchargedFailures", count, "100", "The same for failures that are not the task's fault.", 1},
  {tasks, "spark.task.maxDirectResultSize", bytes, "1m", "The driver fetches a larger result as a block."},
  {tasks, "spark.task.reaper.killTimeout", milliseconds, "60s",
   "An executor process is replaced if a cancelled task runs on for this long. 0 is never."},
  {tasks, "spark.stage.maxConsecutiveAttempts", count, "4", "The attempts of a stage in a row that may end in fetch failures.", 1},
  {tasks, "spark.stage.maxAttempts", count, "2147483647", "The attempts of a stage in all.", 1},
  {tasks, "spark.files.fetchFailure.unRegisterOutputOnHost", flag, "false",
   "After a fetch failure, forget the map outputs of the whole host."},

  {executors, "spark.executor.cores", count, "", "Each executor's cores. Under `local-cluster`, by default and at most what the master names; else by default 1.", 1},
  {executors, "spark.executor.heartbeatInterval", milliseconds, "10s", "Must be less than `spark.network.timeout`.", 1},
  {executors, "spark.executor.heartbeat.maxFailures", count, "60", "An executor exits when this many heartbeats in a row fail.", 1},
  {executors, "spark.executor.maxNumFailures", count, "",
   "No more executors are started once this many have died within the next setting's time, or failed to start in a "
   "row. Preemptions, and crashes that a task caused, do not count. By default twice the executors, and at least 3; "
   "under `local-cluster` or dynamic allocation, at least 20.", 1},
  {executors, "spark.executor.failuresValidityInterval", milliseconds, "1min", "How long an executor's death counts.", 1},
  {executors, "spark.iskra.executor.registrationTimeout", seconds, "120s",
   "An executor that has not registered this long after its start is replaced.", 1},
  {executors, "spark.iskra.executor.lossReasonTimeout", milliseconds, "5s",
   "How long the tasks of a disconnected executor wait to learn why it ended. On a cluster, by default 15s."},

  {network, "spark.network.timeout", seconds, "120s", "An executor that is silent for this long is replaced. It also bounds a fetch.", 1},
  {network, "spark.network.timeoutInterval", milliseconds, "", "How often the driver looks for silent executors. By default half the timeout.", 1},
  {network, "spark.rpc.askTimeout", seconds, "spark.network.timeout", "How long an ask waits for its reply.", 1},
  {network, "spark.rpc.message.maxSize", mebibytes, "128", "The largest message, such as a stage's lineage. At most 2047 MiB.", 1},
  {network, "spark.iskra.rpc.handshakeTimeout", seconds, "30s", "The bound on dialling a peer and shaking hands.", 1},
  {network, "spark.driver.port", count, "0", "The driver's port. 0 takes a free one."},
  {network, "spark.port.maxRetries", count, "16", "How many of the following ports to try if that one is taken."},
  {network, "spark.reducer.maxSizeInFlight", mebibytes, "48m", "The shuffle data that one task may have on its way.", 1},
  {network, "spark.shuffle.io.maxRetries", count, "3", "How often in a row a fetch is repeated after its connection broke."},

  {scheduling, "spark.scheduler.mode", choice, "FIFO", "How jobs share the cores.", 0, "FIFO|FAIR"},
  {scheduling, "spark.scheduler.allocation.file", text, "", "An XML file of pools for FAIR mode, as Spark's."},
  {scheduling, "spark.locality.wait", milliseconds, "3s", "How long a task waits for a place near its data, at each level."},
  {scheduling, "spark.locality.wait.process", milliseconds, "spark.locality.wait", "The wait for the executor that has the data."},
  {scheduling, "spark.locality.wait.node", milliseconds, "spark.locality.wait", "The wait for its host."},
  {scheduling, "spark.locality.wait.rack", milliseconds, "spark.locality.wait", "The wait for its rack."},
  {scheduling, "spark.scheduler.minRegisteredResourcesRatio", fraction, "1", "The share of the executors that the first job waits for. On a cluster, by default 0.8."},
  {scheduling, "spark.scheduler.maxRegisteredResourcesWaitingTime", milliseconds, "30s", "The bound on that wait."},
  {scheduling, "spark.scheduler.revive.interval", milliseconds, "1s", "How often waiting tasks are offered free cores again.", 1},
  {scheduling, "spark.starvation.timeout", milliseconds, "15s", "A job that no executor can run warns this often.", 1},
  {scheduling, "spark.scheduler.numCancelledJobGroupsToTrack", count, "1000",
   "How many groups whose future jobs are cancelled are remembered.", 1},
  {scheduling, "spark.scheduler.listenerbus.eventqueue.capacity", count, "10000",
   "The events that may wait for listeners. Further ones are dropped and counted.", 1},

  {speculation, "spark.speculation", flag, "false", "Run a second copy of a slow task on another host."},
  {speculation, "spark.speculation.interval", milliseconds, "100ms", "How often to look for slow tasks.", 1},
  {speculation, "spark.speculation.quantile", fraction, "0.9", "The share of a stage's tasks that must have succeeded first."},
  {speculation, "spark.speculation.multiplier", number, "3", "A task is slow past this many times the median."},
  {speculation, "spark.speculation.minTaskRuntime", milliseconds, "100ms", "No shorter task is slow."},
  {speculation, "spark.speculation.task.duration.threshold", milliseconds, "",
   "If set, a task of a small stage is slow past this time, whatever the others do."},
  {speculation, "spark.speculation.efficiency.enabled", flag, "true", "Spare a task that is slow only because it has more records."},
  {speculation, "spark.speculation.efficiency.processRateMultiplier", number, "0.75",
   "A task is inefficient below this share of the others' records a second."},
  {speculation, "spark.speculation.efficiency.longRunTaskFactor", number, "2", "Past this many times the limit, even an efficient task is copied."},

  {exclusion, "spark.excludeOnFailure.enabled", flag, "false", "Keep tasks away from executors and hosts where tasks fail."},
  {exclusion, "spark.excludeOnFailure.timeout", milliseconds, "1h", "How long an exclusion for the whole application lasts.", 1},
  {exclusion, "spark.excludeOnFailure.killExcludedExecutors", flag, "false", "Replace an executor that is excluded for the application."},
  {exclusion, "spark.excludeOnFailure.task.maxTaskAttemptsPerExecutor", count, "1", "The failures of a task on an executor that bar it from there.", 1},
  {exclusion, "spark.excludeOnFailure.task.maxTaskAttemptsPerNode", count, "2", "The same for a host. Must be less than `spark.task.maxFailures`.", 1},
  {exclusion, "spark.excludeOnFailure.stage.maxFailedTasksPerExecutor", count, "2", "The failed tasks that bar an executor from a stage.", 1},
  {exclusion, "spark.excludeOnFailure.stage.maxFailedExecutorsPerNode", count, "2", "The barred executors that bar their host from a stage.", 1},
  {exclusion, "spark.excludeOnFailure.application.maxFailedTasksPerExecutor", count, "2",
   "The failed tasks, in stages that then succeeded, that bar an executor from the application.", 1},
  {exclusion, "spark.excludeOnFailure.application.maxFailedExecutorsPerNode", count, "2", "The barred executors that bar their host from the application.", 1},
  {exclusion, "spark.excludeOnFailure.application.fetchFailure.enabled", flag, "false", "Bar an executor as soon as a fetch from it fails."},
  {exclusion, "spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", seconds, "120s",
   "How long a task that is barred everywhere waits for a new executor."},

  {diagnosis, "spark.log.level", choice, "WARN", "What each process writes to stderr.", 0, "ALL|TRACE|DEBUG|INFO|WARN|ERROR|FATAL|OFF"},
  {diagnosis, "spark.logLineage", flag, "false", "Log the lineage of each job."},
  {diagnosis, "spark.iskra.rpc.logMessages", flag, "false", "Log each message between endpoints."},
  {diagnosis, "spark.iskra.poisonBatches", flag, "",
   "Overwrite borrowed text once its batch is released, so that a view kept too long shows. By default on in "
   "debug builds and in the simulator."},
};
// clang-format on

}  // namespace

std::span<const Setting> core_settings() { return core_rows; }

}  // namespace iskra::detail
