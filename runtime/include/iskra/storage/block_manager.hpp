#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/base/error.hpp>
#include <iskra/scheduler/ids.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/map_status.hpp>
#include <iskra/scheduler/task.hpp>
#include <iskra/storage/block.hpp>
#include <iskra/storage/block_writer.hpp>
#include <iskra/storage/memory_reservation.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace iskra {

class FileSystem;
class RpcEnv;
class TaskContext;
struct BlockCluster;
struct RemoveBlocks;
struct StorageSettings;
template <class T>
class Future;

namespace detail {
struct Storage;
struct BlockServices;
}  // namespace detail

/// A map output cannot be read. The task ends with `failure()`, and the driver has the output made again.
class FetchFailed : public Error {
 public:
  explicit FetchFailed(FetchFailure failure)
      : Error(ErrorKind::not_found, failure.message),
        failure_(std::make_shared<const FetchFailure>(std::move(failure))) {}

  const FetchFailure& failure() const noexcept { return *failure_; }

 private:
  std::shared_ptr<const FetchFailure> failure_;
};

/// What storage needs to know of the task that calls it.
struct BlockTask {
  BlockTask() = default;
  BlockTask(TaskContext& task);

  /// The calling thread's task, or a blank one outside a task.
  static BlockTask current();

  TaskId id = 0;
  int partition = 0;
  Epoch epoch = 0;
  TaskMetrics* metrics = nullptr;
  /// Throws if the task should stop waiting.
  std::function<void()> check_cancelled;
  std::string_view inputs;  ///< TaskDescription::inputs, borrowed from the task.
};

/// What a BlockManager holds. All of it is 0 once every block and reservation is gone.
struct StorageUsage {
  std::uint64_t map_outputs = 0;
  std::uint64_t cached_partitions = 0;
  std::uint64_t shared_blocks = 0;
  std::uint64_t task_results = 0;
  std::uint64_t known_shuffles = 0;  ///< Whose map locations are cached.
  std::uint64_t memory_bytes = 0;
  std::uint64_t files = 0;
  std::uint64_t disk_bytes = 0;

  bool operator==(const StorageUsage&) const = default;
};

using SharedId = std::int64_t;

/// The blocks of one executor or driver, its memory budget and its scratch files. Under a local master the
/// driver and its executor have the same one.
///
/// Thread-safe. `fetch_shuffle`, `find_cached` and `fetch_shared` wait, and throw ErrorKind::cancelled if
/// their task is cancelled meanwhile. Blocks, writers and reservations may outlive the manager.
class BlockManager {
 public:
  /// It touches neither disk nor network yet.
  BlockManager(const StorageSettings& settings, std::shared_ptr<FileSystem> files);
  BlockManager(const BlockManager&) = delete;
  BlockManager& operator=(const BlockManager&) = delete;
  ~BlockManager();

  /// Starts the endpoint that other processes read blocks from, and returns the contact by which they reach
  /// it. `env` must be listening, and must live until `stop`. A local master need not call this.
  Bytes serve(RpcEnv& env);

  /// Tells an executor's manager who it is and whom to ask. Call it before the first task.
  void join(BlockCluster cluster);

  /// Drops all blocks and removes the scratch directories. Idempotent; the destructor calls it.
  void stop() noexcept;

  /// Reduce partition `r` is the `pieces_per_partition` pieces from number `r * pieces_per_partition`.
  MapStatus put_map_output(ShuffleId shuffle, const BlockTask& task, std::shared_ptr<const Block> block,
                           int pieces_per_partition);

  /// For each piece of a reduce partition, its non-empty parts in map order. Remote ones are streamed into
  /// a local block first. Throws FetchFailed.
  ///
  /// This and `put_map_output` count shuffle bytes, records and blocks in the task's metrics.
  std::vector<std::vector<PieceRef>> fetch_shuffle(ShuffleId shuffle, int partition, int pieces_per_partition,
                                                   const BlockTask& task);

  /// Keeps a block of one piece and tells the driver, unless it is `memory_only` and did not fit.
  void put_cached(CacheId cache, int partition, const std::shared_ptr<const Block>& block,
                  StorageLevel level);

  /// The partition from here or from another executor. Null if it must be computed, as when it is damaged.
  std::shared_ptr<const Block> find_cached(CacheId cache, int partition,
                                           const BlockTask& task = BlockTask::current());

  /// On the driver: offers a block to the executors.
  SharedId put_shared(std::shared_ptr<const Block> block);
  /// The same for one value, which is `read_all(fetch_shared(id, 0))`.
  SharedId put_shared(std::string_view value);

  /// An executor fetches each piece once, however many tasks ask. Throws ErrorKind::not_found once removed.
  PieceRef fetch_shared(SharedId id, int piece, const BlockTask& task = BlockTask::current());

  /// Keeps a result that is too large for a message, until it is removed.
  IndirectResult put_result(TaskId task, std::string_view result);

  /// On the driver. It does not wait, and the future fails in bounded time if the result is gone.
  Future<Bytes> fetch_result(const BlockManagerId& holder, TaskId task);

  /// Frees what this manager holds of those blocks. It does not wait.
  void remove(const RemoveBlocks& blocks);

  StorageUsage usage() const;

 private:
  friend class BlockWriter;
  friend class MemoryReservation;

  std::shared_ptr<detail::Storage> storage_;
  std::shared_ptr<detail::BlockServices> services_;
};

}  // namespace iskra
