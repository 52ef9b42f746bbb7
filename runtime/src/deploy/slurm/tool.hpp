#pragma once

#include <iskra/base/error.hpp>

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/process.hpp"

namespace iskra::detail::slurm {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;

/// How long a command may take that only asks the controller. Slurm's own timeouts are shorter.
inline constexpr std::chrono::seconds answer_time{120};
/// How long the bundle may take to reach the nodes.
inline constexpr std::chrono::seconds transfer_time{3600};

struct ToolOptions {
  int input = -1;             ///< A file for its standard input. By default `Tool::write` feeds it.
  bool keeps_stdout = false;  ///< It writes to our own standard output.
  int orphan_signal = SIGKILL;
};

/// One of Slurm's commands, running. It belongs to the thread that made it, whose end orphans it.
class Tool {
 public:
  /// As in a shell, `command` may start with NAME=VALUE.
  explicit Tool(const Words& command, const ToolOptions& options = {});

  /// The next line of its output. Nothing at the end of that, at the deadline, or once `interrupt` has rung.
  std::optional<std::string> read_line(Clock::time_point deadline, const Doorbell* interrupt = nullptr);
  bool has_ended() const { return !output_ && unread_.empty(); }

  const std::string& name() const { return name_; }

  /// The last lines that were read.
  const std::string& tail() const { return tail_; }

  /// False if it does not take all of `text` in time.
  bool write(std::string_view text);
  void close_input() { input_ = {}; }
  void send_signal(int signal) const;

  /// Closes its input, gives it `patience` to end, and then ends it. Returns the exit code as a shell would.
  int finish(Clock::duration patience);

  /// What its output says went wrong, with the kind that fits.
  Error failure() const;

 private:
  bool ends_within(Clock::duration time);

  std::string name_;
  Descriptor input_;
  Descriptor output_;
  std::optional<Process> process_;
  std::optional<int> exit_code_;
  std::string unread_;
  std::string tail_;
};

/// Runs a command to its end and returns its lines. Throws its `failure`, ErrorKind::timeout, or
/// ErrorKind::cancelled once `interrupt` has rung.
Words run_tool(const Words& command, int input = -1, Clock::duration limit = answer_time,
               const Doorbell* interrupt = nullptr);

/// A file without a name, so that no other user can open it and no crash can leave it behind.
class NamelessFile {
 public:
  /// It takes its room in `directory`.
  explicit NamelessFile(const std::string& directory);

  void append(std::string_view bytes);
  /// Once all is appended: a descriptor that reads from the start.
  int descriptor() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { (void)std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

}  // namespace iskra::detail::slurm
