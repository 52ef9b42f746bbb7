#include <iskra/base/log.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_services.hpp"
#include "storage/block_task.hpp"
#include "storage/download.hpp"
#include "storage/piece_scanner.hpp"
#include "storage/stored_block.hpp"

#include <utility>

namespace iskra {
namespace {

using detail::BlockServices;
using detail::StoredBlock;

/// Needs the cache's mutex. A send on the control lane never waits.
void report(const BlockServices& services, CacheId cache, int partition, const Block* present) {
  UpdateBlockInfo update{services.cluster.executor, cache, partition, present != nullptr};
  if (present != nullptr)
    (present->is_in_memory() ? update.memory_bytes : update.disk_bytes) = present->bytes();
  services.cluster.driver.send(std::move(update));
}

/// Forgets a cached partition when called, unless another block has taken its place.
struct Dropper {
  void operator()() const {
    const std::shared_ptr<BlockServices> alive = services.lock();
    if (!alive) return;
    const std::lock_guard lock(alive->cache_mutex);
    if (alive->table.take({BlockGroup::cache, cache}, partition, block))
      report(*alive, cache, partition, nullptr);
  }

  std::weak_ptr<BlockServices> services;
  CacheId cache;
  int partition;
  const Block* block;
};

/// Damage must be found before the first record is used, while recomputing is still possible.
bool is_readable(const Block& block, const BlockTask& task) {
  if (block.is_in_memory()) return true;
  detail::PieceScanner scanner(StoredBlock::of(block).storage());
  scanner.open(block, 0);
  while (!scanner.at_end()) {
    if (task.check_cancelled) task.check_cancelled();
    try {
      scanner.next();
    } catch (const Error& error) {
      log_warning("a cached partition will be computed again: ", error.what());
      return false;
    }
  }
  return true;
}

std::shared_ptr<const Block> find_remote(BlockServices& services,
                                         const std::shared_ptr<detail::Storage>& storage, CacheId cache,
                                         int partition, const BlockTask& task) {
  Future<std::vector<BlockManagerId>> holders = services.cluster.tracker.ask(GetLocations{cache, partition});
  detail::wait_for_task(task, holders, "the locations of a cached partition");
  for (const BlockManagerId& holder : holders.get()) {
    if (holder.executor == services.cluster.executor) {
      // Reports from different tasks may overtake each other, and leave the driver wrong.
      const std::lock_guard lock(services.cache_mutex);
      if (auto block = services.table.find({BlockGroup::cache, cache}, partition)) return block;
      report(services, cache, partition, nullptr);
      continue;
    }
    try {
      return detail::download_piece(*services.cluster.env, storage,
                                    {holder.contact, {BlockGroup::cache, cache}, {partition}}, task);
    } catch (const detail::TransferFailed& error) {
      log_info("executor ", holder.executor, " did not deliver a cached partition: ", error.what());
    }
  }
  return nullptr;
}

}  // namespace

void BlockManager::put_cached(CacheId cache, int partition, const std::shared_ptr<const Block>& block,
                              StorageLevel level) {
  invariant(block->pieces() == 1, "a cached partition must have one piece");
  if (level == StorageLevel::none || (level == StorageLevel::memory_only && !block->is_in_memory())) return;
  if (level == StorageLevel::disk_only) StoredBlock::move_to_disk(block);

  const Dropper drop{services_, cache, partition, block.get()};
  detail::BlockHooks hooks{.on_damage = [drop](int /*piece*/, const Error& /*error*/) { drop(); }};
  if (level == StorageLevel::memory_only) hooks.on_evict = drop;
  StoredBlock::of(*block).set_hooks(std::move(hooks));

  const std::lock_guard lock(services_->cache_mutex);
  services_->table.put({BlockGroup::cache, cache}, partition, block);
  report(*services_, cache, partition, block.get());
}

std::shared_ptr<const Block> BlockManager::find_cached(CacheId cache, int partition, const BlockTask& task) {
  if (auto block = services_->table.find({BlockGroup::cache, cache}, partition)) {
    StoredBlock::of(*block).touch();
    if (is_readable(*block, task)) return block;
  }
  return services_->is_serving ? find_remote(*services_, storage_, cache, partition, task) : nullptr;
}

}  // namespace iskra
