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

#include "context/real_driver.hpp"
#include "deploy/managed_launcher.hpp"
#include "deploy/stop_signals.hpp"

namespace iskra::detail {
namespace {

constexpr auto unwinding_time = std::chrono::seconds(1);

void say(std::string_view message) {
  const std::string line = fmt::format("{}: {}\n", program_invocation_short_name, message);
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

DriverOutcome outcome_of_signal(int signal) {
  return {128 + signal, "stopped by " + describe_signal(signal)};
}

DriverOutcome outcome_of_status(int status) {
  return {status, status == 0 ? "" : concat("the application ended with status ", status)};
}

/// While it lives, std::exit stops the driver first, since that unwinds nothing.
class StopAtExit {
 public:
  explicit StopAtExit(RunningDriver& driver) {
    // After the driver has started, so that it runs before the statics that the driver needs are destroyed.
    [[maybe_unused]] static const int registered = on_exit(stop, nullptr);
    process_ = getpid();
    driver_ = &driver;
  }
  StopAtExit(const StopAtExit&) = delete;
  StopAtExit& operator=(const StopAtExit&) = delete;
  ~StopAtExit() { driver_ = nullptr; }

 private:
  static void stop(int status, void* /*data*/) {
    RunningDriver* driver = driver_.exchange(nullptr);
    if (driver == nullptr || getpid() != process_ || this_thread::is_in_handler()) return;
    // The exiting thread has lost its thread-local state, and may be a task's.
    std::thread([driver, outcome = outcome_of_status(status)] {
      driver->set_outcome(outcome);
      driver->stop();
      end_hosted_driver(outcome);
    }).join();
  }

  static inline std::atomic<RunningDriver*> driver_ = nullptr;
  static inline std::atomic<pid_t> process_ = 0;
};

/// Stops the driver when a signal comes, which makes the body's actions throw. A body that is busy with
/// something else gets a moment, and then the process ends under it.
class Interrupter {
 public:
  Interrupter(RunningDriver& driver, const StopSignals& signals)
      : thread_([this, &driver, &signals] { watch(driver, signals); }) {}
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;

  ~Interrupter() {
    body_ended_.set_value();
    StopSignals::doorbell().ring();
    thread_.join();
  }

 private:
  void watch(RunningDriver& driver, const StopSignals& signals) {
    pollfd doorbell{StopSignals::doorbell().number(), POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&doorbell, 1, -1));
    if (signals.received() == 0) return;
    const DriverOutcome outcome = outcome_of_signal(signals.received());
    driver.set_outcome(outcome);
    driver.stop();
    if (body_has_ended_.wait_for(unwinding_time)) return;
    say(outcome.message);
    // The body may be holding the stream's lock for good.
    if (ftrylockfile(stdout) == 0) (void)std::fflush(stdout);
    end_hosted_driver(outcome);
    _exit(outcome.exit_code);
  }

  Promise<void> body_ended_;
  const Future<void> body_has_ended_ = body_ended_.future();
  std::thread thread_;
};

/// A status that the body returns is the program's own to explain, so it comes without a message.
DriverOutcome run_body(const std::shared_ptr<RunningDriver>& driver, const StopSignals& signals,
                       const std::function<int(Context&)>& body) {
  const StopAtExit stop_at_exit(*driver);
  const Interrupter interrupter(*driver, signals);
  DriverOutcome outcome;
  try {
    Context context(driver);
    outcome.exit_code = body(context);
  } catch (...) {
    outcome = {1, error_text(std::current_exception())};
  }
  driver->set_outcome(outcome.message.empty() ? outcome_of_status(outcome.exit_code) : outcome);
  driver->stop();
  if (outcome.exit_code == 0) outcome = driver->outcome();
  const bool has_written = std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  if (!has_written && outcome.message.empty()) return {1, "the standard output could not be written"};
  return outcome;
}

int run_driver(std::vector<std::string> arguments, const Conf& conf,
               const std::function<int(Context&)>& body) {
  const StopSignals signals;
  DriverOutcome outcome;
  try {
    outcome = run_body(start_real_driver(conf, std::move(arguments)), signals, body);
  } catch (...) {
    outcome = {1, error_text(std::current_exception())};
  }
  if (signals.received() != 0) outcome = outcome_of_signal(signals.received());
  if (!outcome.message.empty()) say(outcome.message);
  end_hosted_driver(outcome.message.empty() ? outcome_of_status(outcome.exit_code) : outcome);
  return outcome.exit_code;
}

}  // namespace

int run_application(int argc, char** argv, const Conf& conf, const std::function<int(Context&)>& body) {
  serve_if_executor();
  int status = 1;
  const auto driver = [&] { status = run_driver({argv + (argc > 0 ? 1 : 0), argv + argc}, conf, body); };
  try {
    ClusterManager* const manager = hosting_manager();
    manager != nullptr ? manager->run_driver(driver) : driver();
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
  return status;
}

}  // namespace iskra::detail
