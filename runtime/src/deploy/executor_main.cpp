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
#include <optional>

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

/// What the launcher said through the environment.
struct Role {
  std::string id;
  std::string driver;
  std::string key;
  int launcher = -1;  ///< The socket for reports, if there is one.
};

std::optional<Role> take_role() {
  const auto id = take_variable(executor_id_variable);
  if (!id) return std::nullopt;
  const auto text = [](const char* name) { return take_variable(name).value_or(""); };
  Role role{*id, text(driver_address_variable), text(key_variable),
            static_cast<int>(parse_int(text(report_descriptor_variable)).value_or(-1))};
  if (role.launcher >= 0) fcntl(role.launcher, F_SETFD, FD_CLOEXEC);
  return role;
}

const std::optional<Role>& own_role() {
  static const std::optional<Role> role = take_role();
  return role;
}

// Before main, so that no program that main starts inherits the role or the key.
[[maybe_unused]] const bool is_executor = own_role().has_value();

std::unique_ptr<RunningExecutor> start_in_this_process(const Role& role) {
  ExecutorLaunch launch{role.id, RpcAddress::parse(role.driver), submitted_conf()};
  Platform platform{.files = local_file_system(),
                    .processes = &streaming_processes(),
                    .key = role.key,
                    .before_task = prepare_thread_for_crashes};
  unsetenv(conf_variable);
  apply_log_level(launch.conf);
  platform.node = make_threaded_node("executor-" + role.id);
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

[[noreturn]] void serve(const Role& role) {
  prctl(PR_SET_NAME, program_invocation_short_name);
  if (role.launcher >= 0) report_crashes_to(role.launcher);
  // An executor is outside the terminal's foreground group, where writing to it may stop a process.
  (void)std::signal(SIGTTOU, SIG_IGN);

  const StopSignals signals;
  std::unique_ptr<RunningExecutor> executor;
  std::string reason;
  try {
    executor = start_in_this_process(role);
    reason = wait_for_the_end(*executor, signals, role.launcher);
  } catch (const std::exception& error) {
    reason = concat("it could not start: ", error.what());
  }
  alarm(stop_seconds);
  report_orderly_exit(reason);
  if (role.launcher < 0 && !reason.empty()) log_error("executor ", role.id, " exits: ", reason);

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
  if (const std::optional<Role>& role = own_role()) serve(*role);
}

}  // namespace iskra
