#include "deploy/executor_main.hpp"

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
#include "deploy/addresses.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/crash_report.hpp"
#include "deploy/environment.hpp"
#include "deploy/machine.hpp"
#include "deploy/role.hpp"
#include "deploy/stop_signals.hpp"

namespace iskra {
namespace {

using namespace detail;

/// An executor that has not ended by itself this long after it began to is ended by SIGALRM.
constexpr unsigned stop_seconds = 4;

std::atomic<bool> serves_as_executor = false;

/// The driver's settings, but for what depends on this machine.
Conf executor_conf(const ProcessRole& role) {
  Conf conf = submitted_conf();
  if (const auto cores = take_variable(executor_cores_variable)) conf.set("spark.executor.cores", *cores);
  if (const auto memory = take_variable(executor_memory_variable)) conf.set("spark.executor.memory", *memory);
  if (spans_machines(conf)) resolve_node_directories(conf, role.local_directories, *local_file_system());
  return conf;
}

ListenSettings executor_listen_settings(const ProcessRole& role, const ExecutorLaunch& launch) {
  ListenSettings listen{.port = port_setting(launch.conf, "spark.blockManager.port"),
                        .port_retries = static_cast<int>(launch.conf.get_int("spark.port.maxRetries"))};
  if (const auto bind = take_variable(bind_address_variable)) {
    listen.bind_host = *bind;
  } else {
    listen.bind_host = role.advertised_address ? every_address() : address_towards(launch.driver);
  }
  const bool is_wildcard = listen.bind_host == "::" || listen.bind_host == "0.0.0.0";
  if (role.advertised_address || is_wildcard) {
    listen.advertised_host =
        role.advertised_address ? *role.advertised_address : address_towards(launch.driver);
  }
  return listen;
}

std::unique_ptr<RunningExecutor> start_in_this_process(const ProcessRole& role, const LaunchFile& file) {
  const std::string host = role.host.value_or(own_host_name());
  ExecutorLaunch launch{role.executor_id.value_or(concat(host, "-", generate_key().substr(0, 6))),
                        RpcAddress::parse(take_variable(driver_address_variable).value_or(file.driver)),
                        executor_conf(role)};
  apply_log_level(launch.conf);
  Platform platform{.files = process_file_system(launch.conf),
                    .processes = &streaming_processes(),
                    .key = file.key,
                    .host = host,
                    .rack = role.rack.value_or(""),
                    .listen = executor_listen_settings(role, launch),
                    .bundle = role.files_bundle,
                    .owns_directory = role.owns_directory,
                    .logs = own_logs(host, role.log),
                    .before_task = prepare_thread_for_crashes};
  platform.node = make_threaded_node("executor-" + launch.id);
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

[[noreturn]] void serve(const ProcessRole& role, const LaunchFile& file) {
  report_crashes_to(role.launcher, role.executable.c_str());
  // An executor is outside the terminal's foreground group, where writing to it may stop a process.
  (void)std::signal(SIGTTOU, SIG_IGN);
  // Its output may go through a process that dies with the driver, and it must still tidy up.
  if (role.launcher < 0) (void)std::signal(SIGPIPE, SIG_IGN);
  // What a task prints must be in the log by the time that someone looks.
  if (role.launcher < 0) (void)std::setvbuf(stdout, nullptr, _IOLBF, 0);

  const StopSignals signals;
  std::unique_ptr<RunningExecutor> executor;
  std::string reason;
  try {
    executor = start_in_this_process(role, file);
    reason = wait_for_the_end(*executor, signals, role.launcher);
  } catch (const std::exception& error) {
    reason = concat("it could not start: ", error.what());
  }
  alarm(stop_seconds);
  report_orderly_exit(reason);

  // YARN keeps its own reason for a kill, such as memory, only if the status is the signal's.
  const int failure = signals.received() != 0 ? 128 + signals.received() : 1;
  const int status = reason.empty() ? 0 : failure;
  if (executor && !executor->stop()) {
    // Static destructors must not run under a task.
    (void)std::fflush(nullptr);
    _exit(status);
  }
  executor.reset();
  std::exit(status);
}

int run_agent(const LaunchFile& file) {
  try {
    const StopSignals signals;
    const Conf conf = submitted_conf();
    apply_log_level(conf);
    const Platform platform{.node = make_threaded_node("agent"), .key = file.key};
    RpcEnv env(*platform.node, make_tcp_transport(*platform.node),
               rpc_settings(conf, platform, std::nullopt));
    return make_cluster_manager(conf)->run_agent(
        {*platform.node, env, RpcAddress::parse(file.driver), StopSignals::doorbell().number()});
  } catch (const std::exception& error) {
    log_error(error.what());
    return 1;
  }
}

}  // namespace

bool detail::program_serves_as_executor() noexcept { return serves_as_executor; }

void serve_if_executor() {
  const ProcessRole& role = own_role();
  if (serves_as_executor.exchange(true) || !role.launch || role.is(LaunchFile::Role::client_driver)) return;
  prctl(PR_SET_NAME, program_invocation_short_name);
  if (role.is(LaunchFile::Role::executor)) serve(role, *role.launch);
  if (role.is(LaunchFile::Role::agent)) std::exit(run_agent(*role.launch));
}

}  // namespace iskra
