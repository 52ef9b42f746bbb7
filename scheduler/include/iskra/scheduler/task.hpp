#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/base/time.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/map_status.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace iskra {

enum class TaskKind : std::uint8_t { shuffle_map, result };

/// How near to its data a task runs, from best to worst.
enum class TaskLocality : std::uint8_t { process_local, node_local, no_preference, rack_local, any };

/// What all tasks of one stage attempt share. It goes to each executor once, with the first of them.
struct TaskSetDescription {
  /// For logs and traces. It hides the values of properties, which may be secrets, but for a job's labels.
  std::string to_text() const;

  JobId job = 0;
  StageId stage = 0;
  int stage_attempt = 0;
  TaskKind kind = TaskKind::result;
  Bytes lineage;  ///< An encoded StageLineage.
  Properties properties;
};

struct TaskDescription {
  TaskId id = 0;
  TaskSetId task_set = 0;
  int partition = 0;
  int attempt = 0;  ///< Counts from 0 in each stage attempt.
  Epoch epoch = 0;
  Bytes inputs{};  ///< Encoded InputLists, for some or none of the reduce partitions that it reads.
};

struct TaskMetrics {
  Duration deserialize_time{};
  Duration run_time{};
  Duration shuffle_write_time{};
  Duration fetch_wait_time{};
  std::uint64_t result_bytes = 0;
  std::uint64_t input_bytes = 0;
  std::uint64_t input_records = 0;
  std::uint64_t output_bytes = 0;
  std::uint64_t output_records = 0;
  std::uint64_t shuffle_bytes_written = 0;
  std::uint64_t shuffle_records_written = 0;
  std::uint64_t shuffle_records_read = 0;
  std::uint64_t local_blocks_fetched = 0;
  std::uint64_t local_bytes_read = 0;
  std::uint64_t remote_blocks_fetched = 0;
  std::uint64_t remote_bytes_read = 0;
  std::uint64_t memory_bytes_spilled = 0;
  std::uint64_t disk_bytes_spilled = 0;
  std::uint64_t peak_memory_bytes = 0;
};

struct AccumulatorUpdate {
  std::int64_t id = 0;
  Bytes value;
};

/// A result too large for a message. It waits on the executor, under the task's id.
struct IndirectResult {
  std::uint64_t bytes = 0;
};

struct TaskSuccess {
  std::variant<Bytes, MapStatus, IndirectResult> result;
  std::vector<AccumulatorUpdate> accumulators;
};

/// The task threw.
struct ExceptionFailure {
  std::string class_name;
  std::string description;
  bool retryable = true;  ///< False if no attempt can do better, as with a result that cannot be sent.
};

/// A reducer could not read a map output.
struct FetchFailure {
  ShuffleId shuffle = 0;
  int map_partition = -1;  ///< -1 if no single output is at fault.
  int reduce_partition = 0;
  std::string executor;  ///< Empty if the output had no known location.
  std::string message;
};

struct TaskKilled {
  std::string reason;
};

/// Another attempt holds the right to commit this partition's output.
struct TaskCommitDenied {};

/// The task succeeded, but its IndirectResult could not be fetched.
struct TaskResultLost {
  std::string message;
};

struct ExecutorLostFailure {
  std::string executor;
  bool charged = true;  ///< Whether it uses up one of the task's attempts.
  std::string message;
};

/// A map task that had succeeded must run again, since its executor is lost.
struct Resubmitted {};

/// Executors report the first five; the driver concludes the rest.
using TaskEndReason = std::variant<TaskSuccess, ExceptionFailure, FetchFailure, TaskKilled, TaskCommitDenied,
                                   TaskResultLost, ExecutorLostFailure, Resubmitted>;

std::string describe(const TaskEndReason& reason);

/// Spark's spelling, as in "PROCESS_LOCAL".
std::string_view name_of(TaskLocality locality);

}  // namespace iskra
