#include <iskra/base/text.hpp>
#include <iskra/storage/block_manager.hpp>

#include "storage/block_services.hpp"
#include "storage/block_task.hpp"
#include "storage/download.hpp"
#include "storage/stored_block.hpp"

#include <exception>
#include <utility>

// What passes between the driver and its executors: shared blocks one way, and task results the other.
namespace iskra {
namespace {

using detail::BlockServices;

std::shared_ptr<const Block> block_of(BlockManager& blocks, std::string_view value) {
  BlockWriter writer(blocks, 1);
  writer.append_bytes(0, value);
  return writer.finish();
}

/// An executor keeps each piece as a member of its own, and fetches it again if its copy is damaged.
void keep_copy(const std::shared_ptr<BlockServices>& services, SharedId id, int piece,
               const std::shared_ptr<const Block>& copy) {
  detail::StoredBlock::of(*copy).set_hooks(
      {.on_damage = [weak = std::weak_ptr(services), id, piece, block = copy.get()](int, const Error&) {
        if (const auto alive = weak.lock()) alive->table.take({BlockGroup::shared, id}, piece, block);
      }});
  services->table.put({BlockGroup::shared, id}, piece, copy);
}

/// The right to fetch one piece. Other tasks wait for it to end, and then look again: if this one was
/// cancelled or failed, one of them takes over.
class FetchTurn {
 public:
  /// Needs the services' `shared_mutex`.
  FetchTurn(const std::shared_ptr<BlockServices>& services, SharedId id, int piece)
      : services_(services), key_(id, piece) {
    services_->shared_fetches[key_] = ended_.future().share();
  }
  FetchTurn(const FetchTurn&) = delete;
  FetchTurn& operator=(const FetchTurn&) = delete;

  ~FetchTurn() {
    std::unique_lock lock(services_->shared_mutex);
    // A removal takes the entry away, and then nothing may be kept.
    if (services_->shared_fetches.erase(key_) > 0 && copy)
      keep_copy(services_, key_.first, key_.second, copy);
    lock.unlock();
    ended_.set_value();
  }

  std::shared_ptr<const Block> copy;

 private:
  const std::shared_ptr<BlockServices>& services_;
  std::pair<SharedId, int> key_;
  Promise<void> ended_;
};

}  // namespace

SharedId BlockManager::put_shared(std::shared_ptr<const Block> block) {
  const SharedId id = services_->next_shared_id++;
  services_->table.put({BlockGroup::shared, id}, 0, std::move(block));
  return id;
}

SharedId BlockManager::put_shared(std::string_view value) { return put_shared(block_of(*this, value)); }

PieceRef BlockManager::fetch_shared(SharedId id, int piece, const BlockTask& task) {
  const detail::BlockSet set{BlockGroup::shared, id};
  const BlockCluster& cluster = services_->cluster;
  if (cluster.driver_contact.empty()) {
    std::shared_ptr<const Block> block = services_->table.find(set, 0);
    if (!block) throw Error(ErrorKind::not_found, concat("shared block ", id, " has been removed"));
    return {std::move(block), piece};
  }

  std::unique_lock lock(services_->shared_mutex);
  for (;;) {
    if (auto copy = services_->table.find(set, piece)) return {std::move(copy), 0};
    const auto running = services_->shared_fetches.find({id, piece});
    if (running == services_->shared_fetches.end()) break;
    const SharedFuture<void> ended = running->second;
    lock.unlock();
    detail::wait_for_task(task, ended, "another task's fetch of a shared block");
    lock.lock();
  }
  FetchTurn turn(services_, id, piece);
  lock.unlock();

  try {
    turn.copy =
        detail::download_piece(*cluster.env, storage_, {cluster.driver_contact, set, {0}, piece}, task);
  } catch (const detail::TransferFailed& error) {
    throw Error(error.kind(), concat("cannot fetch shared block ", id, " from the driver: ", error.what()));
  }
  return {turn.copy, 0};
}

IndirectResult BlockManager::put_result(TaskId task, std::string_view result) {
  services_->table.put({BlockGroup::task_result, task}, 0, block_of(*this, result));
  return {result.size()};
}

Future<Bytes> BlockManager::fetch_result(const BlockManagerId& holder, TaskId task) {
  const detail::BlockSet set{BlockGroup::task_result, task};
  try {
    if (!holder.contact.empty()) {
      return detail::download_bytes(*services_->cluster.env, storage_->settings, {holder.contact, set, {0}});
    }
    std::shared_ptr<const Block> block = services_->table.find(set, 0);
    if (!block) throw Error(ErrorKind::not_found, concat("the result of task ", task, " is gone"));
    return ready_future<Bytes>(read_all({std::move(block), 0}));
  } catch (const Error&) {
    return failed_future<Bytes>(std::current_exception());
  }
}

}  // namespace iskra
