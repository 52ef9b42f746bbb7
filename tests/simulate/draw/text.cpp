#include <iskra/base/text.hpp>

#include "scenario.hpp"

namespace simulate {
namespace {

using iskra::concat;

template <class Enum>
const char* pick(Enum value, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<int>(value)];
}

std::string to_text(const Step& step) {
  std::string text = concat(name_of(step.operation), step.variant ? "'" : "", "(");
  if (step.input >= 0) text += concat("#", step.input, ", ");
  if (step.other >= 0) text += concat("#", step.other, ", ");
  text += concat("partitions ", step.partitions, ", size ", step.size, ", keys ", step.keys, ")");
  if (step.text_width >= 0) text += concat(", text keys of width ", step.text_width);
  if (step.operation == Operation::reload) {
    text += concat(", ", pick(step.format, {"text", "whole text", "CSV", "JSON Lines", "objects"}),
                   pick(step.compression, {"", ", gzip", ", bzip2", ", zstd"}),
                   step.is_damaged ? ", damaged" : "");
  }
  return concat(text, pick(step.storage, {"", ", in memory", ", on disk", ", in memory and on disk"}),
                step.is_checkpointed ? ", checkpointed" : "");
}

std::string to_text(const Round& round) {
  std::string text;
  for (const int step : round.unpersisted) text += concat("  unpersist #", step, "\n");
  for (const Action& action : round.actions) {
    text += concat("  after ", action.delay, ": ", name_of(action.verb), "(#", action.step, ", size ",
                   action.size,
                   action.verb == Verb::save ? pick(action.mode, {"", ", replace", ", resume"}) : "", ")\n");
  }
  if (const auto& interruption = round.interruption) {
    text += concat("  after ", interruption->delay, ": ",
                   pick(interruption->kind, {"cancel job", "cancel group", "cancel for good group",
                                             "cancel stage", "cancel all jobs", "stop"}),
                   " (", interruption->target, ")\n");
  }
  return text;
}

}  // namespace

#define SIMULATE_NAME(name) #name,
const char* name_of(Operation operation) { return pick(operation, {SIMULATE_OPERATIONS(SIMULATE_NAME)}); }
const char* name_of(Verb verb) { return pick(verb, {SIMULATE_VERBS(SIMULATE_NAME)}); }

std::string to_text(const Scenario& scenario) {
  const iskra::SimulationOptions& cluster = scenario.cluster;
  std::string text = concat(cluster.executors, " executors of ", cluster.cores, " cores, ", cluster.hosts,
                            " hosts, tasks of ", cluster.task_time, "\n");
  for (const auto& [key, value] : cluster.conf.entries()) text += concat("  ", key, "=", value, "\n");
  int number = 0;
  for (const Step& step : scenario.steps) text += concat("#", number++, " = ", to_text(step), "\n");
  number = 0;
  for (const Round& round : scenario.rounds) text += concat("round ", number++, "\n", to_text(round));
  return text;
}

}  // namespace simulate
