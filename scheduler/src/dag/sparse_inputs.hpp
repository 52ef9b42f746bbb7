#pragma once

#include <iskra/scheduler/lineage.hpp>
#include <iskra/scheduler/map_status.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace iskra::scheduling {

/// The blocks of a complete shuffle that are not empty, by reduce partition.
class SparseShuffle {
 public:
  struct Map {
    InputBlock block;
    const std::vector<int>* filled;  ///< Null if it may have something for every partition.
  };

  SparseShuffle(ShuffleId id, int reduce_partitions, std::span<const Map> maps);

  /// The size of what `append` adds.
  std::size_t bytes(int partition) const { return bytes_[static_cast<std::size_t>(partition)]; }
  /// Adds an encoded InputList and its blocks.
  void append(int partition, std::string& out) const;

 private:
  struct Slice {
    std::size_t offset;
    std::size_t size;
  };

  ShuffleId id_;
  std::string encoded_;
  std::vector<Slice> blocks_;          // By map, in `encoded_`.
  std::vector<std::uint32_t> maps_;    // Those of each partition in turn.
  std::vector<std::uint32_t> starts_;  // By partition, in `maps_`.
  std::vector<std::size_t> bytes_;
};

using SparseShuffles = std::map<ShuffleId, const SparseShuffle*>;

/// TaskDescription::inputs for each of `partitions` of the last of a stage's `rdds`. Lists that would
/// take the total past `most_bytes` are left out.
std::vector<Bytes> list_inputs(std::span<const RddDescription* const> rdds, std::span<const int> partitions,
                               const SparseShuffles& shuffles, std::size_t most_bytes);

}  // namespace iskra::scheduling
