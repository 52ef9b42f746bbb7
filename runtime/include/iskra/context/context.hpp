#pragma once

#include <iskra/io/file_inputs.hpp>
#include <iskra/rdd/rdd.hpp>
#include <iskra/rdd/sources.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

/// An application's way to its executors: it makes RDDs and runs jobs. iskra::run provides one. See
/// application.hpp for settings, shared variables and cancelling, and file_inputs.hpp for files.
class Context : public FileInputs {
  template <class T, class F>
  using BodyOfJob = detail::OnRecords<Owned<T>, decltype(with(std::declval<F>()))>;
  template <class T, class F>
  using ResultOfJob = std::invoke_result_t<BodyOfJob<T, F>, detail::Stream<Owned<T>>&, TaskContext&>;

 public:
  using FileInputs::FileInputs;

  /// An RDD of copies of `records`, cut into equal slices; by default as many as default_parallelism().
  template <std::ranges::forward_range Range>
  auto parallelize(const Range& records, std::optional<int> partitions = std::nullopt) const {
    using T = Owned<detail::RecordOf<std::ranges::range_value_t<const Range>>>;
    return Rdd<T>(
        detail::parallelize_node<T>(driver(), records, detail::source_partitions(*driver(), partitions)));
  }

  template <class T>
  requires(!std::is_convertible_v<T, const char*>) Rdd<Owned<T>> parallelize(
      std::initializer_list<T> records, std::optional<int> partitions = std::nullopt)
  const { return parallelize(std::span(records.begin(), records.end()), partitions); }

  Rdd<std::string> parallelize(std::initializer_list<const char*> texts,
                               std::optional<int> partitions = std::nullopt) const;

  /// The numbers from `start`, in steps of `step`, that come before `end`.
  Rdd<std::int64_t> range(std::int64_t start, std::int64_t end, std::int64_t step = 1,
                          std::optional<int> partitions = std::nullopt) const;
  Rdd<std::int64_t> range(std::int64_t end) const;

  /// An RDD with no partitions.
  template <Encodable T>
  Rdd<T> empty_rdd() const {
    return union_of(std::vector<Rdd<T>>());
  }

  template <Encodable T>
  Rdd<T> union_of(const std::vector<Rdd<T>>& rdds) const {
    std::vector<detail::NodePtr> parents;
    parents.reserve(rdds.size());
    for (const Rdd<T>& rdd : rdds) parents.push_back(rdd.node());
    return Rdd<T>(detail::make_node<T>(driver(), detail::union_shape(parents), detail::Concatenate<T>{}));
  }

  /// A user-written RDD. `source` is an encodable struct, which is copied to the executors. Its
  /// `compute(const Partition&) const` returns a partition's records, as the function of flat_map may.
  template <detail::RddOperator Source>
  auto make_rdd(Source source, RddShape shape) const {
    using T = detail::OwnedElement<decltype(source.compute(std::declval<const Partition&>()))>;
    if (shape.name.empty()) shape.name = "make_rdd";
    return Rdd<T>(detail::make_node<T>(driver(), std::move(shape), std::move(source)));
  }

  /// Calls `function(Records<T>&)`, or `function(TaskContext&, Records<T>&)`, on each of `partitions`, or on
  /// all. Gives a vector of the results in that order, unless the function returns nothing.
  template <class T, UserFunction F>
  auto run_job(const Rdd<T>& rdd, F function, std::optional<std::vector<int>> partitions = std::nullopt,
               CallSite site = CallSite::current()) const {
    return submit_job(rdd, function, std::move(partitions), site).get();
  }

  template <class T, UserFunction F>
  auto run_job(const Rdd<T>& rdd, F function, std::initializer_list<int> partitions,
               CallSite site = CallSite::current()) const {
    return run_job(rdd, function, std::vector<int>(partitions), site);
  }

  /// The same without waiting.
  template <class T, UserFunction F>
  auto submit_job(const Rdd<T>& rdd, F function, std::optional<std::vector<int>> partitions = std::nullopt,
                  CallSite site = CallSite::current()) const {
    using Result = ResultOfJob<T, F>;
    auto pending = detail::submit_job(rdd.owned().node(), plan<T>(function, std::move(partitions), site));
    if constexpr (std::is_void_v<Result>) {
      return JobFuture<void>(std::move(pending), [](const std::vector<Bytes>&) {});
    } else {
      return JobFuture<std::vector<Result>>(std::move(pending), &detail::decode_each<Result>);
    }
  }

  template <class T, UserFunction F>
  auto submit_job(const Rdd<T>& rdd, F function, std::initializer_list<int> partitions,
                  CallSite site = CallSite::current()) const {
    return submit_job(rdd, function, std::vector<int>(partitions), site);
  }

  /// Hands each result to `on_result(index into partitions, result)` as it arrives, and keeps none. The calls
  /// come one at a time on the scheduler's thread, so they must not block. One that throws fails the job.
  template <class T, UserFunction F, std::invocable<int, ResultOfJob<T, F>> Handler>
  JobFuture<void> submit_job(const Rdd<T>& rdd, F function, std::vector<int> partitions, Handler on_result,
                             CallSite site = CallSite::current()) const {
    detail::JobPlan job = plan<T>(function, std::move(partitions), site);
    job.on_result = [on_result = std::move(on_result)](int index, const Bytes& result) mutable {
      on_result(index, decode<ResultOfJob<T, F>>(result));
    };
    return {detail::submit_job(rdd.owned().node(), std::move(job)), [](const std::vector<Bytes>&) {}};
  }

 private:
  template <class T, class F>
  static detail::JobPlan plan(F function, std::optional<std::vector<int>> partitions, CallSite site) {
    static_assert(!is_borrowed<ResultOfJob<T, F>>,
                  "return std::string: a job's result outlives the text that a view borrows");
    detail::JobPlan job = detail::plan_job<Owned<T>>(BodyOfJob<T, F>{with(function)}, "run_job", site);
    job.partitions = std::move(partitions);
    return job;
  }
};

}  // namespace iskra
