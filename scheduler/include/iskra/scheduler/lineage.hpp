#pragma once

#include <iskra/base/bytes.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

// Lineage as the scheduler sees it: a graph without record types. The runtime puts what only it
// understands into the Bytes fields, and gets them back on the executor.
namespace iskra {

using RddId = int;
using ShuffleId = int;

/// Names one generation of an RDD's cached partitions. An RDD gets a new one when what was cached may no
/// longer be used, so that an old block is never found again, however late its removal arrives.
using CacheId = int;

/// What a second computation of a partition may change, from least to most.
enum class Determinism : std::uint8_t {
  repeatable,     ///< The same records in the same order.
  unordered,      ///< The same records in any order.
  indeterminate,  ///< Other records.
};

enum class StorageLevel : std::uint8_t { none, memory_only, disk_only, memory_and_disk };

/// A place to run a task: a host, or one executor on it.
struct TaskLocation {
  std::string host;
  std::string executor;  ///< Empty for any executor of the host.

  bool operator==(const TaskLocation&) const = default;
};

/// The places that each of many partitions or tasks prefers. Equal lists are kept once.
struct PreferredLocations {
  /// What it returns need only last until its next call.
  using ListAt = std::function<const std::vector<TaskLocation>&(std::size_t index)>;

  static PreferredLocations of(std::size_t count, const ListAt& list_at);
  static PreferredLocations of(const std::vector<std::vector<TaskLocation>>& lists);

  bool empty() const noexcept { return choices.empty(); }
  std::size_t size() const noexcept { return choices.size(); }
  const std::vector<TaskLocation>& operator[](std::size_t index) const { return lists[choices[index]]; }

  std::vector<std::vector<TaskLocation>> lists;
  std::vector<std::uint32_t> choices;  ///< For each partition or task, an index into `lists`.
};

/// Partition `first_child + i` reads the parent's partition `i`, for each `i` below `length`.
struct RangeEdge {
  int first_child = 0;
  int length = 0;
};

/// Partition `i` reads the parent's partitions `parents[i]`.
struct NarrowEdge {
  std::vector<std::vector<int>> parents;
};

/// Partition `i` reads reduce partition `i` of every map output.
struct ShuffleEdge {
  ShuffleId shuffle = 0;
  int reduce_partitions = 0;
  Bytes writer;  ///< What each map task does with its records.
};

struct DependencyDescription {
  RddId parent = 0;
  std::variant<RangeEdge, NarrowEdge, ShuffleEdge> edge;
};

struct RddDescription {
  RddId id = 0;
  std::string name;
  int partitions = 0;
  std::vector<DependencyDescription> dependencies;  ///< None once a checkpoint has cut the lineage.
  PreferredLocations preferred_locations;           ///< By partition, or empty.
  Determinism determinism = Determinism::repeatable;
  StorageLevel storage = StorageLevel::none;
  Bytes computation;
  /// The id of an earlier job over this RDD's input whose results this use of it builds on, or -1: the count
  /// behind zip_with_index, or the first round of a take. If indeterminate input has been recomputed since,
  /// the job fails rather than mix two versions of it.
  int basis_job = -1;
  CacheId cache = -1;  ///< Set by the scheduler in a StageLineage: the key to cache partitions under.
};

/// An RDD and all its ancestors, each once, in rising id order. So parents come before their
/// children, and the RDD itself is last.
using Lineage = std::vector<RddDescription>;

/// What an executor needs for every task of a stage. It is sent to each executor once.
struct StageLineage {
  /// The stage's last RDD and those it reaches without a shuffle, ordered as above. Preferred
  /// locations and the writers of the shuffles that they read may be left out.
  Lineage rdds;
  /// The ShuffleEdge's writer in a map stage; the job's action in a result stage.
  Bytes work;
};

}  // namespace iskra
