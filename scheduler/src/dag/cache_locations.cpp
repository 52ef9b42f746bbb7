#include "dag/cache_locations.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>

namespace iskra::scheduling {

void CacheLocations::register_rdd(RddId rdd, int partitions) {
  if (!ids_.try_emplace(rdd, next_id_).second) return;
  caches_[next_id_++] = {rdd, std::vector<Holders>(static_cast<std::size_t>(partitions))};
}

std::optional<CacheId> CacheLocations::unregister_rdd(RddId rdd) {
  const std::optional<CacheId> cache = cache_of(rdd);
  if (cache) caches_.erase(*cache);
  ids_.erase(rdd);
  return cache;
}

std::optional<CacheId> CacheLocations::start_afresh(RddId rdd) {
  const Cache* cache = find(rdd);
  if (cache == nullptr) return std::nullopt;
  const auto partitions = static_cast<int>(cache->partitions.size());
  const std::optional<CacheId> old = unregister_rdd(rdd);
  register_rdd(rdd, partitions);
  return old;
}

std::optional<CacheId> CacheLocations::cache_of(RddId rdd) const {
  const auto entry = ids_.find(rdd);
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

const CacheLocations::Cache* CacheLocations::find(RddId rdd) const {
  const std::optional<CacheId> cache = cache_of(rdd);
  return cache ? &caches_.at(*cache) : nullptr;
}

bool CacheLocations::is_fully_cached(RddId rdd) const {
  const Cache* cache = find(rdd);
  return cache != nullptr && cache->cached == cache->partitions.size();
}

bool CacheLocations::is_partly_cached(RddId rdd) const {
  const Cache* cache = find(rdd);
  return cache != nullptr && cache->cached > 0;
}

void CacheLocations::forget(Cache& cache, Holders& holders, const BlockHolder& holder) {
  if (std::erase(holders, &holder) > 0 && holders.empty()) --cache.cached;
}

bool CacheLocations::update(CacheId id, int partition, const BlockHolder& holder, bool present) {
  const auto entry = caches_.find(id);
  if (entry == caches_.end()) return false;
  Cache& cache = entry->second;
  if (partition < 0 || partition >= std::ssize(cache.partitions)) return true;
  Holders& holders = cache.partitions[static_cast<std::size_t>(partition)];
  forget(cache, holders, holder);
  if (present) {
    if (holders.empty()) ++cache.cached;
    holders.push_back(&holder);
  }
  return true;
}

void CacheLocations::forget_blocks_on(const BlockHolder& holder) {
  for (auto& [id, cache] : caches_) {
    for (Holders& holders : cache.partitions) forget(cache, holders, holder);
  }
}

std::span<const BlockHolder* const> CacheLocations::holders(CacheId cache, int partition) const {
  const auto entry = caches_.find(cache);
  if (entry == caches_.end() || partition < 0 || partition >= std::ssize(entry->second.partitions)) return {};
  return entry->second.partitions[static_cast<std::size_t>(partition)];
}

void CacheLocations::list_state(std::vector<std::string>& lines) const {
  for (const auto& [rdd, cache] : ids_) lines.push_back(concat("cached RDD ", rdd));
}

}  // namespace iskra::scheduling
