#pragma once

#include <iskra/rdd/computation.hpp>
#include <iskra/rdd/node.hpp>
#include <iskra/shuffle/dependency.hpp>
#include <iskra/shuffle/routing.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

namespace iskra {

struct HashPartitioner : Partitioner {
  explicit HashPartitioner(int partitions) : Partitioner(partitions, {}) {}
};

/// A user-written partitioner: an encodable struct that gives each key a number below `partitions()`. Two
/// are equal if their type and fields are.
template <class P, class K>
concept PartitionerFor = requires(const P& partitioner, const K& key) {
  { partitioner.partitions() } -> std::convertible_to<int>;
  { partitioner.partition_of(key) } -> std::integral;
};

namespace detail {

template <class K, class P>
struct UserRouter final : KeyRouter<K> {
  void route(Strided<K> keys, std::uint32_t* ranges) const override {
    for (std::size_t i = 0; i < keys.size; ++i) {
      const auto partition = state.partition_of(keys[i]);
      const bool fits = static_cast<std::int64_t>(partition) == static_cast<std::int32_t>(partition);
      ranges[i] = fits ? static_cast<std::uint32_t>(partition) : std::uint32_t{INT32_MAX};
    }
  }

  P state;
};

/// Spark's choice: the partitioner of the parent with the most partitions, unless it has far too few;
/// else hashing into spark.default.parallelism partitions, or as many as the largest parent has.
Partitioner default_partitioner(std::initializer_list<const RddNode*> parents);

/// The RDD's partitioner, or else hashing into as many partitions as it has.
Partitioner own_partitioner(const RddNode& rdd);

}  // namespace detail

/// A user-written partitioner for keys of type K, in the form that an RddShape or a ShuffleDependency takes
/// and that Rdd::partitioner gives.
template <KeyType K, PartitionerFor<K> P>
Partitioner make_partitioner(const P& partitioner) {
  return {static_cast<int>(partitioner.partitions()),
          detail::ship_object<detail::Router, detail::UserRouter<K, P>>(partitioner),
          detail::keep(partitioner)};
}

/// How an operation on keys of type K should partition its result: a number of partitions to hash into,
/// a partitioner, or nothing, which leaves the choice to Spark's rule.
template <class K>
class Partitioning {
 public:
  Partitioning() = default;
  Partitioning(int partitions) : partitioner_(HashPartitioner(partitions)) {}
  Partitioning(const Partitioner& partitioner) : partitioner_(partitioner) {}
  template <PartitionerFor<K> P>
  Partitioning(const P& partitioner) : partitioner_(make_partitioner<K>(partitioner)) {}

  Partitioner choose(std::initializer_list<const detail::RddNode*> parents) const {
    return partitioner_ ? *partitioner_ : detail::default_partitioner(parents);
  }

  Partitioning or_else(const Partitioner& fallback) const { return partitioner_.value_or(fallback); }

 private:
  std::optional<Partitioner> partitioner_;
};

/// The partition that `partitioner` gives `key`. Its type must be that of the RDD's keys.
template <KeyType K>
int partition_of(const Partitioner& partitioner, const K& key) {
  std::pair<K, std::monostate> record{key, {}};
  const auto chooser = std::make_unique<detail::PieceChooser<K>>(detail::layout_of(partitioner, 1));
  return static_cast<int>(*chooser->pieces_of(std::span<const std::pair<K, std::monostate>>(&record, 1)));
}

}  // namespace iskra
