#pragma once

#include <iskra/scheduler/lineage.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace iskra::scheduling {

/// Throws ErrorKind::invalid_argument unless every edge, and each of `partitions`, names what exists.
void check_lineage(const Lineage& lineage, std::span<const int> partitions);

/// The place of an RDD in a lineage that holds it.
std::size_t position_in(const Lineage& lineage, RddId id);

/// A job's lineage, and walks over it that visit each RDD once and do not recurse.
class Plan {
 public:
  struct Shuffle {
    const RddDescription* map_rdd;
    const ShuffleEdge* edge;
  };

  /// What an RDD reaches without crossing a shuffle.
  struct Reach {
    std::vector<const RddDescription*> rdds;  ///< In rising id order, so it is last itself.
    std::vector<ShuffleId> shuffles;          ///< Those that they read, sorted.
  };

  Plan(Lineage lineage, std::shared_ptr<const void> keep_alive);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Lineage& lineage() const { return lineage_; }
  const RddDescription& rdd(RddId id) const { return lineage_[position_in(lineage_, id)]; }

  /// Each after those that it depends on.
  const std::vector<Shuffle>& shuffles() const { return shuffles_; }
  /// Null if the lineage has no such shuffle.
  const Shuffle* find_shuffle(ShuffleId id) const;

  /// Does not look behind RDDs for which `is_leaf` holds.
  Reach reach(RddId from, const std::function<bool(const RddDescription&)>& is_leaf = {}) const;

 private:
  Lineage lineage_;
  std::shared_ptr<const void> keep_alive_;
  std::vector<Shuffle> shuffles_;
};

}  // namespace iskra::scheduling
