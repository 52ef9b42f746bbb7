#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra {

class TaskContext;

/// A program to run. No shell reads it.
struct Command {
  std::vector<std::string> argv;  ///< The first is looked up in PATH unless it has a slash.
  std::vector<std::pair<std::string, std::string>> environment;  ///< Added to the executor's own.
};

/// A program that one task feeds and reads on its own thread. Destroying it kills the program.
class ChildProcess {
 public:
  /// The next bytes for the program's stdin, valid until the next call. Empty closes stdin.
  using Input = std::function<std::string_view()>;

  virtual ~ChildProcess() = default;

  /// The next bytes of the program's stdout, valid until the next call; feeds its stdin meanwhile.
  /// Empty once the program has ended well. Throws ErrorKind::io, with the exit status and the end of
  /// stderr, if it ended badly, and ErrorKind::cancelled if the task is cancelled.
  virtual std::string_view read() = 0;
};

namespace detail {

/// The seam for child processes. Any thread may call it.
class ProcessStarter {
 public:
  virtual ~ProcessStarter() = default;

  /// Throws ErrorKind::io if the program cannot be started.
  virtual std::unique_ptr<ChildProcess> start(const Command& command, ChildProcess::Input input,
                                              const TaskContext& task) = 0;
};

/// Runs real programs, streaming both ways.
ProcessStarter& streaming_processes();

/// Runs real programs too, but takes all input first and returns all output at once, so that the
/// operating system's timing cannot show in a simulation.
ProcessStarter& buffered_processes();

}  // namespace detail
}  // namespace iskra
