#include <iskra/codec/codec.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_server.hpp"
#include "storage/block_services.hpp"
#include "storage/storage.hpp"

#include <utility>

// The manager's life and its removals. Each kind of block has a file of its own.
namespace iskra {
namespace {

/// Freeing more than this, above all deleting it from disk, would hold up the caller's loop.
constexpr std::uint64_t quick_removal_bytes = std::uint64_t{32} << 20;

bool is_slow_to_free(const std::vector<std::shared_ptr<const Block>>& blocks) {
  std::uint64_t bytes = 0;
  for (const auto& block : blocks) {
    if (!block->is_in_memory()) bytes += block->bytes();
  }
  return bytes > quick_removal_bytes;
}

}  // namespace

BlockManager::BlockManager(const StorageSettings& settings, std::shared_ptr<FileSystem> files)
    : storage_(std::make_shared<detail::Storage>(settings, std::move(files))),
      services_(std::make_shared<detail::BlockServices>()) {}

BlockManager::~BlockManager() { stop(); }

Bytes BlockManager::serve(RpcEnv& env) {
  const std::optional<RpcAddress>& address = env.address();
  if (!address) throw Error(ErrorKind::invalid_argument, "blocks cannot be served without a port");
  detail::start_block_server(env, storage_, {services_, &services_->table});
  services_->cluster.env = &env;
  services_->is_serving = true;
  return encode(*address);
}

void BlockManager::join(BlockCluster cluster) { services_->cluster = std::move(cluster); }

void BlockManager::stop() noexcept {
  storage_->scratch.remove_directories();
  services_->table.close();
  services_->map_locations.clear();
}

void BlockManager::remove(const RemoveBlocks& blocks) {
  if (blocks.group == BlockGroup::shuffle) services_->map_locations.forget(static_cast<ShuffleId>(blocks.id));
  if (blocks.group == BlockGroup::shared) {
    const std::lock_guard lock(services_->shared_mutex);
    auto& fetches = services_->shared_fetches;
    fetches.erase(fetches.lower_bound({blocks.id, 0}), fetches.lower_bound({blocks.id + 1, 0}));
  }
  auto removed = services_->table.take({blocks.group, blocks.id});
  if (RpcEnv* env = services_->cluster.env; env != nullptr && is_slow_to_free(removed)) {
    env->node().bulk_loop().post([removed = std::move(removed)]() mutable { removed.clear(); });
  }
}

StorageUsage BlockManager::usage() const {
  const detail::BlockTable& table = services_->table;
  return {.map_outputs = table.count(BlockGroup::shuffle),
          .cached_partitions = table.count(BlockGroup::cache),
          .shared_blocks = table.count(BlockGroup::shared),
          .task_results = table.count(BlockGroup::task_result),
          .known_shuffles = services_->map_locations.size(),
          .memory_bytes = storage_->budget.used(),
          .files = storage_->scratch.file_count(),
          .disk_bytes = storage_->scratch.disk_bytes()};
}

}  // namespace iskra
