#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/base/bytes.hpp>
#include <iskra/scheduler/call_site.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra {

class BlockManager;
class Conf;
class FileSystem;
class Listener;

namespace detail {

class AccumulatorRegistry;
class ActorSystem;
class Driver;

struct JobRequest {
  Lineage lineage;
  std::vector<int> partitions;
  Bytes action;
  std::string name;  ///< Of the action, such as "collect".
  CallSite call_site;
  std::shared_ptr<const void> keep_alive;  ///< Released once the job has ended.
  /// If set, gets each result as it arrives, with its index in `partitions`, and results() is empty. It
  /// runs on the scheduler's thread, so it must not block. If it throws, the job fails.
  std::function<void(int index, Bytes result)> on_result;
};

/// A submitted job. Dropping the handle does not cancel it.
class JobHandle {
 public:
  JobHandle(std::shared_ptr<Driver> driver, int id, Future<std::vector<Bytes>> results)
      : driver_(std::move(driver)), id_(id), results_(std::move(results)) {}

  int id() const noexcept { return id_; }
  /// In the order of the request's partitions.
  Future<std::vector<Bytes>>& results() noexcept { return results_; }
  void cancel(std::string reason) const;

 private:
  std::shared_ptr<Driver> driver_;
  int id_;
  Future<std::vector<Bytes>> results_;
};

/// The running driver, as RDDs and the Application see it. Any thread may call it. After stop(),
/// submit() and start_thread() throw ErrorKind::stopped; cancelling and removing do nothing.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual RddId new_rdd_id() = 0;
  virtual ShuffleId new_shuffle_id() = 0;
  virtual int default_parallelism() = 0;
  /// The application's seed: spark.iskra.seed, or else drawn once at the start.
  virtual std::uint64_t random_seed() const = 0;

  virtual const Conf& conf() const = 0;
  virtual const std::vector<std::string>& arguments() const = 0;
  virtual FileSystem& files() = 0;
  virtual BlockManager& blocks() = 0;
  virtual AccumulatorRegistry& accumulators() = 0;
  virtual std::shared_ptr<ActorSystem> actor_system() = 0;

  virtual void set_checkpoint_directory(std::string directory) = 0;
  virtual std::optional<std::string> checkpoint_directory() const = 0;

  /// The job gets a copy of the calling thread's local properties. Throws ErrorKind::invalid_argument
  /// for a partition out of range, and inside a task.
  virtual JobHandle submit(JobRequest request) = 0;
  virtual void cancel_job(int job, std::string reason) = 0;
  virtual void cancel_stage(int stage, std::string reason) = 0;
  virtual void cancel_job_group(std::string group, std::string reason, bool future_jobs) = 0;
  virtual void cancel_all_jobs(std::string reason) = 0;

  /// For the calling thread. No value removes the property.
  virtual void set_local_property(std::string key, std::optional<std::string> value) = 0;
  virtual std::optional<std::string> local_property(std::string_view key) const = 0;

  /// Runs `body`, which may block and must not throw, on a new thread that starts with the caller's
  /// local properties. stop() fails the thread's jobs and waits for it. Throws ErrorKind::limit if 1,024 run.
  virtual void start_thread(std::function<void()> body) = 0;

  virtual void add_listener(std::shared_ptr<Listener> listener) = 0;

  /// These free data across the cluster. They neither block nor throw, so destructors may call them.
  virtual void remove_shuffle(ShuffleId shuffle) noexcept = 0;
  virtual void remove_cached(RddId rdd) noexcept = 0;
  virtual void remove_shared(std::int64_t id) noexcept = 0;

  /// Fails running jobs, ends the executors and removes scratch files. Blocks. A second call does nothing.
  virtual void stop() = 0;
};

inline void JobHandle::cancel(std::string reason) const { driver_->cancel_job(id_, std::move(reason)); }

}  // namespace detail
}  // namespace iskra
