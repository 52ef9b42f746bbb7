#pragma once

#include <iskra/scheduler/services.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// An executor that crashes writes its last words to a socket or to stderr, and whoever started it reads them.
namespace iskra::detail {

/// From now on a fatal signal, std::terminate or exit() first writes a report. The process then ends as it
/// would have. A `socket` hears at once that the executor has started; with -1 reports go to stderr.
/// `executable` has the symbols, and its text must last.
void report_crashes_to(int socket, const char* executable);

/// Gives the calling thread a second stack, on which the overflow of its first can be reported.
void prepare_thread_for_crashes();

/// Lets exit() take its usual course again. A `reason` tells the reader why the executor gave up.
void report_orderly_exit(std::string_view reason);

struct CrashReport {
  std::optional<std::string> exit_reason;  ///< Set if it was no crash.
  std::optional<std::int64_t> task;        ///< The one that ran on the thread that crashed.
  std::string details;                     ///< Lines for people: any uncaught exception, and the stack trace.
  bool has_crashed = false;
};

/// Takes what arrived of a report, which may be nothing, or lie among other output.
CrashReport parse_crash_report(std::string_view text);

/// `ending` is what the system says, as in "its process exited with status 3".
ExecutorLossReason loss_of(const CrashReport& report, const std::string& ending);

}  // namespace iskra::detail
