#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/context/driver.hpp>
#include <iskra/context/file_path.hpp>
#include <iskra/context/run.hpp>
#include <iskra/shared/accumulator.hpp>
#include <iskra/shared/broadcast.hpp>
#include <iskra/shared/per_executor.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra {

class Actors;
struct SpawnOptions;

/// The part of a Context that has no RDD in it. Any number of threads may use one at once.
class Application {
 public:
  /// Starts a driver and its executors, and stops them when destroyed. Keys that `conf` leaves unset
  /// come from iskra-submit. Throws ErrorKind::invalid_argument for a bad master or setting.
  explicit Application(const Conf& conf = {}, std::vector<std::string> arguments = {});

  /// Uses a driver that someone else started and will stop.
  explicit Application(std::shared_ptr<detail::Driver> driver) : driver_(std::move(driver)) {}

  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application();

  /// The command line without the program's name.
  const std::vector<std::string>& arguments() const { return driver_->arguments(); }
  const Conf& conf() const { return driver_->conf(); }
  /// spark.default.parallelism, or else the executors' cores.
  int default_parallelism() const { return driver_->default_parallelism(); }

  /// Sends `value` to each executor that asks for it, once.
  template <std::move_constructible T>
  Broadcast<T> broadcast(T value) {
    return Broadcast<T>(driver_, std::move(value));
  }

  /// `accumulator<long>()` is a sum; `accumulator<Collection<std::string>>()` and the like name a kind.
  /// The name is for messages.
  template <Accumulable Kind>
  Accumulator<Kind> accumulator(std::string name = {}) {
    return Accumulator<Kind>(*driver_, std::move(name));
  }

  /// An object that each executor builds for itself, as `factory(arguments...)`, when a task first uses it.
  template <std::copy_constructible Factory, std::copy_constructible... Arguments>
  auto per_executor(Factory factory, Arguments... arguments) {
    return detail::make_per_executor(driver_, iskra::with(std::move(factory), std::move(arguments)...));
  }

  /// Starts the endpoint `E(arguments...)` on an executor, waits until it runs, and returns its
  /// RpcEndpointRef<E>. This and `actors` need <iskra/actor_jobs.hpp>.
  template <class E, std::copy_constructible... Arguments, std::same_as<Actors> Spawner = Actors>
  auto spawn(const SpawnOptions& options, Arguments... arguments) const {
    return actors<Spawner>().template spawn<E>(options, std::move(arguments)...).get("an actor to start");
  }

  template <class E, std::convertible_to<std::string_view> Name, std::copy_constructible... Arguments,
            std::same_as<Actors> Spawner = Actors>
  auto spawn(const Name& name, Arguments... arguments) const {
    return actors<Spawner>().template spawn<E>(name, std::move(arguments)...).get("an actor to start");
  }

  /// Pools, sharded groups, look-up by name, watching and stopping.
  template <std::same_as<Actors> Spawner = Actors>
  Spawner actors() const {
    return Spawner(driver_->actor_system());
  }

  /// Local properties belong to the calling thread. Its jobs carry a copy, which their tasks can read;
  /// `spark.scheduler.pool` picks their pool. No value removes the property.
  void set_local_property(std::string key, std::optional<std::string> value) {
    driver_->set_local_property(std::move(key), std::move(value));
  }
  std::optional<std::string> local_property(std::string_view key) const {
    return driver_->local_property(key);
  }

  /// Puts the calling thread's later jobs in a group, to be cancelled together.
  void set_job_group(std::string group, std::string description = {});
  void clear_job_group();
  void set_job_description(std::string description);

  /// These return at once. Each job's caller gets ErrorKind::cancelled with the reason.
  void cancel_job(int job, std::string reason = {}) { driver_->cancel_job(job, std::move(reason)); }
  void cancel_stage(int stage, std::string reason = {}) { driver_->cancel_stage(stage, std::move(reason)); }
  void cancel_job_group(std::string group, std::string reason = {}) {
    driver_->cancel_job_group(std::move(group), std::move(reason), false);
  }
  void cancel_job_group_and_future_jobs(std::string group, std::string reason = {}) {
    driver_->cancel_job_group(std::move(group), std::move(reason), true);
  }
  void cancel_all_jobs(std::string reason = {}) { driver_->cancel_all_jobs(std::move(reason)); }

  /// The listener hears of later events, one at a time, on a thread of Iskra's, and of all by the end of
  /// stop().
  void add_listener(std::shared_ptr<Listener> listener) { driver_->add_listener(std::move(listener)); }

  /// Fails running jobs, ends the executors and removes scratch files. Later actions throw
  /// ErrorKind::stopped.
  void stop() { driver_->stop(); }

  const std::shared_ptr<detail::Driver>& driver() const noexcept { return driver_; }

 private:
  std::shared_ptr<detail::Driver> driver_;
  bool owns_driver_ = false;
};

}  // namespace iskra
