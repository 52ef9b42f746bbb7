// A stage's lineage, from its bytes to a plan that is ready to run.

#include "target.hpp"

#include <iskra/iskra.hpp>
#include <iskra/rdd/stage_plan.hpp>
#include <iskra/scheduler/messages.hpp>
#include <iskra/sim/simulation.hpp>

#include <functional>

namespace iskra::fuzz {
namespace {

// Each operator here puts its decoder into the function table, where any input can reach it.
void run_jobs(Context& context) {
  const int least = 2;
  const auto counts =
      context.parallelize(std::vector<std::string>{"a b", "b c"}, 2)
          .filter([](const std::string& line, const std::string& word) { return line != word; },
                  std::string("skipped"))
          .flat_map([](std::string_view line) { return words(line); })
          .map([](std::string_view word) {
            return std::pair{word, 1L};
          })
          .reduce_by_key(std::plus{})
          .cache();
  counts.filter([least](const auto& count) { return count.second >= least; }).collect();
  counts.join(counts.sort_by_key()).coalesce(1).save_as_text_file("/counts");
  context.text_file("/counts").zip_with_index().count();
}

Inputs lineage_seeds() {
  Simulation cluster({.executors = 1});
  cluster.run(run_jobs);
  Inputs inputs;
  for (const TraceEvent& event : cluster.trace().find_all(message<LaunchTask>())) {
    if (const auto task_set = event.as<LaunchTask>().task_set) inputs.emplace_back(task_set->lineage.view());
  }
  return inputs;
}

bool read_lineage(std::string_view input) {
  return is_accepted([&] { const detail::StagePlan plan(decode<StageLineage>(input)); });
}

}  // namespace

Target lineage_target() { return {"lineage", lineage_seeds, read_lineage}; }

}  // namespace iskra::fuzz
