#include "context/real_driver.hpp"

#include <iskra/actors/this_thread.hpp>
#include <iskra/executor/task_context.hpp>

#include <cerrno>

#include "config/module_settings.hpp"
#include "deploy/addresses.hpp"
#include "deploy/application_files.hpp"
#include "deploy/executor_main.hpp"
#include "deploy/local_cluster.hpp"
#include "deploy/machine.hpp"
#include "deploy/managed_launcher.hpp"
#include "deploy/role.hpp"

namespace iskra::detail {
namespace {

Conf with_submitted_settings(Conf conf) {
  const Conf submitted = submitted_conf();
  // By now the application is in the cluster, wherever its code would have run it.
  if (own_role().is(LaunchFile::Role::cluster_driver)) {
    for (const char* key : {"spark.master", "spark.submit.deployMode"}) conf.set(key, submitted.get(key));
  }
  conf.fill_from(submitted);
  conf.fill_from({{"spark.app.name", program_invocation_short_name}});
  return conf;
}

}  // namespace

std::shared_ptr<RunningDriver> start_real_driver(Conf conf, std::vector<std::string> arguments) {
  if (TaskContext::find() != nullptr || this_thread::is_in_handler()) {
    throw Error(ErrorKind::invalid_argument, "a task, a listener or an endpoint cannot make a context");
  }
  conf = with_submitted_settings(std::move(conf));
  apply_log_level(conf);
  const ProcessRole& role = own_role();
  Platform platform{.node = make_threaded_node("driver"),
                    .processes = &streaming_processes(),
                    .bundle = role.files_bundle,
                    .owns_directory = role.owns_directory};
  std::shared_ptr<ExecutorLauncher> launcher;
  if (has_executor_processes(conf)) {
    if (!program_serves_as_executor()) {
      throw Error(ErrorKind::invalid_argument,
                  "the master " + conf.get("spark.master") +
                      " starts this program again as its executors, so main must call iskra::run, or else "
                      "iskra::serve_if_executor() before anything else");
    }
    platform.transport = make_tcp_transport(*platform.node);
    platform.key = generate_key();
    launcher = spans_machines(conf) ? make_managed_launcher(conf) : make_local_cluster();
  }
  if (spans_machines(conf)) {
    platform.host = role.host.value_or(own_host_name());
    platform.logs = own_logs(platform.host, role.log);
  }
  platform.files = process_file_system(conf);
  // In cluster mode iskra-submit has done it, on the machine that has the files.
  if (!role.is(LaunchFile::Role::cluster_driver)) expand_file_patterns(conf, *platform.files);
  return start_driver(std::move(conf), std::move(arguments), std::move(platform), std::move(launcher));
}

}  // namespace iskra::detail
