#include "deploy/yarn/submission.hpp"

#include <poll.h>
#include <unistd.h>
#include <iskra/base/log.hpp>

#include <array>
#include <cerrno>
#include <thread>

#include "config/values.hpp"
#include "deploy/stop_signals.hpp"
#include "deploy/yarn/containers.hpp"
#include "deploy/yarn/ids.hpp"
#include "deploy/yarn/staging.hpp"

namespace iskra::detail::yarn {
namespace {

wire::Submission submission_of(const wire::ApplicationId& application, const Conf& conf) {
  wire::Submission submission;
  *submission.mutable_application() = application;
  submission.set_name(conf.find("spark.app.name").value_or("Iskra"));
  submission.set_type("ISKRA");
  submission.set_queue(conf.get("spark.yarn.queue"));
  submission.set_max_attempts(static_cast<std::int32_t>(conf.get_int("spark.yarn.maxAppAttempts")));
  if (conf.contains("spark.yarn.priority")) {
    submission.mutable_priority()->set_value(static_cast<std::int32_t>(conf.get_int("spark.yarn.priority")));
  }
  for (const std::string& tag : comma_list(conf.find("spark.yarn.tags").value_or("")))
    submission.add_tags(tag);

  const std::string label = conf.find("spark.yarn.am.nodeLabelExpression").value_or("");
  if (label.empty()) {
    *submission.mutable_resource() = master_container(conf);
    return submission;
  }
  // The submission's own label would hold for the executors too.
  wire::ResourceRequest& request = *submission.add_master_requests();
  request.mutable_priority()->set_value(0);
  request.set_place("*");
  *request.mutable_resource() = master_container(conf);
  request.set_count(1);
  request.set_node_label(label);
  return submission;
}

}  // namespace

Client make_client(const Conf& conf, std::stop_token stop) {
  return {HadoopCluster::find(conf), conf.get_duration("spark.iskra.yarn.connectTimeout"), std::move(stop)};
}

wire::ApplicationId reserve_application(const Conf& conf) {
  // This is the call that waits if YARN cannot be reached, so Ctrl-C must end it.
  std::stop_source interrupted;
  const Doorbell done;
  const std::jthread watcher([&](const std::stop_token& stop) {
    const std::stop_callback ring(stop, [&] { done.ring(); });
    std::array<pollfd, 2> waits{{{StopSignals::doorbell().number(), POLLIN, 0}, {done.number(), POLLIN, 0}}};
    TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1));
    interrupted.request_stop();
  });
  const wire::NewApplicationReply reply = make_client(conf, interrupted.get_token()).new_application();
  check_fits(container_of(executor_resources(conf)), reply.maximum(), "an executor");
  check_fits(master_container(conf), reply.maximum(), "the ApplicationMaster");
  return reply.application();
}

void submit_application(Client& client, const wire::ApplicationId& application, Conf conf,
                        const Bundle& bundle, const std::function<std::string(const Conf&)>& launch_file) {
  const HadoopCluster cluster = HadoopCluster::find(conf);
  Staging staging(conf, cluster.user);
  try {
    staging.stage(application, bundle, conf);
    cluster.write_to(conf);
    conf.set("spark.app.id", name_of(application));
    wire::Submission submission = submission_of(application, conf);
    *submission.mutable_launch() =
        master_launch(conf, staging.stage_launch_file(application, launch_file(conf)));
    client.submit(submission);
  } catch (...) {
    // Without its bundle, an application that was accepted after all fails at once.
    staging.remove(application);
    throw;
  }
  log_info("YARN has accepted ", name_of(application));
  staging.sweep(client, application);
}

void remove_staging(const Conf& conf, const wire::ApplicationId& application) {
  Staging(conf, HadoopCluster::find(conf).user).remove(application);
}

}  // namespace iskra::detail::yarn
