#pragma once

#include <iskra/rdd/cache_format.hpp>
#include <iskra/rdd/pair_operations.hpp>
#include <iskra/rdd/per_partition.hpp>
#include <iskra/rdd/per_record.hpp>
#include <iskra/rdd/pipe.hpp>
#include <iskra/rdd/random_split.hpp>
#include <iskra/rdd/sample.hpp>

#include <concepts>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace iskra {

/// A lazy, partitioned collection of records of type T. A transformation makes a new RDD and computes
/// nothing; an action runs a job. Copies are handles to the same RDD, whose shuffle output and cached
/// partitions go when the last handle to it or to a descendant does. Any thread of the driver may use one.
///
/// Functions are copied to the executors, and are called with a record and then copies of the `extra`
/// arguments. See actions.hpp for the actions, and pair_operations.hpp for what an RDD of pairs adds.
template <class T>
class Rdd : public PairOperations<T> {
  static_assert(check_record<T>());

 public:
  using Record = Owned<T>;

  explicit Rdd(detail::NodePtr node) : PairOperations<T>(std::move(node)) {}

  template <UserFunction F, std::copy_constructible... Extra>
  auto map(F function, Extra... extra) const {
    auto shipped = with(function, std::move(extra)...);
    if constexpr (detail::NeedsOwned<decltype(shipped), T>) {
      return this->owned().map(shipped);
    } else {
      detail::check_call<T>(shipped);
      using U = detail::RecordOf<detail::ResultOf<decltype(shipped), T>>;
      detail::check_borrowing<U, T>(shipped);
      return Rdd<U>(detail::map_node<T, U>(child("map"), std::move(shipped)));
    }
  }

  /// The function returns a container, a lazy range, a Generator or an optional.
  template <UserFunction F, std::copy_constructible... Extra>
  auto flat_map(F function, Extra... extra) const {
    auto shipped = with(function, std::move(extra)...);
    using Fn = decltype(shipped);
    if constexpr (detail::NeedsOwned<Fn, T>) {
      return this->owned().flat_map(shipped);
    } else {
      detail::check_call<T>(shipped);
      static_assert(detail::RecordRange<detail::ResultOf<Fn, T>>,
                    "return a container, an optional or an iskra::Generator of records");
      using U = detail::ElementOf<detail::ResultOf<Fn, T>>;
      detail::check_borrowing<U, T>(shipped);
      return this->template make<U>(
          child("flat_map"),
          detail::Unary<T, detail::FlatMapStream<T, U, Fn, detail::WholeRecord>, Fn>{std::move(shipped)});
    }
  }

  template <UserFunction F, std::copy_constructible... Extra>
  auto filter(F predicate, Extra... extra) const {
    auto shipped = with(predicate, std::move(extra)...);
    using Fn = decltype(shipped);
    if constexpr (detail::NeedsOwned<Fn, T>) {
      return this->owned().filter(shipped);
    } else {
      detail::check_call<const T>(shipped);
      RddShape shape = child("filter", true);
      shape.has_distinct_keys = this->node()->has_distinct_keys();
      return this->template make<T>(std::move(shape),
                                    detail::Unary<T, detail::FilterStream<T, Fn>, Fn>{std::move(shipped)});
    }
  }

  /// Pairs of `function(record)` and the record.
  template <UserFunction F, std::copy_constructible... Extra>
  auto key_by(F function, Extra... extra) const {
    auto shipped = with(function, std::move(extra)...);
    if constexpr (detail::NeedsOwned<decltype(shipped), T>) {
      return this->owned().key_by(shipped);
    } else {
      detail::check_call<const T>(shipped);
      using KeyBy = detail::KeyBy<T, decltype(shipped)>;
      using U = std::pair<typename KeyBy::Key, T>;
      detail::check_borrowing<typename KeyBy::Key, T>(shipped);
      return Rdd<U>(detail::map_node<T, U>(child("key_by"), KeyBy{std::move(shipped)}));
    }
  }

  /// The function takes `Records<Record>&`, and returns what that of flat_map may.
  template <UserFunction F, std::copy_constructible... Extra>
  requires(!std::same_as<F, PartitionOptions>) auto map_partitions(F function, Extra... extra) const {
    return map_partitions(PartitionOptions{}, function, std::move(extra)...);
  }

  template <UserFunction F, std::copy_constructible... Extra>
  auto map_partitions(PartitionOptions options, F function, Extra... extra) const {
    return over_partitions<false>("map_partitions", options, with(function, std::move(extra)...));
  }

  /// The function takes the partition's number first.
  template <UserFunction F, std::copy_constructible... Extra>
  requires(!std::same_as<F, PartitionOptions>) auto map_partitions_with_index(F function,
                                                                              Extra... extra) const {
    return map_partitions_with_index(PartitionOptions{}, function, std::move(extra)...);
  }

  template <UserFunction F, std::copy_constructible... Extra>
  auto map_partitions_with_index(PartitionOptions options, F function, Extra... extra) const {
    return over_partitions<true>("map_partitions_with_index", options, with(function, std::move(extra)...));
  }

  /// The function takes the Records of both RDDs' partitions of one number.
  template <class U, UserFunction F, std::copy_constructible... Extra>
  requires(!std::same_as<F, PartitionOptions>) auto zip_partitions(const Rdd<U>& other, F function,
                                                                   Extra... extra) const {
    return zip_partitions(other, PartitionOptions{}, function, std::move(extra)...);
  }

  template <class U, UserFunction F, std::copy_constructible... Extra>
  auto zip_partitions(const Rdd<U>& other, PartitionOptions options, F function, Extra... extra) const {
    return over_partitions<false>("zip_partitions", options, with(function, std::move(extra)...), other);
  }

  /// Each partition as one record, which must fit in memory.
  Rdd<std::vector<Record>> glom() const {
    return this->template make<std::vector<Record>>(order_sensitive("glom", {this->owned().node()}),
                                                    detail::Stateless<detail::GlomStream<Record>>{});
  }

  /// Without replacement, each record with the probability `fraction`; with it, that many times on average.
  Rdd<Record> sample(double fraction, Replacement replacement = Replacement::without,
                     std::optional<std::uint64_t> seed = std::nullopt) const {
    detail::check_fraction(fraction, replacement);
    const std::uint64_t chosen = detail::sampling_seed(*this->node()->driver(), seed);
    if (replacement == Replacement::without) return draw("sample", {0, fraction, chosen});
    return this->template make<Record>(order_sensitive("sample", {this->owned().node()}, true),
                                       detail::SampleWithReplacement<Record>{fraction, chosen});
  }

  /// RDDs that share out the records, in proportion to the weights: each record goes to exactly one. They
  /// keep this RDD's order if it is repeatable; otherwise they read it through a shuffle that they share.
  std::vector<Rdd<Record>> random_split(const std::vector<double>& weights,
                                        std::optional<std::uint64_t> seed = std::nullopt) const {
    const auto intervals =
        detail::split_intervals(weights, detail::sampling_seed(*this->node()->driver(), seed));
    std::vector<Rdd<Record>> parts;
    parts.reserve(intervals.size());
    if (this->num_partitions() == 0 || this->determinism() == Determinism::repeatable) {
      for (const auto& interval : intervals) parts.push_back(draw("random_split", interval));
      return parts;
    }
    using Tallies = detail::ProducedStream<detail::Tally, detail::TallyEach<T>>;
    RddShape shape =
        detail::child_shape(detail::sum_tallies(detail::make_node<detail::Tally>(
                                this->node()->driver(), child("tally"), detail::Stateless<Tallies>{})),
                            "random_split");
    shape.partitioner = this->partitioner();
    for (const auto& interval : intervals) {
      parts.push_back(this->template make<Record>(shape, detail::DrawFromTallies<Record>{interval}));
    }
    return parts;
  }

  /// Spark's `union`, which is a keyword here. Duplicates stay.
  template <SameKey<T> U>
  auto union_with(const Rdd<U>& other) const {
    if constexpr (std::same_as<T, U>) {
      return this->template make<T>(detail::union_shape({this->node(), other.node()}),
                                    detail::Concatenate<T>{});
    } else {
      return this->owned().union_with(other.owned());
    }
  }

  template <SameKey<T> U>
  auto operator+(const Rdd<U>& other) const {
    return union_with(other);
  }

  Rdd<Record> distinct(std::optional<int> partitions = std::nullopt) const {
    const HashPartitioner hashed(partitions.value_or(std::max(this->num_partitions(), 1)));
    // Equal records share a partition already. The claim of a partitioner goes no further than this call.
    const bool is_in_place = this->partitioner() && hashed.partitions() == this->num_partitions();
    const auto unique =
        as_keys(is_in_place ? std::optional<Partitioner>(hashed) : std::nullopt)
            .reduce_by_key([](std::monostate, std::monostate) { return std::monostate{}; }, hashed);
    RddShape shape = detail::child_shape(unique.node(), "distinct");
    if (is_in_place) shape.partitioner = this->partitioner();
    return Rdd<Record>(
        detail::map_node<std::pair<Record, std::monostate>, Record>(std::move(shape), detail::First{}));
  }

  /// The records that both RDDs have, each once.
  template <SameKey<T> U>
  Rdd<Record> intersection(const Rdd<U>& other, const Partitioning<Record>& partitioning = {}) const {
    const detail::NodePtr left = this->owned().as_keys().node();
    const detail::NodePtr right = other.owned().as_keys().node();
    using Common = detail::KeyFilterStream<Record, std::monostate, detail::KeyFilter::intersect>;
    return Rdd<typename Common::Output>(
               detail::piecewise_node<Common, Record, std::monostate, std::monostate>(
                   "intersection", partitioning.choose({left.get(), right.get()}), left, right))
        .keys();
  }

  /// The records that `other` lacks, with their duplicates.
  template <SameKey<T> U>
  Rdd<Record> subtract(const Rdd<U>& other, const Partitioning<Record>& partitioning = {}) const {
    return as_keys().subtract_by_key(other.as_keys(), partitioning).keys();
  }

  template <class U>
  Rdd<std::pair<Record, Owned<U>>> cartesian(const Rdd<U>& other) const {
    using Pair = std::pair<Record, Owned<U>>;
    return this->template make<Pair>(
        detail::cartesian_shape(this->owned().node(), other.owned().node()),
        detail::Stateless<detail::ProducedStream<Pair, detail::Multiplier<Record, Owned<U>>>>{});
  }

  /// Both RDDs need the same number of partitions, and of records in each.
  template <class U>
  Rdd<std::pair<Record, Owned<U>>> zip(const Rdd<U>& other) const {
    using Pair = std::pair<Record, Owned<U>>;
    return this->template make<Pair>(
        order_sensitive("zip", {this->owned().node(), other.owned().node()}),
        detail::Stateless<detail::ProducedStream<Pair, detail::Zipper<Record, Owned<U>>>>{});
  }

  /// Numbers the records from 0. With several partitions it runs a job at once, to count them.
  Rdd<std::pair<Record, std::int64_t>> zip_with_index(CallSite site = CallSite::current()) const {
    std::vector<std::int64_t> counts;
    RddShape shape = order_sensitive("zip_with_index", {this->owned().node()});
    if (this->num_partitions() > 1) {
      const auto counting = this->submit(detail::Count<T>{}, "zip_with_index", site);
      shape.basis_job = counting->id();
      counts = detail::decode_each<std::int64_t>(counting->take());
    }
    std::vector<std::int64_t> starts(std::max<std::size_t>(counts.size(), 1));
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), std::int64_t{0});
    return this->template make<std::pair<Record, std::int64_t>>(
        std::move(shape), detail::ZipWithIndex<Record>{std::move(starts), 1, std::move(counts)});
  }

  /// Numbers the records without a job, so with gaps: of n partitions, the k-th has k, k + n, k + 2n, ...
  Rdd<std::pair<Record, std::int64_t>> zip_with_unique_id() const {
    std::vector<std::int64_t> starts(static_cast<std::size_t>(this->num_partitions()));
    std::iota(starts.begin(), starts.end(), 0);
    return this->template make<std::pair<Record, std::int64_t>>(
        order_sensitive("zip_with_unique_id", {this->owned().node()}),
        detail::ZipWithIndex<Record>{std::move(starts), this->num_partitions()});
  }

  /// Joins neighbouring partitions, without a shuffle. It never makes more of them.
  Rdd<T> coalesce(int partitions) const {
    return this->template make<T>(detail::coalesce_shape(this->node(), partitions), detail::Concatenate<T>{});
  }

  /// Deals the records out evenly, through a shuffle.
  Rdd<Record> repartition(int partitions) const {
    const HashPartitioner count(partitions);
    const Rdd<T> dealt =
        this->template make<T>(order_sensitive("deal", {this->node()}), detail::Concatenate<T>{});
    return this->template make<Record>({.name = "repartition",
                                        .partitions = partitions,
                                        .dependencies = {detail::shuffle_with<T>(
                                            dealt.node(), count, detail::WriteRoundRobin<T>{partitions})}},
                                       detail::ReadShuffle<Record>{});
  }

  /// `partitioning` is what group_by_key takes.
  template <UserFunction F, std::copy_constructible... HowToPartition>
  auto group_by(F key_of, const HowToPartition&... partitioning) const {
    if constexpr (sizeof...(partitioning) == 0) {
      return key_by(key_of).group_by_key(detail::default_partitioner({this->node().get()}).partitions());
    } else {
      return key_by(key_of).group_by_key(partitioning...);
    }
  }

  template <UserFunction F>
  Rdd<Record> sort_by(F key_of, Order order = Order::ascending, std::optional<int> partitions = std::nullopt,
                      CallSite site = CallSite::current()) const {
    return key_by(key_of).sort_by_key(order, partitions, site).values();
  }

  /// Runs a program for each partition, with the records as lines of its input, as save_as_text_file writes
  /// them. Gives the lines of its output. A program that ends badly fails the task.
  Rdd<std::string> pipe(Command command) const {
    return this->template make<std::string>(order_sensitive("pipe", {this->node()}),
                                            detail::Pipe<T>{detail::checked(std::move(command))});
  }

  KeyMap<Record, std::int64_t> count_by_value(CallSite site = CallSite::current()) const {
    return as_keys().count_by_key(site);
  }

  /// Keeps each partition where it is first computed. One that is evicted or lost is computed again.
  Rdd persist(StorageLevel level = StorageLevel::memory_only) const {
    this->node()->persist(level, detail::ship_object<detail::CacheFormat, detail::CacheFormatOf<T>>({}));
    return *this;
  }

  Rdd cache() const { return persist(); }

  Rdd unpersist() const {
    this->node()->unpersist();
    return *this;
  }

  Rdd set_name(std::string name) const {
    this->node()->set_name(std::move(name));
    return *this;
  }

 private:
  template <class>
  friend class Rdd;

  RddShape child(const char* name, bool keeps_partitioner = false) const {
    return detail::child_shape(this->node(), name, keeps_partitioner);
  }

  static RddShape order_sensitive(const char* name, const std::vector<detail::NodePtr>& parents,
                                  bool keeps_partitioner = false) {
    return detail::zipped_shape(name, parents, {keeps_partitioner, true});
  }

  template <bool with_index, class Fn, class... Others>
  auto over_partitions(const char* name, PartitionOptions options, Fn function,
                       const Rdd<Others>&... others) const {
    using Operator = detail::MapPartitions<with_index, Fn, Record, Owned<Others>...>;
    using Range = decltype(Operator::apply(function, std::declval<typename Operator::Arguments&>()));
    static_assert(detail::RecordRange<Range>,
                  "return a container, an optional or an iskra::Generator of records");
    return this->template make<detail::OwnedElement<Range>>(
        detail::zipped_shape(name, {this->owned().node(), others.owned().node()...}, options),
        Operator{std::move(function)});
  }

  Rdd<Record> draw(const char* name, detail::DrawInterval interval) const {
    return this->template make<Record>(
        order_sensitive(name, {this->owned().node()}, true),
        detail::Unary<Record, detail::BernoulliStream<Record>, detail::DrawInterval>{interval});
  }

  Rdd<std::pair<T, std::monostate>> as_keys(std::optional<Partitioner> claimed = std::nullopt) const {
    using Pair = std::pair<T, std::monostate>;
    RddShape shape = child("as_keys");
    shape.partitioner = std::move(claimed);
    return Rdd<Pair>(detail::map_node<T, Pair>(std::move(shape), detail::WithValue<T, std::monostate>{}));
  }
};

}  // namespace iskra
