#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/rdd/computation.hpp>
#include <iskra/rdd/node.hpp>
#include <iskra/scheduler/call_site.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace iskra {
namespace detail {

/// What each task of a result stage does with its partition.
class Action {
 public:
  virtual ~Action() = default;
  virtual Bytes run(AnyStream& records, TaskContext& task) const = 0;
};

struct EncodedResult {
  Bytes bytes;
};

/// `Body` is an encodable struct, called as `body(Stream<T>&, TaskContext&)`. What it returns is encoded,
/// unless that is nothing or an EncodedResult.
template <class T, class Body>
struct ActionOf final : Action {
  Bytes run(AnyStream& records, TaskContext& task) const override {
    using Result = decltype(state(stream_cast<T>(records), task));
    if constexpr (std::is_void_v<Result>) {
      state(stream_cast<T>(records), task);
      return {};
    } else if constexpr (std::is_same_v<Result, EncodedResult>) {
      return state(stream_cast<T>(records), task).bytes;
    } else {
      return encode(state(stream_cast<T>(records), task));
    }
  }

  Body state;
};

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// spark.driver.maxResultSize, with 0 as `unlimited`.
std::uint64_t max_result_bytes(const Driver& driver);

/// All that a job needs but its RDD.
struct JobPlan {
  Bytes action;
  std::shared_ptr<const void> keep_alive;
  std::string name;
  CallSite call_site;
  std::optional<std::vector<int>> partitions;  ///< All of them if unset.
  /// An earlier job whose results will be mixed with this one's. This job fails rather than see another
  /// run of an indeterminate ancestor than that one did.
  int basis_job = -1;
  /// If set, it gets the results instead of PendingResults::take, as in JobRequest.
  std::function<void(int index, Bytes result)> on_result;
};

template <class T, class Body>
JobPlan plan_job(Body body, std::string name, CallSite call_site) {
  Bytes action = ship_object<Action, ActionOf<T, Body>>(body);
  return {std::move(action), keep(std::move(body)), std::move(name), call_site, std::nullopt};
}

/// Work that was started and whose encoded results nobody has taken yet.
class PendingResults {
 public:
  virtual ~PendingResults() = default;
  /// The id of the job, or -1 if there are several.
  virtual int id() const = 0;
  virtual bool wait_for(Duration timeout) = 0;
  virtual bool is_ready() = 0;
  virtual void cancel(std::string reason) = 0;
  /// Waits, then writes the checkpoints that are due. One result for each partition asked for, in order.
  virtual std::vector<Bytes> take() = 0;
};

std::unique_ptr<PendingResults> submit_job(const NodePtr& rdd, JobPlan plan);
inline std::vector<Bytes> run_job(const NodePtr& rdd, JobPlan plan) {
  return submit_job(rdd, std::move(plan))->take();
}

template <class Result>
std::vector<Result> decode_each(const std::vector<Bytes>& results) {
  std::vector<Result> decoded;
  decoded.reserve(results.size());
  for (const Bytes& result : results) decoded.push_back(decode<Result>(result));
  return decoded;
}

}  // namespace detail

/// The result of an action that is under way. Dropping it leaves the action running.
template <class Result>
class JobFuture {
 public:
  using Finish = std::function<Result(std::vector<Bytes>)>;

  JobFuture(std::unique_ptr<detail::PendingResults> pending, Finish finish)
      : pending_(std::move(pending)), finish_(std::move(finish)) {}

  /// Waits for the result, or throws what the blocking form of the action would. Call it once.
  Result get() { return finish_(pending_->take()); }

  /// The job's id, or -1 for take_async, which may run several.
  int id() const { return pending_->id(); }
  bool is_ready() const { return pending_->is_ready(); }
  /// False if the action has not ended after `timeout`.
  bool wait_for(Duration timeout) const { return pending_->wait_for(timeout); }

  /// Kills the tasks, and makes get() throw ErrorKind::cancelled unless the action has ended already. Any
  /// thread may call it, also while another waits in get().
  void cancel(std::string reason = {}) const { pending_->cancel(std::move(reason)); }

 private:
  std::unique_ptr<detail::PendingResults> pending_;
  Finish finish_;
};

}  // namespace iskra
