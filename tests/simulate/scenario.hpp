#pragma once

#include <iskra/io/save_options.hpp>
#include <iskra/scheduler/lineage.hpp>
#include <iskra/sim/simulation.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// All that a seed draws, as plain data. A test may also write it by hand.
namespace simulate {

using iskra::Duration;

// clang-format off
#define SIMULATE_OPERATIONS(X) \
  /* Sources. */ \
  X(parallelize) X(range) X(text_file) X(located) X(empty) \
  /* Narrow steps. */ \
  X(map) X(flat_map) X(filter) X(map_values) X(flat_map_values) X(key_by) X(map_partitions_with_index) \
  X(glom) X(coalesce) X(zip) X(zip_partitions) X(zip_with_index) X(random_split) X(broadcast) \
  X(per_executor) X(pipe) X(union_with) X(cartesian) \
  /* Narrow steps that keep the records, but make trouble. */ \
  X(fail) X(crash) X(dawdle) X(hog_memory) X(jumble) \
  /* Shuffles. */ \
  X(reduce_by_key) X(fold_by_key) X(aggregate_by_key) X(combine_by_key) X(group_by_key) X(distinct) \
  X(partition_by) X(sort_by_key) X(sort_by) X(sort_within_partitions) X(repartition) X(scatter) X(sample) \
  X(cogroup) X(join) X(left_outer_join) X(right_outer_join) X(full_outer_join) X(subtract_by_key) \
  X(subtract) X(intersection) \
  /* Saves its input, and reads that back. */ \
  X(reload)

#define SIMULATE_VERBS(X) \
  X(collect) X(collect_async) X(to_local_iterator) X(count) X(take) X(take_async) X(is_empty) \
  X(take_ordered) X(top) X(max) X(take_sample) X(reduce) X(fold) X(aggregate) X(tree_reduce) \
  X(tree_aggregate) X(sum) X(stats) X(count_by_key) X(count_by_value) X(collect_as_map) X(lookup) \
  X(run_job) X(for_each) X(for_each_partition) X(commit) X(save)
// clang-format on

#define SIMULATE_ENUMERATOR(name) name,
enum class Operation : std::uint8_t { SIMULATE_OPERATIONS(SIMULATE_ENUMERATOR) };
enum class Verb : std::uint8_t { SIMULATE_VERBS(SIMULATE_ENUMERATOR) };
#undef SIMULATE_ENUMERATOR

enum class Format : std::uint8_t { text, whole_text, csv, json_lines, objects };

/// One RDD of Rows. What is not a Row, such as a group or a text key, is made and turned back within a step.
struct Step {
  Operation operation = Operation::parallelize;
  int input = -1;  ///< An earlier step.
  int other = -1;
  int partitions = 0;  ///< 0 leaves the choice to Iskra, where it has one.
  std::int64_t size =
      0;  ///< The records of a source, the attempts that fail, or the most milliseconds to dawdle.
  std::int64_t keys = 1;  ///< New keys lie below this.
  std::uint64_t salt = 0;
  bool variant = false;  ///< The operation's other form: descending, with replacement, and so on.
  int text_width = -1;   ///< If not negative, keys are shuffled as text with up to this much padding.
  Format format = Format::text;
  iskra::Compression compression = iskra::Compression::none;
  bool is_damaged = false;  ///< A bit flips in what `reload` has saved.
  iskra::StorageLevel storage = iskra::StorageLevel::none;
  bool is_checkpointed = false;
};

struct Action {
  Verb verb = Verb::collect;
  int step = 0;
  std::int64_t size = 0;  ///< How many records to take, or the key to look up.
  std::uint64_t salt = 0;
  iskra::SaveMode mode = iskra::SaveMode::create;
  std::string pool;
  Duration delay{};  ///< After the start of its round.
};

struct Interruption {
  enum class Kind : std::uint8_t { job, group, group_and_future_jobs, stage, all_jobs, stop };

  Kind kind = Kind::group;
  int target = 0;  ///< The action of the round whose group is cancelled, or else the id of a job or stage.
  Duration delay{};
};

/// Actions that run at the same time, each on a thread of its own.
struct Round {
  std::vector<Action> actions;
  std::optional<Interruption> interruption;
  std::vector<iskra::FaultMix> faults;
  std::vector<int> unpersisted;  ///< Steps whose caches are dropped before the round.
};

struct Scenario {
  iskra::SimulationOptions cluster;
  std::vector<Step> steps;
  std::vector<Round> rounds;
};

Scenario draw_scenario(std::uint64_t seed);

const char* name_of(Operation operation);
const char* name_of(Verb verb);
std::string to_text(const Scenario& scenario);

}  // namespace simulate
