#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/base/error.hpp>
#include <iskra/scheduler/ids.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace iskra {

/// The task attempt whose failure ended a job.
struct FailedTask {
  TaskId id = 0;
  int partition = 0;
  int attempt = 0;
  std::string executor;
};

struct JobFailure {
  JobId job = 0;
  std::optional<StageId> stage;
  std::optional<FailedTask> task;
  std::string cause;  ///< The original text: what the task threw, how it crashed, or why it was cancelled.
};

/// A job ended without its results. The kind is `job_failed`, `cancelled` or `stopped`.
class JobError : public Error {
 public:
  JobError(ErrorKind kind, const std::string& message, JobFailure failure)
      : Error(kind, message), failure_(std::make_shared<const JobFailure>(std::move(failure))) {}

  const JobFailure& failure() const noexcept { return *failure_; }

 private:
  std::shared_ptr<const JobFailure> failure_;  // Shared, so that copying the exception cannot throw.
};

/// Hears how a job goes, on the scheduler's loop, so it must not block. Exactly one of `job_succeeded` and
/// `job_failed` is called, last.
class JobWaiter {
 public:
  virtual ~JobWaiter() = default;

  /// Once for each index into the job's partitions. What it throws fails the job and comes to `job_failed`.
  virtual void task_succeeded(int index, Bytes result) = 0;
  virtual void job_succeeded() = 0;
  virtual void job_failed(std::exception_ptr error) = 0;
};

}  // namespace iskra
