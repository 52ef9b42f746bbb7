#include <iskra/base/text.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/scheduler/messages.hpp>

#include <set>
#include <variant>

#include "checks/history.hpp"
#include "harness.hpp"

namespace simulate {
namespace {

bool names_a_block(const iskra::Bytes& inputs) {
  for (iskra::Reader reader(inputs); !reader.empty();) {
    if (iskra::decode<iskra::InputList>(reader).bytes > 0) return true;
  }
  return false;
}

}  // namespace

void count_listed_tasks(const iskra::Simulation& cluster, History& history) {
  std::set<iskra::TaskId> listed;
  for (const iskra::TraceEvent& event : cluster.trace().find_all(iskra::message<iskra::LaunchTask>())) {
    // A trace does not keep the content of a large message.
    if (event.content.empty()) continue;
    const iskra::TaskDescription task = event.as<iskra::LaunchTask>().task;
    if (names_a_block(task.inputs)) listed.insert(task.id);
  }
  history.tally.listed_tasks = std::ssize(listed);
  for (const iskra::event::TaskEnd& end : history.failed_tasks) {
    if (listed.contains(end.task.id) && std::holds_alternative<iskra::FetchFailure>(end.reason))
      ++history.tally.listed_fetch_failures;
  }
}

Tally& Tally::operator+=(const Tally& more) {
  succeeded += more.succeeded;
  failed += more.failed;
  cancelled += more.cancelled;
  bound_to_succeed_under_faults += more.bound_to_succeed_under_faults;
  faults += more.faults;
  tasks += more.tasks;
  spills += more.spills;
  listed_tasks += more.listed_tasks;
  listed_fetch_failures += more.listed_fetch_failures;
  for (std::size_t path = 0; path < recoveries.size(); ++path)
    recoveries.at(path) += more.recoveries.at(path);
  return *this;
}

std::string Tally::to_text() const {
  using iskra::concat;
  std::string text = concat(succeeded, " jobs succeeded, ", failed, " failed past a limit, ", cancelled,
                            " were cancelled or stopped\n", bound_to_succeed_under_faults,
                            " of the successes met faults within all limits\n", faults, " faults struck, ",
                            tasks, " tasks ran, ", spills, " of them spilled\n", listed_tasks,
                            " came with the blocks of a sparse shuffle, ", listed_fetch_failures,
                            " of those failed to fetch\nRecovery paths:\n");
  for (std::size_t path = 0; path < recoveries.size(); ++path) {
    std::string name(iskra::name_of(static_cast<iskra::RecoveryPath>(path)));
    name.resize(22, ' ');
    text += concat("  ", name, recoveries.at(path), "\n");
  }
  return text;
}

}  // namespace simulate
