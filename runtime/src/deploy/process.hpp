#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Throws ErrorKind::io with `what` and errno's text.
[[noreturn]] void throw_system_error(std::string_view what);

/// An open file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Negative for none, which poll() skips.
  int number() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct PipeEnds {
  Descriptor reader;
  Descriptor writer;
};

/// Children inherit neither end unless ProcessOptions names it.
PipeEnds make_pipe();

void set_non_blocking(const Descriptor& descriptor);

/// Wakes a thread that polls `number()`. Once rung it stays readable until cleared.
class Doorbell {
 public:
  Doorbell();

  int number() const noexcept { return event_.number(); }
  /// Safe in a signal handler.
  void ring() const noexcept;
  void clear() const noexcept;

 private:
  Descriptor event_;
};

struct ProcessOptions {
  std::string program;  ///< Looked up in PATH unless it has a slash.
  std::vector<std::string> argv;
  std::vector<std::pair<std::string, std::string>> environment;  ///< On top of this process's.
  /// What the child gets as descriptors 0, 1, 2 and so on. A negative one leaves that number as it is.
  std::vector<int> descriptors;
  /// What the child gets when the thread that started it ends, however it does.
  int orphan_signal = SIGKILL;
};

/// A child that leads a process group of its own. Destroying it kills the group and reaps the child.
class Process {
 public:
  /// Throws ErrorKind::io, naming the program, if it cannot be started.
  explicit Process(const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const noexcept { return pid_; }
  void kill() const noexcept;

  /// Whether it has ended. Does not block.
  bool has_ended() const noexcept;

  /// Kills what is left of the group, and returns the child's status as waitpid() gives it.
  int reap() noexcept;

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

/// Replaces this process with `program`, which is not looked up in PATH. Returns, with errno set, if it
/// cannot.
void replace_process(const std::string& program, const std::vector<std::string>& argv);

/// "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

/// "exited with status 3" or "was killed by SIGKILL (Killed)".
std::string describe_exit(int status);

}  // namespace iskra::detail
