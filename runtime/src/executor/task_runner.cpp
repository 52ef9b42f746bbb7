#include "executor/task_runner.hpp"

#include <iskra/actors/last_message.hpp>
#include <iskra/base/text.hpp>
#include <iskra/storage/block_manager.hpp>

#include <algorithm>
#include <limits>

namespace iskra::detail {
namespace {

template <class Protocol>
RpcEndpointRef<Protocol> driver_endpoint(RpcEnv& env, const char* name,
                                         const std::optional<RpcAddress>& driver) {
  return driver ? env.endpoint_ref<Protocol>(name, *driver, Lane::control)
                : env.endpoint_ref<Protocol>(name, Lane::control);
}

std::uint64_t max_direct_result_bytes(const Conf& conf) {
  return std::min(conf.get_bytes("spark.task.maxDirectResultSize"),
                  conf.get_bytes("spark.rpc.message.maxSize") / 2);
}

}  // namespace

TaskRunner::TaskRunner(std::string id, const Conf& conf, const Platform& platform, RpcEnv& env,
                       BlockManager& blocks, const std::optional<RpcAddress>& driver)
    : services_{.id = std::move(id),
                .conf = conf,
                .env = env,
                .files = *platform.files,
                .blocks = blocks,
                .processes = *platform.processes,
                .driver = driver_endpoint<DriverProtocol>(env, driver_endpoint_name, driver),
                .tracker = driver_endpoint<TrackerProtocol>(env, dag_scheduler_name, driver),
                .seed = static_cast<std::uint64_t>(conf.get_int("spark.iskra.seed")),
                .max_direct_result_bytes =
                    driver ? max_direct_result_bytes(conf) : std::numeric_limits<std::uint64_t>::max(),
                .max_result_bytes = conf.get_bytes("spark.driver.maxResultSize")},
      cores_(static_cast<int>(conf.get_int("spark.executor.cores"))),
      before_task_(platform.before_task),
      pool_(platform.node->task_pool("task", cores_)) {}

void TaskRunner::launch(std::shared_ptr<TaskSetPlan> set, const TaskDescription& description) {
  auto task = std::make_shared<RunningTask>(services_, std::move(set), description);
  const std::lock_guard lock(mutex_);
  if (stopping_) return;
  running_.emplace(description.id, task);
  pool_->run([this, task = std::move(task)]() mutable { run(std::move(task)); });
}

void TaskRunner::run(std::shared_ptr<RunningTask> task) {
  if (before_task_ != nullptr) before_task_();
  // The report goes through the task's own sender, so that it follows the task's other messages.
  RpcSender sender(services_.env);
  StatusUpdate update = task->run(sender);
  const bool should_report = retire(update.task);
  task.reset();
  if (!should_report) return;
  this_thread::expect_last_message();
  report(std::move(update));
}

bool TaskRunner::retire(TaskId task) {
  const std::lock_guard lock(mutex_);
  running_.erase(task);
  return !stopping_;
}

void TaskRunner::report(StatusUpdate update) const {
  const TaskId task = update.task;
  std::string problem;
  try {
    services_.driver.send(std::move(update));
    return;
  } catch (const Error& error) {
    problem = error.what();
  }
  services_.blocks.remove({BlockGroup::task_result, task});
  ExceptionFailure failure{"iskra::Error", "the task's accumulators and result cannot be sent: " + problem,
                           false};
  services_.driver.send(StatusUpdate{services_.id, task, std::move(failure), {}});
}

void TaskRunner::kill(TaskId task, std::string reason) {
  const std::lock_guard lock(mutex_);
  if (const auto found = running_.find(task); found != running_.end()) found->second->kill(std::move(reason));
}

void TaskRunner::remove(const RemoveBlocks& blocks) {
  services_.blocks.remove(blocks);
  if (blocks.group != BlockGroup::shared) return;
  if (auto object = services_.shared_objects.remove(blocks.id)) {
    // A user's destructor may be slow or may wait, which a handler must not.
    const std::lock_guard lock(mutex_);
    if (!stopping_) pool_->run([object = std::move(object)]() mutable { object.reset(); });
  }
}

std::vector<TaskProgress> TaskRunner::progress() {
  const std::lock_guard lock(mutex_);
  std::vector<TaskProgress> all;
  all.reserve(running_.size());
  for (const auto& [id, task] : running_) all.push_back(task->progress());
  return all;
}

void TaskRunner::cancel_tasks() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  for (const auto& [id, task] : running_) task->kill("the executor is stopping");
}

bool TaskRunner::stop() {
  cancel_tasks();
  if (!pool_closed_.is_valid()) pool_closed_ = pool_->close();
  if (!pool_closed_.wait_quietly(std::chrono::seconds(2), "cancelled tasks to end")) return false;
  pool_.reset();
  running_.clear();
  services_.shared_objects.clear();
  return true;
}

}  // namespace iskra::detail
