#pragma once

#include <iskra/iskra.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/model.hpp"
#include "scenario.hpp"

// A scenario's steps and actions as real jobs. Every RDD between steps is of Rows, and one function type
// serves many steps, which keeps the number of templates to compile small.
namespace simulate {

using RowRdd = iskra::Rdd<Row>;

inline constexpr const char* checkpoint_directory = "/checkpoints";
/// A task of the action `commit` that is given the right leaves a file here, named by its id.
inline constexpr const char* committers_directory = "/committers";
inline constexpr const char* piped_program = "map-values";

/// The RDDs of a scenario, which its threads share.
class Program {
 public:
  Program(const Scenario& scenario, iskra::Simulation& cluster);

  const Expected& expected(int step) const { return model_.at(static_cast<std::size_t>(step)); }
  iskra::Simulation& cluster() const { return cluster_; }

  /// Builds it on first use. That may run jobs, and throws what they do.
  RowRdd rdd(iskra::Context& context, int step);
  void unpersist(int step);
  void release() { rdds_.clear(); }

  /// Runs the action and compares its answer with the model's. Throws `check_failed`, or the action's error.
  void perform(iskra::Context& context, const Action& action);

  /// Repeats the checks of outputs and accumulators, which late tasks could still have spoilt.
  void check_again() const;

 private:
  RowRdd build(iskra::Context& context, const Step& step);
  RowRdd build_source(iskra::Context& context, const Step& step);
  RowRdd reload(iskra::Context& context, const Step& step, const RowRdd& input);
  void save(const RowRdd& rdd, const Action& action);
  void count_visits(iskra::Context& context, const RowRdd& rdd, const Action& action);
  /// Runs `action`, and then, now and in `check_again`, `check(has_succeeded)`.
  void run_then_check(const std::function<void()>& action, const std::function<void(bool)>& check);
  std::string new_path() { return iskra::concat("/data/", paths_++); }

  const std::vector<Step> steps_;
  const std::vector<Expected> model_;
  iskra::Simulation& cluster_;
  std::vector<std::optional<RowRdd>> rdds_;
  std::vector<std::function<void()>> checks_;
  int paths_ = 0;
};

RowRdd build_narrow(iskra::Context& context, const Step& step, const RowRdd& input, const RowRdd& other,
                    bool is_exact);
RowRdd build_trouble(iskra::Context& context, const Step& step, const RowRdd& input);
RowRdd build_shuffle(const Step& step, const RowRdd& input);
RowRdd build_indeterminate(iskra::Context& context, const Step& step, const RowRdd& input);
RowRdd build_join(const Step& step, const RowRdd& input, const RowRdd& other);
RowRdd build_with_text_keys(const Step& step, const RowRdd& input, const RowRdd& other);

/// Hashing, a user's partitioner or Iskra's own choice, as the step says.
iskra::Partitioning<Number> partitioning_of(const Step& step);

inline std::optional<int> partitions_of(const Step& step) {
  return step.partitions > 0 ? std::optional(step.partitions) : std::nullopt;
}

inline iskra::Order order_of(const Step& step) {
  return step.variant ? iskra::Order::descending : iskra::Order::ascending;
}

inline iskra::MapSideCombine combine_of(const Step& step) {
  return step.variant ? iskra::MapSideCombine::off : iskra::MapSideCombine::on;
}

}  // namespace simulate
