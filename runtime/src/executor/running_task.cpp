#include "executor/running_task.hpp"

#include <cxxabi.h>
#include <iskra/base/text.hpp>
#include <iskra/rdd/stage_plan.hpp>
#include <iskra/storage/block_manager.hpp>

#include <boost/core/demangle.hpp>
#include <variant>

namespace iskra::detail {
namespace {

/// Makes `task` the calling thread's for its lifetime.
class TaskScope {
 public:
  explicit TaskScope(RunningTask& task) { thread_slots().task = &task; }
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() {
    thread_slots().task = nullptr;
    recent_totals = {};
  }
};

ExceptionFailure describe_current_exception() {
  constexpr std::size_t longest_text = 64 << 10;
  std::string text = error_text(std::current_exception());
  if (text.size() > longest_text) text.replace(longest_text, text.npos, "...");
  const std::type_info* type = abi::__cxa_current_exception_type();
  return {type != nullptr ? boost::core::demangle(type->name()) : "unknown", std::move(text)};
}

}  // namespace

const StagePlan& TaskSetPlan::plan() {
  const std::lock_guard lock(mutex_);
  if (!plan_) {
    const auto lineage = decode<StageLineage>(description_.lineage);
    plan_ = std::make_shared<const StagePlan>(lineage);
    last_rdd_ = lineage.rdds.back().id;
  }
  return *plan_;
}

/// Keeps the first failure.
template <class Step>
void RunningTask::attempt_step(Step step) {
  try {
    step();
  } catch (const NodeCrashed&) {
    throw;
  } catch (const FetchFailed& error) {
    note_fetch_failure(error.failure());
  } catch (...) {
    if (!exception_) exception_ = describe_current_exception();
  }
}

StatusUpdate RunningTask::run(RpcSender& sender) {
  const TaskScope scope(*this);
  const Node& node = executor_.env.node();
  const Instant start = node.now();
  TaskSuccess success;
  attempt_step([&] { compute(success); });
  while (!callbacks_.empty()) {
    const std::function<void()> callback = std::move(callbacks_.back());
    callbacks_.pop_back();
    attempt_step(callback);
  }
  this_thread::take_time();
  if (!failure()) attempt_step([&] { sender.flush(); });
  if (!failure()) attempt_step([&] { package(success); });
  metrics_.run_time = node.now() - start - metrics_.deserialize_time;

  std::optional<TaskEndReason> reason = failure();
  if (!reason) {
    reason.emplace(std::move(success));
  } else if (std::holds_alternative<IndirectResult>(success.result)) {
    executor_.blocks.remove({BlockGroup::task_result, description_.id});
  }
  return {executor_.id, description_.id, std::move(*reason), metrics_};
}

void RunningTask::compute(TaskSuccess& success) {
  check_cancelled();
  const Node& node = executor_.env.node();
  const Instant start = node.now();
  const StagePlan& plan = set_->plan();
  metrics_.deserialize_time = node.now() - start;
  // The stage's id would not do: a later job rebuilds lost output under a new one.
  // The complement keeps an action's draws apart from those of its RDD.
  random_ = random_of(~set_->last_rdd(), description_.partition);
  std::visit([&success](auto&& output) { success.result = std::forward<decltype(output)>(output); },
             plan.run(*this));
}

void RunningTask::package(TaskSuccess& success) {
  for (const auto& [id, total] : totals_) success.accumulators.push_back({id, total->save()});
  const Bytes* result = std::get_if<Bytes>(&success.result);
  if (result == nullptr) return;
  metrics_.result_bytes = result->size();
  if (executor_.max_result_bytes != 0 && result->size() > executor_.max_result_bytes) {
    // The driver refuses it by its size alone.
    success.result = IndirectResult{result->size()};
  } else if (result->size() > executor_.max_direct_result_bytes) {
    success.result = executor_.blocks.put_result(description_.id, result->view());
  }
}

std::optional<TaskEndReason> RunningTask::failure() const {
  if (cancelled_.load(std::memory_order_acquire)) return TaskKilled{kill_reason_};
  if (fetch_failure_) return *fetch_failure_;
  if (commit_denied_) return TaskCommitDenied{};
  if (exception_) return *exception_;
  return std::nullopt;
}

void RunningTask::kill(std::string reason) {
  if (is_cancelled()) return;
  kill_reason_ = std::move(reason);
  cancelled_.store(true, std::memory_order_release);
}

}  // namespace iskra::detail
