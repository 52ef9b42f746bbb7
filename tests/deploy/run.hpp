#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/cluster.hpp"
#include "support/program.hpp"

namespace iskra::test {

/// A variable that holds the application's name in its executors, and in no other process.
inline constexpr std::string_view executor_mark = "PROBE_EXECUTOR_OF";

/// An argument that stands for the application's name, by which its driver's process can then be found.
inline constexpr const char* own_name = "(own name)";

/// An application on `cluster()`, by default with two executors of one core and 512 MiB.
class Run {
 public:
  Run(Mode mode, const std::string& program, const std::vector<std::string>& arguments,
      const std::vector<std::string>& options = {});
  /// Ends an application that a failed scenario has left running, so that the next has room.
  ~Run();

  const Submission& submission();

  /// What iskra-submit and the driver have written so far.
  std::string output();

  /// Fails the test case, with that output, if `condition` does not come to hold while the application runs.
  void wait_until(std::string_view what, const std::function<bool()>& condition);
  void wait_for_output(std::string_view text);

  bool has_ended() const;
  std::vector<int> executors();
  void signal_driver(int signal);
  void signal_submitter(int signal) const { submit_.send_signal(signal); }

  /// Waits for iskra-submit, and returns its exit code.
  int wait();

  /// Checks that the ended application comes to have no process, and nothing else in the cluster.
  void check_nothing_remains();

 private:
  Submission submission_;
  Program submit_;
};

/// iskra-submit with the cluster's options for cluster mode, and then these.
ProgramResult run_submit(const std::vector<std::string>& options);

/// Runs `scenario` as a subcase for each deploy mode.
void in_both_modes(const std::function<void(Mode)>& scenario);

/// A name for an application or a file that no other has.
std::string fresh_name();

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

}  // namespace iskra::test
