#pragma once

#include <iskra/executor/child_process.hpp>
#include <iskra/sim/simulation.hpp>

#include <map>
#include <memory>
#include <string>

namespace iskra::detail {

/// The programs that simulated tasks can start: the test's stand-ins, and else the real ones.
class SimulatedPrograms final : public ProcessStarter {
 public:
  void add(std::string name, Simulation::Program program) { programs_[std::move(name)] = std::move(program); }

  std::unique_ptr<ChildProcess> start(const Command& command, ChildProcess::Input input,
                                      const TaskContext& task) override;

 private:
  std::map<std::string, Simulation::Program> programs_;
};

}  // namespace iskra::detail
