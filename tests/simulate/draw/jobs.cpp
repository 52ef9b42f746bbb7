#include <algorithm>
#include <utility>

#include "draw/cluster.hpp"
#include "model/model.hpp"
#include "scenario.hpp"

namespace simulate {
namespace {

using enum Operation;
using iskra::Compression;
using iskra::StorageLevel;

constexpr std::size_t most_partitions = 16;

/// A map of so many reducers counts as sparse with up to two blocks.
constexpr int sparse_partitions = 16;

class JobDrawer {
 public:
  explicit JobDrawer(std::uint64_t seed)
      : is_stormy_(is_stormy(seed)),
        is_sparse_(is_sparse(seed)),
        dice_(seed, 1001),
        scenario_{.cluster = draw_cluster(seed)} {
    // Large data is slow, and only a small budget makes it interesting.
    const bool is_large = scenario_.cluster.conf.contains("spark.executor.memory") && dice_.chance(0.04);
    source_rows_ = is_large ? 12'000 : dice_.one_of({20, 60, 200, 600});
    if (is_sparse_) source_rows_ = dice_.one_of({10, 20, 30});
    // A seed that favours a few operations goes deeper into them than an even mix would.
    for (int left = dice_.between(0, 3); left > 0; --left) {
      favourites_.push_back(dice_.chance(0.5) ? between(map, reload)
                                              : dice_.one_of({scatter, scatter, sample, repartition, jumble,
                                                              fail, dawdle, hog_memory, zip_with_index}));
    }
    if (is_stormy_ && dice_.chance(0.5)) favourites_.push_back(scatter);
    cache_chance_ = dice_.one_of({0.0, 0.15, 0.5});
    // A killed task caches its partition only if it has no batch left in which to notice. Then it may do so
    // after the RDD is gone.
    if (dice_.chance(0.07)) {
      source_rows_ = 3;
      favourites_ = {dawdle};
      interruption_chance_ = 0.9;
      cache_chance_ = 0.8;
    }
  }

  Scenario draw() && {
    add(draw_source());
    for (int left = dice_.between(1, is_stormy_ ? 4 : 7); left > 0; --left)
      add(dice_.chance(0.1) ? draw_source() : draw_step());
    for (int left = dice_.one_of({1, 1, 2, 2, 3}); left > 0; --left)
      scenario_.rounds.push_back(draw_round(left == 1));
    return std::move(scenario_);
  }

 private:
  template <class Enum>
  Enum between(Enum first, Enum last) {
    return static_cast<Enum>(dice_.between(static_cast<int>(first), static_cast<int>(last)));
  }

  int last_step() const { return static_cast<int>(model_.size()) - 1; }
  int recent_step() { return dice_.chance(0.75) ? last_step() : dice_.between(0, last_step()); }
  const Expected& expected(int step) const { return model_[static_cast<std::size_t>(step)]; }

  Step draw_common(Operation operation) {
    Step step{.operation = operation, .partitions = dice_.one_of({1, 2, 2, 3, 3, 4, 5, 8})};
    if (is_stormy_) step.partitions = dice_.between(3, 8);
    if (is_sparse_ && (operation >= reduce_by_key || dice_.chance(0.7))) step.partitions = sparse_partitions;
    step.keys = dice_.magnitude(2 * source_rows_);
    step.salt = dice_();
    step.variant = dice_.chance(0.4);
    if (dice_.chance(cache_chance_))
      step.storage = between(StorageLevel::memory_only, StorageLevel::memory_and_disk);
    step.is_checkpointed = dice_.chance(0.04);
    return step;
  }

  Step draw_source() {
    Step step = draw_common(dice_.chance(0.02) ? empty : between(parallelize, located));
    if (step.operation != empty)
      step.size = dice_.chance(0.9) ? dice_.between(0, source_rows_) : dice_.between(0, 3);
    return step;
  }

  Operation draw_operation() {
    if (!favourites_.empty() && dice_.chance(0.4)) return favourites_[dice_.below(favourites_.size())];
    // It stands for five formats, each sound or damaged.
    if (dice_.chance(0.05)) return reload;
    return dice_.chance(0.4) ? between(map, jumble) : between(reduce_by_key, reload);
  }

  Step draw_step() {
    Step step = draw_common(draw_operation());
    const Operation operation = step.operation;
    step.input = recent_step();
    if (operation == union_with || operation == cartesian ||
        (operation >= cogroup && operation <= intersection))
      step.other = dice_.between(0, last_step());
    const bool needs_partitions =
        operation < reduce_by_key || (operation >= sort_within_partitions && operation <= sample);
    if (!needs_partitions && dice_.chance(0.25)) step.partitions = 0;
    if (has_text_form(operation) && dice_.chance(0.5)) step.text_width = dice_.one_of({0, 0, 30, 300});
    if (operation == fail) step.size = dice_.one_of({1, 1, 1, 2, 2, 3, 20});
    if (operation == crash) step.size = dice_.one_of({1, 1, 1, 2, 20});
    if (operation == dawdle) step.size = dice_.magnitude(4000);
    if (operation == reload) {
      step.format = between(Format::text, Format::objects);
      // Setting up bzip2 takes longer than most seeds do.
      if (dice_.chance(0.3))
        step.compression =
            dice_.chance(0.1) ? Compression::bzip2 : dice_.one_of({Compression::gzip, Compression::zstd});
      step.is_damaged = dice_.chance(0.3);
    }
    return step;
  }

  static bool has_text_form(Operation operation) {
    return operation == reduce_by_key || operation == group_by_key || operation == join ||
           operation == sort_by_key;
  }

  /// Leaves out a step that would be too large or end the driver, or whose answer Iskra does not promise.
  void add(const Step& step) {
    if (step.operation == random_split && expected(step.input).order != Expected::Order::exact) return;
    if (step.operation == crash && scenario_.cluster.executors == 0) return;
    const auto most_rows = 4 * static_cast<std::size_t>(source_rows_);
    std::optional<Expected> made = model_step(step, model_, most_rows);
    // A sparse seed needs the room for unions and products.
    const std::size_t widest = is_sparse_ ? 4 * most_partitions : most_partitions;
    if (!made || made->size() > most_rows || made->partitions.size() > widest) return;
    const auto tasks_of = [this](int input) {
      return input < 0 ? 0 : tasks_[static_cast<std::size_t>(input)];
    };
    const int own_tasks = static_cast<int>(made->partitions.size());
    const bool adds_stage = step.operation >= reduce_by_key;
    tasks_.push_back(std::max(own_tasks, (adds_stage ? own_tasks : 0) + tasks_of(step.input) +
                                             (step.other == step.input ? 0 : tasks_of(step.other) / 2)));
    model_.push_back(*std::move(made));
    scenario_.steps.push_back(step);
  }

  Duration draw_time(Duration most) {
    return Duration(static_cast<Duration::rep>(dice_.below(static_cast<std::uint64_t>(most.count()))));
  }

  Action draw_action() {
    Action action{.verb = dice_.chance(0.5)
                              ? between(Verb::collect, Verb::save)
                              : dice_.one_of({Verb::collect, Verb::collect, Verb::save, Verb::save,
                                              Verb::for_each_partition, Verb::commit})};
    if (is_stormy_ && dice_.chance(0.4)) action.verb = between(Verb::for_each_partition, Verb::commit);
    action.step = recent_step();
    // It runs a job for each partition, and a rollback may fall between any two.
    if (expected(action.step).is_indeterminate && dice_.chance(0.25)) action.verb = Verb::to_local_iterator;
    action.size = dice_.magnitude(source_rows_) - 1;
    action.salt = dice_();
    action.mode = between(iskra::SaveMode::create, iskra::SaveMode::resume);
    action.pool = dice_.one_of({"", "", "needy", "heavy", "unlisted"});
    return action;
  }

  Round draw_round(bool is_last) {
    Round round;
    int tasks = 0;
    for (int left = dice_.one_of({1, 1, 1, 2, 2, 3}); left > 0; --left) {
      Action& action = round.actions.emplace_back(draw_action());
      if (tasks > 0 && dice_.chance(0.5)) action.delay = draw_time(time_for(tasks, scenario_.cluster));
      const int own = tasks_[static_cast<std::size_t>(action.step)];
      tasks = std::max(tasks, own) + (tasks > 0 ? own / 3 : 0);
    }
    if (dice_.chance(interruption_chance_)) round.interruption = draw_interruption(round, tasks, is_last);
    round.faults = draw_faults(dice_, tasks, scenario_.cluster);
    if (!scenario_.rounds.empty() && dice_.chance(0.2)) round.unpersisted.push_back(recent_step());
    return round;
  }

  Interruption draw_interruption(const Round& round, int tasks, bool is_last) {
    using Kind = Interruption::Kind;
    Interruption interruption{
        .kind = dice_.chance(0.4) ? Kind::group : between(Kind::job, is_last ? Kind::stop : Kind::all_jobs)};
    const bool names_id = interruption.kind == Kind::job || interruption.kind == Kind::stage;
    interruption.target = dice_.between(0, names_id ? 3 : static_cast<int>(round.actions.size()) - 1);
    interruption.delay = draw_time(time_for(tasks, scenario_.cluster));
    return interruption;
  }

  bool is_stormy_;
  bool is_sparse_;
  Dice dice_;
  Scenario scenario_;
  std::vector<Expected> model_;
  std::vector<int> tasks_;  ///< For each step, about how many tasks an action on it runs.
  int source_rows_ = 0;
  double cache_chance_ = 0;
  double interruption_chance_ = 0.2;
  std::vector<Operation> favourites_;
};

}  // namespace

Scenario draw_scenario(std::uint64_t seed) { return JobDrawer(seed).draw(); }

}  // namespace simulate
