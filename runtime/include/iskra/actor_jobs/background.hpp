#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/rdd/job.hpp>

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {

/// Lets a handler on the driver use calls that wait, such as blocking actions: `function` runs on a thread of
/// its own. The actor may restart meanwhile, so `function` should hold copies of what it needs.
template <std::invocable Function>
auto in_background(Function function) {
  using Result = std::invoke_result_t<Function&>;
  struct Work {
    Function function;
    Promise<Result> result;
  };
  const auto work = std::make_shared<Work>(Work{std::move(function), {}});
  Future<Result> result = work->result.future();
  detail::ActorSystem::current()->start_thread([work] { work->result.set_from(work->function); });
  return result;
}

/// What makes `co_await rdd.count_async()` work in a handler on the driver. It consumes `job`.
template <class Result>
Future<Result> to_future(JobFuture<Result>& job) {
  return in_background([job = std::move(job)]() mutable { return job.get(); });
}

template <class Result>
Future<Result> to_future(JobFuture<Result>&& job) {
  return to_future(job);
}

}  // namespace iskra
