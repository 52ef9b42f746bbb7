#include <iskra/base/log.hpp>

#include <cstdlib>
#include <optional>
#include <thread>

#include "config/values.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/application_master.hpp"
#include "deploy/yarn/client_mode.hpp"
#include "deploy/yarn/ids.hpp"
#include "deploy/yarn/reports.hpp"
#include "deploy/yarn/submission.hpp"

namespace iskra::detail {
namespace yarn {
namespace {

/// A driver in the ApplicationMaster's own process.
class ClusterModeLauncher final : public YarnLauncher {
 public:
  ClusterModeLauncher(ApplicationMaster& master, Shipment& shipment) : master_(master), shipment_(shipment) {}

  void start(const LauncherContext& context) override {
    attach(context);
    note_master();
    master_.start({context.ui_url, shipment_.executor_launch_file(context),
                   [this](const News& news) { hear(news); },
                   [this](const Racks& racks) { learn_racks(racks); }});
  }

  void stop() override {
    drain();
    master_.stop();
  }

 private:
  void change_demand(const std::function<void(Demand&)>& change) override { master_.change_demand(change); }

  ApplicationMaster& master_;
  Shipment& shipment_;
};

wire::ApplicationId application_named(const std::string& text) {
  const std::optional<wire::ApplicationId> application = parse_application_id(text);
  if (application) return *application;
  throw Error(ErrorKind::invalid_argument,
              quote(text) + " is not the id of a YARN application, such as application_1700000000000_0001");
}

class YarnManager final : public ClusterManager {
 public:
  explicit YarnManager(Conf conf) : conf_(std::move(conf)), is_cluster_mode_(is_cluster_mode(conf_)) {}

  std::string submit(Shipment& shipment) override {
    const wire::ApplicationId application = reserve_application(conf_);
    submit_application(client(), application, conf_, shipment.bundle(), [&](const Conf& conf) {
      return shipment.driver_launch_file(conf, master_environment_prefix);
    });
    return name_of(application);
  }

  ApplicationReport status(const std::string& id) override {
    const wire::Report report = client().report(application_named(id));
    if (is_log_page(report.original_tracking_url())) {
      logs_ = report.original_tracking_url();
    } else if (!has_ended(report) && report.has_attempt() && report.attempt().number() != attempt_of_logs_) {
      logs_ = client().master_logs(report.attempt());
      if (!logs_.empty()) attempt_of_logs_ = report.attempt().number();
    }
    has_run_ =
        has_run_ || report.state() == wire::Report::RUNNING || report.state() == wire::Report::FINISHED;
    return translate(report, logs_);
  }

  void kill(const std::string& id) override {
    const wire::ApplicationId application = application_named(id);
    client().kill(application);
    remove_staging(conf_, application);
  }

  bool waits_for_completion() const override { return conf_.get_bool("spark.yarn.submit.waitAppCompletion"); }

  void submission_ended(const std::string& id) override {
    remove_staging(conf_, application_named(id));
    if (has_run_) show_output(logs_, id);
  }

  void run_driver(const std::function<void()>& driver) override {
    std::thread thread([&] {
      driver();
      context_exists_.request_stop();
    });
    const Duration wait_time = conf_.get_duration("spark.yarn.am.waitTime");
    if (Patience{Instant::max(), context_exists_.get_token()}.pause(wait_time)) {
      // YARN reports the end of this output when the attempt fails.
      log_error("the driver has made no context within ", wait_time, " (spark.yarn.am.waitTime)");
      std::_Exit(1);
    }
    thread.join();
  }

  void configure(Conf& conf) override {
    if (!is_cluster_mode_) {
      application_ = reserve_application(conf);
      conf.set("spark.app.id", name_of(application_));
      return;
    }
    const wire::AttemptId attempt = own_attempt();
    conf.set("spark.app.id", name_of(attempt.application()));
    if (attempt.number() > 1) conf.set(attempt_key, concat(attempt.number()));
    master_.emplace(conf);
  }

  std::shared_ptr<ExecutorLauncher> make_launcher(Shipment& shipment) override {
    if (!is_cluster_mode_)
      return client_mode_ = std::make_shared<ClientModeLauncher>(conf_, application_, shipment);
    context_exists_.request_stop();
    return std::make_shared<ClusterModeLauncher>(master(), shipment);
  }

  void driver_ended(const DriverOutcome& outcome) override {
    if (client_mode_) client_mode_->finish(outcome);
    if (!is_cluster_mode_) return;
    // An attempt that ends without a final status is one that YARN repeats.
    if (outcome.exit_code == 0 || !master().may_be_retried()) master().finish(outcome);
  }

  int run_agent(const AgentContext& context) override { return run_executor_launcher(conf_, context); }

 private:
  Client& client() { return client_ ? *client_ : client_.emplace(make_client(conf_)); }
  ApplicationMaster& master() { return master_ ? *master_ : master_.emplace(conf_); }

  const Conf conf_;
  const bool is_cluster_mode_;
  std::optional<Client> client_;

  // In iskra-submit.
  std::string logs_;
  int attempt_of_logs_ = 0;
  bool has_run_ = false;

  // In a driver in client mode.
  wire::ApplicationId application_;
  std::shared_ptr<ClientModeLauncher> client_mode_;

  // In a driver in cluster mode.
  std::stop_source context_exists_;
  std::optional<ApplicationMaster> master_;
};

}  // namespace
}  // namespace yarn

std::unique_ptr<ClusterManager> make_yarn_manager(const Conf& conf) {
  return std::make_unique<yarn::YarnManager>(conf);
}

}  // namespace iskra::detail
