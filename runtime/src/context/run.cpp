#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/text.hpp>
#include <iskra/context/context.hpp>
#include <iskra/context/run.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <thread>

#include "context/stop_failure.hpp"
#include "deploy/stop_signals.hpp"

namespace iskra::detail {
namespace {

constexpr auto unwinding_time = std::chrono::seconds(1);

void say(std::string_view message) {
  const std::string line = fmt::format("{}: {}\n", program_invocation_short_name, message);
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

int report_signal(int signal) {
  say("stopped by " + describe_signal(signal));
  return 128 + signal;
}

/// While it lives, std::exit stops the context first, since that unwinds nothing.
class StopAtExit {
 public:
  explicit StopAtExit(Context& context) {
    // After the context has started, so that it runs before the statics that the context needs are destroyed.
    [[maybe_unused]] static const int registered = std::atexit(stop);
    process_ = getpid();
    context_ = &context;
  }
  StopAtExit(const StopAtExit&) = delete;
  StopAtExit& operator=(const StopAtExit&) = delete;
  ~StopAtExit() { context_ = nullptr; }

 private:
  static void stop() {
    Context* context = context_.exchange(nullptr);
    if (context == nullptr || getpid() != process_ || this_thread::is_in_handler()) return;
    // The exiting thread has lost its thread-local state, and may be a task's.
    std::thread([context] { context->stop(); }).join();
  }

  static inline std::atomic<Context*> context_ = nullptr;
  static inline std::atomic<pid_t> process_ = 0;
};

/// Stops the context when a signal comes, which makes the body's actions throw. A body that is busy with
/// something else gets a moment, and then the process ends under it.
class Interrupter {
 public:
  Interrupter(Context& context, const StopSignals& signals)
      : thread_([this, &context, &signals] { watch(context, signals); }) {}
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;

  ~Interrupter() {
    body_ended_.set_value();
    StopSignals::doorbell().ring();
    thread_.join();
  }

 private:
  void watch(Context& context, const StopSignals& signals) {
    pollfd doorbell{StopSignals::doorbell().number(), POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&doorbell, 1, -1));
    if (signals.received() == 0) return;
    context.stop();
    if (body_has_ended_.wait_for(unwinding_time)) return;
    const int status = report_signal(signals.received());
    // The body may be holding the stream's lock for good.
    if (ftrylockfile(stdout) == 0) (void)std::fflush(stdout);
    _exit(status);
  }

  Promise<void> body_ended_;
  const Future<void> body_has_ended_ = body_ended_.future();
  std::thread thread_;
};

}  // namespace

int run_application(int argc, char** argv, const Conf& conf, const std::function<int(Context&)>& body) {
  serve_if_executor();
  const StopSignals signals;
  std::optional<std::string> failure;
  int status = 0;
  try {
    Context context(conf, std::vector<std::string>(argv + (argc > 0 ? 1 : 0), argv + argc));
    const StopAtExit stop_at_exit(context);
    const Interrupter interrupter(context, signals);
    status = body(context);
    context.stop();
    failure = stop_failure(*context.driver());
  } catch (...) {
    failure = error_text(std::current_exception());
  }
  if (signals.received() != 0) return report_signal(signals.received());
  if (!failure && (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    failure = "the standard output could not be written";
  }
  if (!failure) return status;
  say(*failure);
  return 1;
}

}  // namespace iskra::detail
