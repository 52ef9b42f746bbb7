#include <iskra/base/text.hpp>
#include <iskra/context/application.hpp>
#include <iskra/scheduler/ids.hpp>

#include <cstdlib>
#include <exception>
#include <thread>

#include "context/real_driver.hpp"
#include "deploy/managed_launcher.hpp"

namespace iskra {
namespace {

// Without iskra::run, only the exit shows how the application has ended.
void tell_cluster_of_exit(int status, void* /*data*/) {
  // The exiting thread has lost its thread-local state.
  std::thread([status] {
    detail::end_hosted_driver({status, status == 0 ? "" : concat("the driver exited with status ", status)});
  }).join();
}

}  // namespace

Application::Application(const Conf& conf, std::vector<std::string> arguments)
    : driver_(detail::start_real_driver(conf, std::move(arguments))), owns_driver_(true) {
  if (detail::hosting_manager() != nullptr) on_exit(tell_cluster_of_exit, nullptr);
}

Application::~Application() {
  if (!owns_driver_) return;
  if (std::uncaught_exceptions() > 0) {
    static_cast<detail::RunningDriver&>(*driver_).set_outcome({1, "an exception ended the context"});
  }
  driver_->stop();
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
