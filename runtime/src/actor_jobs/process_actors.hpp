#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/scheduler/actor_info.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace iskra::actor_jobs {

class LocalSystem;

/// What only the driver has. The functions are called until the environment has shut down.
struct DriverSide {
  int expected_executors = 1;
  bool reports_load = false;  ///< Whether the scheduler hears which executors actors need.
  std::function<std::optional<std::string>()> checkpoint_directory;
  std::function<void(std::function<void()>)> start_thread;
  std::function<bool()> has_listeners;
  std::function<void(std::vector<ActorInfo>)> tell_listeners;
};

/// A process's part in actor jobs. It starts no endpoint, thread or timer until an actor is used.
class ProcessActors {
 public:
  /// For the driver.
  ProcessActors(RpcEnv& env, DriverSide driver);
  /// For an executor in a process of its own.
  ProcessActors(RpcEnv& env, std::string executor, const RpcAddress& driver);
  ProcessActors(const ProcessActors&) = delete;
  ProcessActors& operator=(const ProcessActors&) = delete;
  ~ProcessActors();

  std::shared_ptr<detail::ActorSystem> system() const;

  /// On the driver: actors that already live are measured from now on.
  void listener_added();
  /// On the driver: stops every actor and waits a while for their state to be saved. Says why, if
  /// some was not.
  std::optional<std::string> stop_all();
  /// Fails whatever waits for an actor, now and later.
  void close();

 private:
  std::shared_ptr<LocalSystem> system_;
};

}  // namespace iskra::actor_jobs
