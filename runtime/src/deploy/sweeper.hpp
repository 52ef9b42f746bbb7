#pragma once

#include <optional>
#include <string>

#include "deploy/process.hpp"

namespace iskra::detail {

/// A shell that removes a file or a directory if this process ends, however it does, while this lives. It
/// leaves alone what has since taken the name, and what another process has a lock on. Nothing is started in
/// a simulation, or where a cluster clears up after the process.
class Sweeper {
 public:
  /// `path` is absolute. `held` is this process's descriptor of it, if it has a lock on that.
  explicit Sweeper(const std::string& path, int held = -1);

 private:
  Descriptor lifeline_;
  std::optional<Process> shell_;  ///< After the lifeline, so that it is killed before that closes.
};

/// Removes what another process has left, taking turns with that one's Sweeper. Throws Error.
void remove_left_over(const std::string& path);

}  // namespace iskra::detail
