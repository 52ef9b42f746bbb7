#pragma once

#include <iskra/base/bytes.hpp>
#include <iskra/context/driver.hpp>
#include <iskra/rdd/function_table.hpp>
#include <iskra/scheduler/call_site.hpp>
#include <iskra/scheduler/lineage.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace iskra {
namespace detail {
class RddNode;
using NodePtr = std::shared_ptr<RddNode>;
}  // namespace detail

/// Which partition each key goes to, in a form that hides the key's type. Equal partitioners place every
/// key alike, which lets an operation skip a shuffle.
class Partitioner {
 public:
  Partitioner() = default;
  Partitioner(int partitions, Bytes router, std::shared_ptr<const void> keep_alive = nullptr);

  int partitions() const noexcept { return partitions_; }
  /// Empty for the hash partitioner.
  const Bytes& router() const noexcept { return router_; }

  bool operator==(const Partitioner& other) const noexcept {
    return partitions_ == other.partitions_ && placement_ == other.placement_;
  }

 protected:
  /// For a router that holds more than what decides a key's partition.
  void compare_by(Bytes placement) { placement_ = std::move(placement); }

 private:
  int partitions_ = 1;
  Bytes router_;
  Bytes placement_;
  std::shared_ptr<const void> keep_alive_;
};

/// How an RDD's partitions follow from a parent's. The kinds are OneToOneDependency, NarrowDependency
/// and ShuffleDependency.
struct Dependency {
  detail::NodePtr parent;
  std::variant<RangeEdge, NarrowEdge, ShuffleEdge> edge;
  std::shared_ptr<const void> keep_alive;  ///< A shuffle's files go with its last copy.
};

/// What the scheduler must know of an RDD.
struct RddShape {
  std::string name;
  int partitions = 0;
  std::vector<Dependency> dependencies;
  /// By partition; empty for no preference.
  std::vector<std::vector<TaskLocation>> preferred_locations;
  /// Set it only if every key is in the partition that this gives.
  std::optional<Partitioner> partitioner;
  /// What a second computation may change even if the parents' records stay as they were.
  Determinism determinism = Determinism::repeatable;
  /// Whether the same input in another order gives other records.
  bool is_order_sensitive = false;
  /// No key occurs twice, and no value depends on the order of the input.
  bool has_distinct_keys = false;
  /// The records come in one order, whatever the input's.
  bool fixes_order = false;
  /// A job over the parents whose result is built into this RDD, or -1.
  int basis_job = -1;
};

namespace detail {

/// One RDD on the driver, without its record type. Any thread may call it.
class RddNode : public std::enable_shared_from_this<RddNode> {
 public:
  /// `computation` is a shipped Computation; `keep_alive` owns whatever it refers to.
  RddNode(std::shared_ptr<Driver> driver, RddShape shape, Bytes computation,
          std::shared_ptr<const void> keep_alive);
  RddNode(const RddNode&) = delete;
  RddNode& operator=(const RddNode&) = delete;
  ~RddNode();

  const std::shared_ptr<Driver>& driver() const noexcept { return driver_; }
  RddId id() const noexcept { return id_; }
  int partitions() const noexcept { return partitions_; }
  const std::optional<Partitioner>& partitioner() const noexcept { return partitioner_; }
  bool has_distinct_keys() const noexcept { return has_distinct_keys_; }

  std::string name() const;
  void set_name(std::string name);

  StorageLevel storage_level() const;
  /// `format` is a shipped CacheFormat of the record type.
  void persist(StorageLevel level, Bytes format);
  void unpersist();

  /// Has `write` called on the caller's thread after the next action on this RDD or a descendant. It
  /// must not hold this node, which it is given. If it throws, so does the action, and it stays due.
  void checkpoint_after_action(std::function<void(const NodePtr&)> write);
  /// Cuts the lineage: from now on this RDD computes as `source` does, which has no parents, and the
  /// same record type and number of partitions.
  void replace_with(const RddNode& source);
  bool is_checkpointed() const;

  /// The lineage as it is now, with all that must outlive a job over it.
  struct Snapshot;
  struct Described {
    Lineage lineage;
    std::shared_ptr<const Snapshot> snapshot;
  };
  Described describe();
  /// Writes the checkpoints that are due in a job's lineage, once that job has succeeded.
  static void write_checkpoints(const Snapshot& snapshot);

  std::string to_debug_string();

 private:
  struct State;

  std::shared_ptr<const State> state() const;
  void update(const std::function<void(State&)>& change);

  const std::shared_ptr<Driver> driver_;
  const RddId id_;
  const int partitions_;
  const std::optional<Partitioner> partitioner_;
  const bool has_distinct_keys_;
  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_;
};

}  // namespace detail
}  // namespace iskra
