#include <iskra/base/text.hpp>

#include "harness.hpp"

namespace simulate {

Tally& Tally::operator+=(const Tally& more) {
  succeeded += more.succeeded;
  failed += more.failed;
  cancelled += more.cancelled;
  bound_to_succeed_under_faults += more.bound_to_succeed_under_faults;
  faults += more.faults;
  tasks += more.tasks;
  spills += more.spills;
  for (std::size_t path = 0; path < recoveries.size(); ++path)
    recoveries.at(path) += more.recoveries.at(path);
  return *this;
}

std::string Tally::to_text() const {
  using iskra::concat;
  std::string text = concat(succeeded, " jobs succeeded, ", failed, " failed past a limit, ", cancelled,
                            " were cancelled or stopped\n", bound_to_succeed_under_faults,
                            " of the successes met faults within all limits\n", faults, " faults struck, ",
                            tasks, " tasks ran, ", spills, " of them spilled\nRecovery paths:\n");
  for (std::size_t path = 0; path < recoveries.size(); ++path) {
    std::string name(iskra::name_of(static_cast<iskra::RecoveryPath>(path)));
    name.resize(22, ' ');
    text += concat("  ", name, recoveries.at(path), "\n");
  }
  return text;
}

}  // namespace simulate
