#include <iskra/actors/this_thread.hpp>
#include <iskra/context/application.hpp>
#include <iskra/deploy/startup.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/scheduler/ids.hpp>

#include <cerrno>

#include "config/module_settings.hpp"
#include "deploy/environment.hpp"
#include "deploy/executor_main.hpp"
#include "deploy/local_cluster.hpp"

namespace iskra {
namespace {

using namespace detail;

constexpr const char* job_description_property = "spark.job.description";

std::shared_ptr<Driver> start_in_this_process(Conf conf, std::vector<std::string> arguments) {
  if (TaskContext::find() != nullptr || this_thread::is_in_handler()) {
    throw Error(ErrorKind::invalid_argument, "a task, a listener or an endpoint cannot make a context");
  }
  conf.fill_from(submitted_conf());
  conf.fill_from({{"spark.app.name", program_invocation_short_name}});
  apply_log_level(conf);
  Platform platform{.node = make_threaded_node("driver"),
                    .files = local_file_system(),
                    .processes = &streaming_processes()};
  std::shared_ptr<ExecutorLauncher> launcher;
  if (executor_processes(conf) > 0) {
    if (!program_serves_as_executor()) {
      throw Error(ErrorKind::invalid_argument,
                  "the master " + conf.get("spark.master") +
                      " starts this program again as its executors, so main must call iskra::run, or else "
                      "iskra::serve_if_executor() before anything else");
    }
    platform.transport = make_tcp_transport(*platform.node);
    platform.key = generate_key();
    launcher = make_local_cluster(platform.key);
  }
  return start_driver(std::move(conf), std::move(arguments), std::move(platform), std::move(launcher));
}

}  // namespace

Application::Application(const Conf& conf, std::vector<std::string> arguments)
    : driver_(start_in_this_process(conf, std::move(arguments))), owns_driver_(true) {}

Application::~Application() {
  if (owns_driver_) driver_->stop();
}

void Application::set_job_group(std::string group, std::string description) {
  set_local_property(job_group_property, std::move(group));
  set_job_description(std::move(description));
}

void Application::clear_job_group() {
  set_local_property(job_group_property, std::nullopt);
  set_job_description({});
}

void Application::set_job_description(std::string description) {
  set_local_property(job_description_property,
                     description.empty() ? std::nullopt : std::optional(std::move(description)));
}

}  // namespace iskra
