#include <iskra/deploy/startup.hpp>
#include <iskra/storage/block_manager.hpp>

#include "actor_jobs/process_actors.hpp"
#include "config/module_settings.hpp"
#include "deploy/file_server.hpp"
#include "executor/executor_endpoint.hpp"

namespace iskra::detail {
namespace {

class RemoteExecutor final : public RunningExecutor {
 public:
  RemoteExecutor(ExecutorLaunch launch, Platform platform)
      : platform_(std::move(platform)),
        conf_(std::move(launch.conf)),
        env_(*platform_.node, std::move(platform_.transport),
             rpc_settings(conf_, platform_, platform_.listen)),
        files_(std::in_place, conf_, platform_.files,
               ApplicationFiles::Options{shared_files_directory(conf_), platform_.bundle,
                                         fetch_files_from(env_, launch.driver), platform_.owns_directory}),
        actors_(env_, launch.id, launch.driver),
        blocks_(storage_settings(conf_, launch.id), platform_.files),
        executor_(launch.id, conf_, platform_, env_, blocks_, launch.driver),
        finished_(start_executor_endpoint(executor_, platform_, blocks_.serve(env_))) {}

  ~RemoteExecutor() override { leave(); }

  SharedFuture<std::string> finished() const override { return finished_; }
  BlockManager& blocks() override { return blocks_; }
  RpcEnv& env() override { return env_; }

  bool stop() override {
    // Leaving first lets the driver move on at once, and fails whatever the tasks are waiting for.
    leave();
    const bool tasks_ended = executor_.stop();
    blocks_.stop();
    files_.reset();
    return tasks_ended;
  }

 private:
  void leave() {
    executor_.cancel_tasks();
    actors_.close();
    env_.shut_down().wait_quietly(std::nullopt, "the executor's endpoints to stop");
  }

  Platform platform_;
  const Conf conf_;
  RpcEnv env_;
  std::optional<ApplicationFiles> files_;
  actor_jobs::ProcessActors actors_;
  BlockManager blocks_;
  TaskRunner executor_;
  SharedFuture<std::string> finished_;
};

}  // namespace

std::unique_ptr<RunningExecutor> start_executor(ExecutorLaunch launch, Platform platform) {
  return std::make_unique<RemoteExecutor>(std::move(launch), std::move(platform));
}

}  // namespace iskra::detail
