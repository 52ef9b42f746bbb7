#pragma once

#include <iskra/base/random.hpp>
#include <iskra/executor/child_process.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace iskra {

class BlockManager;
class Conf;
class FileSystem;
struct FetchFailure;
struct TaskMetrics;

namespace detail {
class RunningTask;
}

/// What a running task knows of itself. It belongs to the task's thread and ends with the task.
class TaskContext {
 public:
  /// The calling thread's task. Throws ErrorKind::invalid_argument outside a task.
  static TaskContext& current();
  /// The same, or null.
  static TaskContext* find() noexcept;

  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

  int partition() const noexcept;
  int attempt() const noexcept;  ///< From 0, within one attempt of the stage.
  int stage_id() const noexcept;
  int stage_attempt() const noexcept;
  std::int64_t task_id() const noexcept;  ///< No two attempts in an application share one.
  const std::string& executor_id() const noexcept;

  /// A local property of the thread that submitted the job.
  std::optional<std::string> local_property(std::string_view key) const;

  /// Iskra checks between batches of records. Long work on a single record should check too.
  bool is_cancelled() const noexcept { return cancelled_.load(std::memory_order_relaxed); }
  /// Throws ErrorKind::cancelled if so.
  void check_cancelled() const {
    if (is_cancelled()) [[unlikely]] {
      throw_cancelled();
    }
  }

  /// Runs `callback` when the task ends in any way, the latest added first. If it throws, the task fails.
  void on_completion(std::function<void()> callback);

  /// A stream that depends on the application's seed, and on the RDD and partition whose function calls this.
  /// So every attempt and every job draws the same numbers there. An action has a stream of its own.
  Random& random() noexcept { return random_; }

  /// The start of that stream for an RDD's partition, which is the same in every task that computes it.
  Random random_of(int rdd, int partition) const noexcept;

  TaskMetrics& metrics() noexcept;

  /// Asks the driver for the right to commit this partition's output, which one attempt gets. Blocks.
  bool can_commit();
  /// The same, but a refusal throws, and ends the task without using up one of its attempts.
  void require_commit();

  /// The driver's count of changes to map outputs when it launched the task.
  std::int64_t epoch() const noexcept;
  /// What the driver has said of the blocks that the task reads: TaskDescription::inputs.
  std::string_view inputs() const noexcept;
  /// The task will end with this failure, even if the exception that follows is caught or wrapped.
  void note_fetch_failure(const FetchFailure& failure);

  const Conf& conf() const noexcept;
  FileSystem& files() const noexcept;
  BlockManager& blocks() const noexcept;

  /// Starts a program that reads `input`. Throws ErrorKind::io if it cannot be started.
  std::unique_ptr<ChildProcess> start_process(const Command& command, ChildProcess::Input input) const;

 private:
  friend class detail::RunningTask;

  TaskContext() = default;
  ~TaskContext() = default;

  [[noreturn]] void throw_cancelled() const;

  std::atomic<bool> cancelled_ = false;
  Random random_;
};

}  // namespace iskra
