#include "sim/programs.hpp"

#include <iskra/actors/this_thread.hpp>

namespace iskra::detail {
namespace {

class StandIn final : public ChildProcess {
 public:
  StandIn(Simulation::Program program, std::vector<std::string> argv, Input input)
      : program_(std::move(program)), argv_(std::move(argv)), input_(std::move(input)) {}

  std::string_view read() override {
    if (std::exchange(has_run_, true)) return {};
    std::string input;
    for (std::string_view part = input_(); !part.empty(); part = input_()) input += part;
    this_thread::take_time();
    try {
      output_ = program_(argv_, std::move(input));
    } catch (const std::exception& error) {
      throw Error(ErrorKind::io, concat("the command ", argv_.front(), " failed: ", error.what()));
    }
    return output_;
  }

 private:
  Simulation::Program program_;
  std::vector<std::string> argv_;
  Input input_;
  std::string output_;
  bool has_run_ = false;
};

}  // namespace

std::unique_ptr<ChildProcess> SimulatedPrograms::start(const Command& command, ChildProcess::Input input,
                                                       const TaskContext& task) {
  const auto found = command.argv.empty() ? programs_.end() : programs_.find(command.argv.front());
  if (found == programs_.end()) return buffered_processes().start(command, std::move(input), task);
  return std::make_unique<StandIn>(found->second, command.argv, std::move(input));
}

}  // namespace iskra::detail
