#include "deploy/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <iskra/base/error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "config/values.hpp"

namespace iskra::detail {
namespace {

std::vector<std::string> environment_with(const std::vector<std::pair<std::string, std::string>>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : added) {
    const std::string prefix = name + '=';
    std::erase_if(entries, [&prefix](const std::string& entry) { return entry.starts_with(prefix); });
    entries.push_back(prefix + value);
  }
  return entries;
}

std::vector<char*> c_strings(const std::vector<std::string>& texts, const std::string& program) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) {
    if (text.find('\0') != text.npos) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("cannot start {}: an argument or a variable holds a NUL byte", quote(program)));
    }
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

Descriptor duplicate_from(int descriptor, int lowest) {
  Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, lowest));
  if (!copy) throw_system_error("cannot duplicate a file descriptor");
  return copy;
}

struct Launch {
  const char* program;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::vector<Descriptor> descriptors;  ///< Numbered above all their targets, so that none is overwritten.
  Descriptor failure;
  int orphan_signal;
  pid_t parent;
};

// Runs on the parent's memory, so it makes system calls only.
[[noreturn, gnu::noinline]] void become_child(const Launch& launch) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, launch.orphan_signal);
  if (getppid() != launch.parent) _exit(127);
  for (std::size_t target = 0; target < launch.descriptors.size(); ++target) {
    if (launch.descriptors[target]) dup2(launch.descriptors[target].number(), static_cast<int>(target));
  }
  close_range(static_cast<unsigned>(std::max<std::size_t>(launch.descriptors.size(), 3)), ~0U,
              CLOSE_RANGE_CLOEXEC);
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(launch.program, launch.argv.data(), launch.environment.data());
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(launch.failure.number(), &error, sizeof error);
  _exit(127);
}

// posix_spawn cannot set the orphan signal, and fork would copy the page tables of a full cache.
[[gnu::noinline]] pid_t fork_child(const Launch& launch) {
  const pid_t pid = vfork();
  if (pid == 0) become_child(launch);
  return pid;
}

}  // namespace

void throw_system_error(std::string_view what) {
  throw Error(ErrorKind::io, fmt::format("{}: {}", what, std::generic_category().message(errno)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

PipeEnds make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void set_non_blocking(const Descriptor& descriptor) { fcntl(descriptor.number(), F_SETFL, O_NONBLOCK); }

Doorbell::Doorbell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw_system_error("cannot make an event descriptor");
}

void Doorbell::ring() const noexcept { eventfd_write(event_.number(), 1); }

void Doorbell::clear() const noexcept {
  eventfd_t rings = 0;
  eventfd_read(event_.number(), &rings);
}

Process::Process(const ProcessOptions& options) {
  const std::vector<std::string> environment = environment_with(options.environment);
  const int lowest = static_cast<int>(options.descriptors.size());
  PipeEnds failure = make_pipe();
  Launch launch{.program = options.program.c_str(),
                .argv = c_strings(options.argv, options.program),
                .environment = c_strings(environment, options.program),
                .failure = duplicate_from(failure.writer.number(), lowest),
                .orphan_signal = options.orphan_signal,
                .parent = getpid()};
  for (const int source : options.descriptors) {
    launch.descriptors.push_back(source < 0 ? Descriptor() : duplicate_from(source, lowest));
  }

  // No handler of ours may run in the child while it shares our memory.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_ = fork_child(launch);
  int error = pid_ < 0 ? errno : 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  failure.writer = {};
  launch.failure = {};
  if (pid_ > 0 && TEMP_FAILURE_RETRY(read(failure.reader.number(), &error, sizeof error)) > 0) reap();
  if (error != 0) {
    errno = error;
    throw_system_error("cannot start " + quote(options.program));
  }
}

Process::~Process() { reap(); }

// Until the child is reaped its id cannot pass to another process.
void Process::kill() const noexcept {
  if (status_) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
}

bool Process::has_ended() const noexcept {
  siginfo_t info{};
  return status_ || waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

int Process::reap() noexcept {
  if (!status_) {
    kill();
    // Stays as set if the program ignores SIGCHLD, which discards statuses: that must not pass for success.
    int status = W_EXITCODE(255, 0);
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    status_ = status;
  }
  return *status_;
}

void replace_process(const std::string& program, const std::vector<std::string>& argv) {
  execv(program.c_str(), c_strings(argv, program).data());
}

std::string describe_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{} ({})", name, sigdescr_np(signal))
                         : fmt::format("signal {}", signal);
}

std::string describe_exit(int status) {
  return WIFSIGNALED(status) ? "was killed by " + describe_signal(WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace iskra::detail
