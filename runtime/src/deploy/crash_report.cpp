#include "deploy/crash_report.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>
#include <iskra/executor/task_context.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/core/demangle.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>

#include ISKRA_BACKTRACE_HEADER

#include "config/values.hpp"

// After a mark, each line of a report is one of `started`, `exit: REASON`, `task: ID`, `exception: TEXT` and
// `frame: SYMBOL PLACE`.
namespace iskra::detail {
namespace {

constexpr std::string_view report_mark = "[iskra executor] ";
constexpr int most_frames = 40;
constexpr unsigned report_seconds = 10;
constexpr std::size_t signal_stack_bytes = 256 << 10;

int report_descriptor = -1;
backtrace_state* symbols = nullptr;
std::atomic<pid_t> reporting_thread = 0;
std::atomic<pid_t> guarded_process = 0;  // So a child that a task forks reports nothing.

// The heap may be what is broken, so the writing side allocates nothing. Nor does libbacktrace.
template <class... Arguments>
void write_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::array<char, 4096> line{};
  char* end = std::ranges::copy(report_mark, line.data()).out;
  end = fmt::format_to_n(end, line.size() - report_mark.size() - 1, format,
                         std::forward<Arguments>(arguments)...)
            .out;
  std::replace(line.data(), end, '\n', ' ');
  *end++ = '\n';
  const auto length = static_cast<std::size_t>(end - line.data());
  [[maybe_unused]] const ssize_t written = report_descriptor < 0
                                               ? write(STDERR_FILENO, line.data(), length)
                                               : send(report_descriptor, line.data(), length, MSG_NOSIGNAL);
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*error*/) {}

int write_frame(void* frames, std::uintptr_t address, const char* file, int line, const char* function) {
  if (address == ~std::uintptr_t{0}) return 1;
  if (function == nullptr) {
    const auto keep = [](void* out, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
      *static_cast<const char**>(out) = name;
    };
    backtrace_syminfo(symbols, address, keep, ignore_error, &function);
  }
  if (function == nullptr) function = "??";
  if (file != nullptr) {
    write_line("frame: {:.3000} {}:{}", function, file, line);
  } else {
    write_line("frame: {:.3000} {:#x}", function, address);
  }
  return ++*static_cast<int*>(frames) == most_frames ? 1 : 0;
}

void write_task() {
  if (const TaskContext* task = TaskContext::find()) write_line("task: {}", task->task_id());
}

/// False if this thread has reported already. Other threads wait here for the process to end.
bool begin_report() {
  if (getpid() != guarded_process) return false;
  pid_t first = 0;
  if (!reporting_thread.compare_exchange_strong(first, gettid())) {
    if (first == gettid()) return false;
    while (true) pause();
  }
  alarm(report_seconds);
  write_task();
  return true;
}

[[gnu::always_inline]] inline void write_stack(int frames_to_skip) {
  int frames = 0;
  if (symbols != nullptr) backtrace_full(symbols, frames_to_skip, write_frame, ignore_error, &frames);
  // Again, since a cluster keeps only the end of the output.
  write_task();
}

void on_fatal_signal(int number) {
  if (begin_report()) write_stack(2);
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

[[noreturn]] void on_terminate() {
  if (begin_report()) {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::exception& error) {
      write_line("exception: {}", error.what());
    } catch (...) {
      write_line("exception: of an unknown type");
    }
    write_stack(1);
  }
  std::abort();
}

// Static destructors must not run under the other tasks.
void on_exit_call(int status, void* /*data*/) {
  if (!begin_report()) return;
  write_stack(1);
  (void)std::fflush(nullptr);
  _exit(status);
}

class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = signal_stack_bytes};
    sigaltstack(&stack, &before_);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() { sigaltstack(&before_, nullptr); }

 private:
  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(signal_stack_bytes);
  stack_t before_{};
};

/// The text up to `separator`, which `text` then loses.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace

void report_crashes_to(int socket, const char* executable) {
  report_descriptor = socket;
  guarded_process = getpid();
  symbols = backtrace_create_state(executable, 1, ignore_error, nullptr);
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
    sigaction(number, &action, nullptr);
  std::set_terminate(on_terminate);
  on_exit(on_exit_call, nullptr);
  if (socket >= 0) write_line("started");
}

void prepare_thread_for_crashes() { thread_local const SignalStack stack; }

void report_orderly_exit(std::string_view reason) {
  if (guarded_process.exchange(0) != 0 && (report_descriptor >= 0 || !reason.empty()))
    write_line("exit: {}", reason);
}

CrashReport parse_crash_report(std::string_view text) {
  constexpr std::size_t longest_name = 200;
  CrashReport report;
  bool is_below_task = false;
  for (int frames = 0; text.find(report_mark) != text.npos;) {
    text.remove_prefix(text.find(report_mark) + report_mark.size());
    std::string_view line = take_until(text, '\n');
    const std::string_view kind = take_until(line, ':');
    line = trim(line);
    report.has_crashed |= kind == "task" || kind == "frame";
    if (kind == "exit") {
      report.exit_reason = line;
    } else if (kind == "task") {
      report.task = parse_int(line);
    } else if (kind == "exception") {
      report.details += fmt::format("\n  std::terminate was called after the exception {}", quote(line));
    } else if (kind == "frame") {
      std::string name = boost::core::demangle(std::string(take_until(line, ' ')).c_str());
      // What lies below is the same for every task.
      is_below_task |= name.starts_with("iskra::detail::TaskRunner::");
      if (is_below_task) continue;
      if (name.size() > longest_name) name.replace(longest_name, name.npos, "...");
      report.details += fmt::format("\n  #{} {} at {}", frames++, name, line);
    }
  }
  return report;
}

ExecutorLossReason loss_of(const CrashReport& report, const std::string& ending) {
  if (report.exit_reason) {
    return {.message = report.exit_reason->empty() ? "it was told to stop" : *report.exit_reason,
            .caused_by_application = false};
  }
  const std::string when = report.task ? fmt::format(" while running task {}", *report.task) : "";
  return {.message = ending + when + report.details, .culprit = report.task};
}

}  // namespace iskra::detail
