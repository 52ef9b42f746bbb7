#pragma once

#include <iskra/io/rdd_output.hpp>
#include <iskra/rdd/action_bodies.hpp>
#include <iskra/rdd/generator.hpp>
#include <iskra/rdd/partitioner.hpp>
#include <iskra/rdd/per_record.hpp>
#include <iskra/rdd/sample.hpp>
#include <iskra/rdd/stats.hpp>
#include <iskra/shuffle/aggregate.hpp>
#include <iskra/shuffle/key_order.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra {

/// What may be given where an RDD wants a function. with() says what is wrong with one that cannot ship.
template <class F>
concept UserFunction = std::copy_constructible<F> && !std::is_arithmetic_v<F>;

template <class T>
concept Number = std::is_arithmetic_v<T>;

namespace detail {

/// The fan-in of each round of merges that a tree of that depth has on the executors.
int tree_fan_in(int partitions, int depth);

/// In place of a tree's depth: the driver merges all partitions itself.
struct Flat {};

template <class U>
struct DivideKey {
  std::pair<int, U> operator()(std::pair<int, U>&& partial) const {
    return {partial.first / divisor, std::move(partial.second)};
  }

  int divisor = 1;
};

struct ByNumber {
  int partitions() const noexcept { return count; }
  static int partition_of(int key) noexcept { return key; }

  int count = 1;
};

}  // namespace detail

/// The actions of an Rdd<T>. Each runs a job and waits for it, or throws a JobError. Results own their
/// text, so their records are of the type `Record`.
template <class T>
class RddActions : public RddOutput<T> {
 public:
  using RddOutput<T>::RddOutput;
  using Record = Owned<T>;

  /// This RDD with std::string wherever it has std::string_view.
  Rdd<Record> owned() const {
    if constexpr (is_borrowed<T>) {
      return Rdd<Record>(
          detail::map_node<T, Record>(detail::child_shape(this->node(), "owned", true), detail::Identity{}));
    } else {
      return Rdd<T>(this->node());
    }
  }

  std::int64_t count(CallSite site = CallSite::current()) const { return count_async(site).get(); }

  JobFuture<std::int64_t> count_async(CallSite site = CallSite::current()) const {
    return {submit(detail::Count<T>{}, "count", site), [](const std::vector<Bytes>& results) {
              std::int64_t total = 0;
              for (const Bytes& result : results) total += decode<std::int64_t>(result);
              return total;
            }};
  }

  /// All records, partition after partition.
  std::vector<Record> collect(CallSite site = CallSite::current()) const { return collect_async(site).get(); }

  JobFuture<std::vector<Record>> collect_async(CallSite site = CallSite::current()) const {
    return {detail::submit_job(this->node(), plan_collect("collect", site)(detail::unlimited)),
            [](std::vector<Bytes> results) { return detail::decode_collected<Record>(std::move(results)); }};
  }

  /// All records, with a job for each partition as it is reached, so that the driver holds one at a time.
  Generator<Record> to_local_iterator(CallSite site = CallSite::current()) const {
    return collect_in_turn(this->node(), plan_collect("to_local_iterator", site)(detail::unlimited));
  }

  /// The first `count` records. It computes as few partitions, and as little of each, as it can.
  std::vector<Record> take(std::int64_t count, CallSite site = CallSite::current()) const {
    const std::uint64_t wanted = detail::checked_count(count, "take");
    return detail::decode_collected<Record>(
        detail::take_records(this->node(), wanted, plan_collect("take", site)), wanted);
  }

  JobFuture<std::vector<Record>> take_async(std::int64_t count, CallSite site = CallSite::current()) const {
    const std::uint64_t wanted = detail::checked_count(count, "take");
    return {detail::submit_take(this->node(), wanted, plan_collect("take", site)),
            [wanted](std::vector<Bytes> results) {
              return detail::decode_collected<Record>(std::move(results), wanted);
            }};
  }

  /// This, reduce, min and max throw ErrorKind::invalid_argument for an empty RDD.
  Record first(CallSite site = CallSite::current()) const {
    std::vector<Record> records = take(1, site);
    if (records.empty()) detail::throw_empty("first");
    return std::move(records.front());
  }

  bool is_empty(CallSite site = CallSite::current()) const { return take(1, site).empty(); }

  /// The `count` least records, least first.
  template <UserFunction Compare = Less>
  std::vector<Record> take_ordered(std::int64_t count, Compare less = {},
                                   CallSite site = CallSite::current()) const {
    return take_least(count, with(less), "take_ordered", site);
  }

  /// The `count` greatest records, greatest first.
  template <UserFunction Compare = Less>
  std::vector<Record> top(std::int64_t count, Compare less = {}, CallSite site = CallSite::current()) const {
    return take_least(count, detail::Reversed<decltype(with(less))>{with(less)}, "top", site);
  }

  template <UserFunction Compare = Less>
  Record min(Compare less = {}, CallSite site = CallSite::current()) const {
    return least_of(with(less), "min", site);
  }

  template <UserFunction Compare = Less>
  Record max(Compare less = {}, CallSite site = CallSite::current()) const {
    return least_of(detail::Reversed<decltype(with(less))>{with(less)}, "max", site);
  }

  /// `count` records drawn uniformly, in random order; all of them if there are fewer and none may repeat.
  std::vector<Record> take_sample(std::int64_t count, Replacement replacement = Replacement::without,
                                  std::optional<std::uint64_t> seed = std::nullopt,
                                  CallSite site = CallSite::current()) const {
    detail::checked_count(count, "take_sample");
    Random random(detail::sampling_seed(*this->node()->driver(), seed));
    const auto counting = submit(detail::Count<T>{}, "take_sample", site);
    detail::JobPlan picking = detail::plan_job<T>(
        detail::CollectPositions<T>{detail::pick_positions(
            detail::decode_each<std::int64_t>(counting->take()), count, replacement, random)},
        "take_sample", site);
    picking.basis_job = counting->id();
    std::vector<Record> sample;
    for (const Bytes& result : detail::run_job(this->node(), std::move(picking))) {
      for (auto&& record : decode<std::vector<Record>>(result)) sample.push_back(std::move(record));
    }
    random.shuffle(sample.begin(), sample.end());
    return sample;
  }

  /// Here and below, a function that merges either returns the new total, or takes the total by reference
  /// and returns nothing. It must be associative. Partitions are merged in their order.
  template <UserFunction F>
  Record reduce(F function, CallSite site = CallSite::current()) const {
    return reduce_in_tree(with(function), detail::Flat{}, "reduce", site);
  }

  /// Each partition starts from `zero`, and so does the merge of the partitions.
  template <UserFunction F>
  Record fold(Record zero, F function, CallSite site = CallSite::current()) const {
    return owned().aggregate_in_tree(std::move(zero), with(function), with(function), detail::Flat{}, "fold",
                                     site);
  }

  template <Encodable U, UserFunction Add, UserFunction Merge>
  Owned<U> aggregate(U zero, Add add, Merge merge, CallSite site = CallSite::current()) const {
    return aggregate_in_tree(Owned<U>(std::move(zero)), with(add), with(merge), detail::Flat{}, "aggregate",
                             site);
  }

  /// As reduce and aggregate, but executors merge partitions in `depth` - 1 rounds before the driver does.
  template <UserFunction F>
  Record tree_reduce(F function, int depth = 2, CallSite site = CallSite::current()) const {
    return reduce_in_tree(with(function), depth, "tree_reduce", site);
  }

  template <Encodable U, UserFunction Add, UserFunction Merge>
  Owned<U> tree_aggregate(U zero, Add add, Merge merge, int depth = 2,
                          CallSite site = CallSite::current()) const {
    return aggregate_in_tree(Owned<U>(std::move(zero)), with(add), with(merge), depth, "tree_aggregate",
                             site);
  }

  /// As a 64-bit integer or a double. An integer total that overflows is an error.
  auto sum(CallSite site = CallSite::current()) const requires Number<T> {
    using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                     std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;
    return aggregate_in_tree(Total{}, detail::CheckedPlus<Total>{}, detail::CheckedPlus<Total>{},
                             detail::Flat{}, "sum", site);
  }

  Stats stats(CallSite site = CallSite::current()) const requires Number<T> {
    Stats all;
    for (const Bytes& result : submit(detail::GatherStats<T>{}, "stats", site)->take())
      all.merge(decode<Stats>(result));
    return all;
  }

  /// NaN for an empty RDD.
  double mean(CallSite site = CallSite::current()) const requires Number<T> {
    const Stats all = stats(site);
    return all.count == 0 ? std::numeric_limits<double>::quiet_NaN() : all.mean;
  }

  /// Calls the function on the executors. A task that is retried calls it again.
  template <UserFunction F>
  void for_each(F function, CallSite site = CallSite::current()) const {
    for_each_async(function, site).get();
  }

  template <UserFunction F, std::copy_constructible Extra, std::copy_constructible... More>
  requires(!std::same_as<Extra, CallSite>) void for_each(F function, Extra extra, More... more) const {
    for_each(with(function, std::move(extra), std::move(more)...), CallSite{});
  }

  template <UserFunction F>
  JobFuture<void> for_each_async(F function, CallSite site = CallSite::current()) const {
    auto shipped = with(function);
    if constexpr (detail::NeedsOwned<decltype(shipped), T>) {
      return owned().for_each_async(shipped, site);
    } else {
      detail::check_call<T>(shipped);
      return {submit(detail::ForEach<T, decltype(shipped)>{shipped}, "for_each", site), &ignore};
    }
  }

  /// The function takes `Records<Record>&`.
  template <UserFunction F>
  void for_each_partition(F function, CallSite site = CallSite::current()) const {
    for_each_partition_async(function, site).get();
  }

  template <UserFunction F, std::copy_constructible Extra, std::copy_constructible... More>
  requires(!std::same_as<Extra, CallSite>) void for_each_partition(F function, Extra extra,
                                                                   More... more) const {
    for_each_partition(with(function, std::move(extra), std::move(more)...), CallSite{});
  }

  template <UserFunction F>
  JobFuture<void> for_each_partition_async(F function, CallSite site = CallSite::current()) const {
    const detail::OnRecords<Record, decltype(with(function))> body{with(function)};
    return {owned().submit(body, "for_each_partition", site), &ignore};
  }

 protected:
  template <class>
  friend class RddActions;

  template <class U, class Operator>
  Rdd<U> make(RddShape shape, Operator op) const {
    return Rdd<U>(detail::make_node<U>(this->node()->driver(), std::move(shape), std::move(op)));
  }

  template <class Body>
  std::unique_ptr<detail::PendingResults> submit(Body body, const char* name, CallSite site) const {
    return detail::submit_job(this->node(), detail::plan_job<T>(std::move(body), name, site));
  }

  detail::PlanCollect plan_collect(const char* name, CallSite site) const {
    return [name, site,
            max_bytes = detail::max_result_bytes(*this->node()->driver())](std::uint64_t max_records) {
      return detail::plan_job<T>(detail::Collect<T>{max_records, max_bytes}, name, site);
    };
  }

 private:
  static void ignore(const std::vector<Bytes>&) {}

  static Generator<Record> collect_in_turn(detail::NodePtr rdd, detail::JobPlan plan) {
    for (int partition = 0; partition < rdd->partitions(); ++partition) {
      plan.partitions.emplace(1, partition);
      const auto job = detail::submit_job(rdd, plan);
      if (partition == 0) plan.basis_job = job->id();
      for (auto&& element : detail::decode_collected<Record>(job->take())) {
        Record record = std::move(element);  // A vector<bool> has no element to lend.
        co_yield std::ref(record);
      }
    }
  }

  template <class Compare>
  std::vector<Record> take_least(std::int64_t count, Compare compare, const char* name, CallSite site) const {
    const std::uint64_t wanted = detail::checked_count(count, name);
    std::vector<Record> least;
    if (wanted == 0) return least;
    for (const Bytes& result :
         owned().submit(detail::TakeLeast<Record, Compare>{wanted, compare}, name, site)->take()) {
      for (auto&& record : decode<std::vector<Record>>(result)) least.push_back(std::move(record));
    }
    detail::keep_least(least, wanted, compare);
    std::stable_sort(least.begin(), least.end(),
                     [&compare](const Record& left, const Record& right) { return compare(left, right); });
    return least;
  }

  template <class Compare>
  Record least_of(Compare compare, const char* name, CallSite site) const {
    return reduce_in_tree(detail::KeepLesser<Compare>{std::move(compare)}, detail::Flat{}, name, site);
  }

  template <class Fn, class Depth>
  Record reduce_in_tree(Fn function, Depth depth, const char* name, CallSite site) const {
    const detail::Reducer<Record, Fn> reducer{std::move(function)};
    std::optional<Record> total = owned().aggregate_in_tree(
        std::optional<Record>(), reducer, detail::MergeReduced<Record, Fn>{reducer}, depth, name, site);
    if (!total) detail::throw_empty(name);
    return *std::move(total);
  }

  /// `depth` is an int, or Flat, which spares the compiler the shuffles.
  template <class U, class Add, class Merge, class Depth>
  U aggregate_in_tree(U zero, Add add, Merge merge, [[maybe_unused]] Depth depth, const char* name,
                      CallSite site) const {
    if constexpr (is_borrowed<T> && !std::is_invocable_v<const Add&, U&, T> &&
                  !std::is_invocable_v<const Add&, U, T>) {
      return owned().aggregate_in_tree(std::move(zero), add, merge, depth, name, site);
    } else {
      const detail::Fold<T, U, Add> fold{zero, std::move(add)};
      if constexpr (std::is_same_v<Depth, int>) {
        for (auto& partial : merge_on_executors<U>(fold, merge, depth, name, site)) {
          detail::fold_into(merge, zero, std::move(partial.second));
        }
      } else {
        for (const Bytes& result : submit(fold, name, site)->take())
          detail::fold_into(merge, zero, decode<U>(result));
      }
      return zero;
    }
  }

  /// Neighbouring partitions are merged, so that their order holds.
  template <class U, class Body, class Merge>
  std::vector<std::pair<int, U>> merge_on_executors(const Body& body, const Merge& merge, int depth,
                                                    const char* name, CallSite site) const {
    using Partial = std::pair<int, U>;
    using Functions = detail::Aggregator<detail::Identity, Merge, Merge>;
    const int fan_in = detail::tree_fan_in(this->num_partitions(), depth);
    detail::NodePtr partials = detail::make_node<Partial>(
        this->node()->driver(), detail::child_shape(this->node(), name), detail::Summarise<T, U, Body>{body});
    for (int round = 1; round < depth && partials->partitions() > fan_in; ++round) {
      const Partitioning<int> groups(detail::ByNumber{(partials->partitions() + fan_in - 1) / fan_in});
      partials = detail::map_node<Partial, Partial>(detail::child_shape(partials, name),
                                                    detail::DivideKey<U>{fan_in});
      partials = detail::aggregate_node<int, U, U>(partials, name, groups.choose({}),
                                                   Functions{{}, merge, merge}, false, false);
    }
    const RddActions<Partial> merged(partials);
    return detail::decode_collected<Partial>(
        detail::run_job(partials, merged.plan_collect(name, site)(detail::unlimited)));
  }
};

}  // namespace iskra
