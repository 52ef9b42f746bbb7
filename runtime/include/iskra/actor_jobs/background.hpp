#pragma once

#include <iskra/actor_jobs/actor_system.hpp>
#include <iskra/rdd/job.hpp>

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace iskra {

/// Lets a handler on the driver use calls that wait, such as blocking actions: `function` runs on a thread of
/// its own. The actor may restart meanwhile, so `function` should hold copies of what it needs. Throws
/// ErrorKind::limit if the driver has 1,024 such threads.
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

/// What makes `co_await rdd.count_async()` work in a handler on the driver. It consumes `job`, and
/// cancels it if no thread can wait for it.
template <class Result>
Future<Result> to_future(JobFuture<Result>& job) {
  const auto held = std::make_shared<JobFuture<Result>>(std::move(job));
  try {
    return in_background([held] { return held->get(); });
  } catch (const Error& error) {
    held->cancel(error.what());
    throw;
  }
}

template <class Result>
Future<Result> to_future(JobFuture<Result>&& job) {
  return to_future(job);
}

}  // namespace iskra
