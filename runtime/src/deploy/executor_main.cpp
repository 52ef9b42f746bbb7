#include "deploy/executor_main.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <iskra/base/log.hpp>
#include <iskra/context/run.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/io/file_system.hpp>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "config/module_settings.hpp"
#include "config/values.hpp"
#include "deploy/crash_report.hpp"
#include "deploy/environment.hpp"
#include "deploy/stop_signals.hpp"

namespace iskra {
namespace {

using namespace detail;

/// An executor that has not ended by itself this long after it began to is ended by SIGALRM.
constexpr unsigned stop_seconds = 4;

std::atomic<bool> serves_as_executor = false;

std::string require_variable(const char* name) {
  auto value = take_variable(name);
  if (!value)
    throw Error(ErrorKind::invalid_argument, concat(executor_id_variable, " is set, but ", name, " is not"));
  return std::move(*value);
}

std::unique_ptr<RunningExecutor> start_from_environment(const std::string& id) {
  ExecutorLaunch launch{id, RpcAddress::parse(require_variable(driver_address_variable)), submitted_conf()};
  Platform platform{.files = local_file_system(),
                    .processes = &streaming_processes(),
                    .key = require_variable(key_variable),
                    .before_task = prepare_thread_for_crashes};
  unsetenv(conf_variable);
  apply_log_level(launch.conf);
  platform.node = make_threaded_node("executor-" + id);
  platform.transport = make_tcp_transport(*platform.node);
  return start_executor(std::move(launch), std::move(platform));
}

/// Returns why the executor should end: nothing if the application has. The launcher never writes to
/// `launcher`, which is readable once it closes its end or dies.
std::string wait_for_the_end(const RunningExecutor& executor, const StopSignals& signals, int launcher) {
  const SharedFuture<std::string> finished = executor.finished();
  finished.on_ready([](const SharedFuture<std::string>&) { StopSignals::doorbell().ring(); });
  std::array<pollfd, 2> waits{{{StopSignals::doorbell().number(), POLLIN, 0}, {launcher, POLLIN, 0}}};
  TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1));
  if (signals.received() != 0) return "it got " + describe_signal(signals.received());
  return finished.is_ready() ? finished.get() : "";
}

[[noreturn]] void serve(const std::string& id) {
  prctl(PR_SET_NAME, program_invocation_short_name);
  const int launcher =
      static_cast<int>(parse_int(take_variable(report_descriptor_variable).value_or("")).value_or(-1));
  if (launcher >= 0) {
    fcntl(launcher, F_SETFD, FD_CLOEXEC);
    report_crashes_to(launcher);
  }
  // An executor is outside the terminal's foreground group, where writing to it may stop a process.
  (void)std::signal(SIGTTOU, SIG_IGN);

  const StopSignals signals;
  std::unique_ptr<RunningExecutor> executor;
  std::string reason;
  try {
    executor = start_from_environment(id);
    reason = wait_for_the_end(*executor, signals, launcher);
  } catch (const std::exception& error) {
    reason = concat("it could not start: ", error.what());
  }
  alarm(stop_seconds);
  report_orderly_exit(reason);
  if (launcher < 0 && !reason.empty()) log_error("executor ", id, " exits: ", reason);

  const int status = reason.empty() ? 0 : 1;
  if (executor && !executor->stop()) {
    // Static destructors must not run under a task.
    (void)std::fflush(nullptr);
    _exit(status);
  }
  executor.reset();
  std::exit(status);
}

}  // namespace

bool detail::program_serves_as_executor() noexcept { return serves_as_executor; }

void serve_if_executor() {
  if (serves_as_executor.exchange(true)) return;
  if (const auto id = take_variable(executor_id_variable)) serve(*id);
}

}  // namespace iskra
