#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "support/temporary_directory.hpp"

namespace iskra::test {

struct ProgramOptions {
  std::vector<std::string> environment;  ///< NAME=VALUE, on top of this process's.
  std::string directory;                 ///< Where it starts; by default, here.
  std::string input;                     ///< Its standard input.
  std::chrono::seconds timeout{120};     ///< How long `wait` waits before it throws.
};

struct ProgramResult {
  int exit_code = 0;  ///< As in a shell, 128 plus the signal's number if one ended it.
  std::string output;
  std::string errors;
};

/// A child process in a process group of its own. The whole group is killed when this goes.
class Program {
 public:
  /// `command[0]` is looked up in PATH. No shell reads the arguments.
  explicit Program(const std::vector<std::string>& command, const ProgramOptions& options = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  int pid() const { return pid_; }
  void send_signal(int signal) const;

  /// What it has written so far.
  std::string output() const { return streams_.read("output"); }
  std::string errors() const { return streams_.read("errors"); }

  ProgramResult wait();

 private:
  TemporaryDirectory streams_;
  std::string name_;
  std::chrono::seconds timeout_;
  int pid_ = 0;
};

ProgramResult run_program(const std::vector<std::string>& command, const ProgramOptions& options = {});

/// Polls until `condition` holds. False if it still does not after `timeout`.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds timeout = std::chrono::seconds(60));

}  // namespace iskra::test
