#pragma once

#include "dag/block_holders.hpp"

#include <iskra/scheduler/lineage.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace iskra::scheduling {

/// Knows which executors hold which cached partitions, as far as their reports have arrived.
class CacheLocations {
 public:
  /// Does nothing if it is registered.
  void register_rdd(RddId rdd, int partitions);
  /// These two return the CacheId that is no longer valid, if the RDD was registered.
  std::optional<CacheId> unregister_rdd(RddId rdd);
  std::optional<CacheId> start_afresh(RddId rdd);

  std::optional<CacheId> cache_of(RddId rdd) const;
  /// `cache` must be valid.
  RddId rdd_of(CacheId cache) const { return caches_.at(cache).rdd; }
  bool is_fully_cached(RddId rdd) const;
  bool is_partly_cached(RddId rdd) const;

  /// Returns false if `cache` is not valid.
  bool update(CacheId cache, int partition, const BlockHolder& holder, bool present);
  void forget_blocks_on(const BlockHolder& holder);
  /// Takes any cache and partition.
  std::span<const BlockHolder* const> holders(CacheId cache, int partition) const;

  void list_state(std::vector<std::string>& lines) const;

 private:
  using Holders = std::vector<const BlockHolder*>;

  struct Cache {
    RddId rdd = 0;
    std::vector<Holders> partitions;
    std::size_t cached = 0;
  };

  const Cache* find(RddId rdd) const;
  static void forget(Cache& cache, Holders& holders, const BlockHolder& holder);

  std::map<RddId, CacheId> ids_;
  std::map<CacheId, Cache> caches_;
  CacheId next_id_ = 0;
};

}  // namespace iskra::scheduling
