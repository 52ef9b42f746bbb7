#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/storage/block_manager.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace iskra::detail {

/// Where the outputs of one shuffle are, arranged for fetching.
struct ShuffleLocations {
  struct Holder {
    BlockManagerId id;  ///< It may lack the host.
    std::vector<int> maps;
    std::vector<TaskId> tasks;  ///< In step with `maps`.
  };

  Epoch epoch = 0;
  bool registered = false;
  bool is_whole = true;  ///< Otherwise it has only the maps that may hold something of one reduce partition.
  std::optional<int> missing_map;
  std::vector<Holder> holders;
};

/// An executor's cache of where map outputs are. Tasks that need the same answer share one ask.
/// Thread-safe.
class MapLocations {
 public:
  /// Waits, unless the task came with the partition's list. The answer is from the task's epoch or later; it
  /// lacks an output only if the tracker said so after this call began.
  std::shared_ptr<const ShuffleLocations> find(const RpcEndpointRef<TrackerProtocol>& tracker,
                                               ShuffleId shuffle, int partition, const BlockTask& task);

  void forget(ShuffleId shuffle);
  void clear();
  std::size_t size() const;

 private:
  struct Entry {
    std::uint64_t number = 0;
    SharedFuture<std::shared_ptr<const ShuffleLocations>> answer;
  };

  /// Asks, unless the ask numbered `oldest` or a later one is there.
  Entry entry_for(const RpcEndpointRef<TrackerProtocol>& tracker, ShuffleId shuffle, std::uint64_t oldest);
  void forget(ShuffleId shuffle, std::uint64_t number);

  mutable std::mutex mutex_;
  std::map<ShuffleId, Entry> entries_;
  std::uint64_t asks_ = 0;
};

}  // namespace iskra::detail
