#pragma once

#include "dag/block_holders.hpp"
#include "dag/sparse_inputs.hpp"

#include <iskra/scheduler/lineage.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::scheduling {

/// For each host, the bytes that it holds of each reduce partition.
using InputSizes = std::map<std::string_view, std::vector<std::uint64_t>>;

/// Knows where each shuffle's map outputs are, and keeps the epoch. Methods that take a shuffle need it to be
/// registered, unless they say otherwise.
class MapOutputTracker {
 public:
  Epoch epoch() const { return epoch_; }
  void advance_epoch() { ++epoch_; }

  /// Does nothing if it is registered.
  void register_shuffle(ShuffleId shuffle, int map_partitions, int reduce_partitions);
  void unregister_shuffle(ShuffleId shuffle) { shuffles_.erase(shuffle); }
  bool contains(ShuffleId shuffle) const { return shuffles_.contains(shuffle); }

  bool is_complete(ShuffleId shuffle) const { return shuffles_.at(shuffle).missing == 0; }
  bool has_output(ShuffleId shuffle, int map_partition) const;
  std::vector<int> missing_partitions(ShuffleId shuffle) const;

  /// The first output of a partition stays, since a reducer may have read it.
  void register_output(ShuffleId shuffle, int map_partition, const BlockHolder& holder, TaskId task,
                       MapStatus status);
  /// Takes any shuffle and partition, and forgets the output only if `holder` has it.
  void forget_output(ShuffleId shuffle, int map_partition, const BlockHolder& holder);
  void forget_outputs_on(const BlockHolder& holder);
  void forget_outputs_of(ShuffleId shuffle);

  /// Adds the input of each reducer by host. Only small shuffles have sizes.
  void add_input_sizes(ShuffleId shuffle, InputSizes& sizes) const;
  bool has_sizes(ShuffleId shuffle) const { return shuffles_.at(shuffle).sized_partitions > 0; }

  /// An encoded MapOutputStatuses, for any shuffle.
  Bytes encoded_statuses(ShuffleId shuffle);

  /// Null unless the shuffle is complete, and so sparse that its reducers would mostly ask executors in vain.
  /// Valid until the tracker changes.
  const SparseShuffle* sparse(ShuffleId shuffle);

  void list_state(std::vector<std::string>& lines) const;

 private:
  struct Output {
    const BlockHolder* holder = nullptr;
    TaskId task = -1;
    MapStatus status;
  };

  struct Shuffle {
    std::vector<Output> outputs;
    std::size_t missing = 0;
    int reduce_partitions = 0;
    std::size_t sized_partitions = 0;
    std::size_t listed_blocks = 0;  // In all of its statuses' `filled`.
    bool is_surveyed = false;       // Whether `sparse` is up to date.
    std::optional<SparseShuffle> sparse;
    Bytes encoded;  // Empty once out of date.
    Epoch encoded_epoch = 0;
  };

  static void survey(ShuffleId id, Shuffle& shuffle);
  void forget(Shuffle& shuffle, Output& output);

  std::map<ShuffleId, Shuffle> shuffles_;
  Epoch epoch_ = 0;
};

}  // namespace iskra::scheduling
