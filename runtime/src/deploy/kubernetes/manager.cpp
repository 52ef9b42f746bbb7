
#include <iskra/base/log.hpp>

#include <algorithm>
#include <thread>

#include "deploy/addresses.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/environment.hpp"
#include "deploy/kubernetes/launcher.hpp"
#include "deploy/kubernetes/lease.hpp"
#include "deploy/kubernetes/pod_spec.hpp"
#include "deploy/kubernetes/submitter.hpp"
#include "deploy/kubernetes/waiting.hpp"

namespace iskra::detail {
namespace kubernetes {
namespace {

/// Of a machine's addresses, the one that leads to the API server is the likeliest to be in the Pods' reach.
void choose_driver_host(Conf& conf, const std::string& server) {
  std::string host = http::origin_of(server).substr(server.find("://") + 3);
  host = host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  try {
    const std::string address = address_towards({host, 443});
    if (!address.starts_with("127.") && address != "::1") conf.set("spark.driver.host", address);
  } catch (const Error& error) {
    log_debug("only a proxy may know the API server: ", error.what());
  }
}

class KubernetesManager final : public ClusterManager {
 public:
  explicit KubernetesManager(Conf conf)
      : conf_(std::move(conf)), submitted_id_(conf_.find(submitted_id_key)) {}

  std::string submit(Shipment& application) override { return submitter().submit(application); }
  ApplicationReport status(const std::string& id) override { return submitter().status(id); }
  void kill(const std::string& id) override { submitter().kill(id); }
  void submission_ended(const std::string& /*id*/) override { submitter().ended(); }

  bool waits_for_completion() const override {
    return conf_.get_bool("spark.kubernetes.submission.waitAppCompletion");
  }

  void run_driver(const std::function<void()>& driver) override {
    const std::jthread renewal([this](const std::stop_token& stop) { keep_own_pod(stop); });
    driver();
  }

  void configure(Conf& conf) override {
    conf.set("spark.app.id", submitted_id_ ? *submitted_id_ : new_application_id(conf));

    if (!submitted_id_) conf_ = conf;
    const bool has_host = submitted_id_ || conf.contains("spark.driver.host") ||
                          find_variable("SPARK_LOCAL_IP") || find_variable("SPARK_LOCAL_HOSTNAME");
    if (!has_host) choose_driver_host(conf, make_api().server());
  }

  std::shared_ptr<ExecutorLauncher> make_launcher(Shipment& application) override {
    return make_pod_launcher(make_api(), application);
  }

  void driver_ended(const DriverOutcome& outcome) override {
    if (!submitted_id_) return;
    try {
      // The Pod may stay for its log, but the settings and credentials need not.
      if (!outcome.message.empty())
        local_file_system()->write_file(termination_log, outcome.message.substr(0, 4096));
      make_api().impatient().remove(Resource::secrets, driver_objects_name(*submitted_id_));
    } catch (const Error& error) {
      log_debug(error.what());
    }
  }

 private:
  Api make_api() const {
    return connect(submitted_id_ ? driver_connection(conf_) : submitter_connection(conf_), conf_);
  }

  Submitter& submitter() {
    if (!submitter_) submitter_ = std::make_unique<Submitter>(conf_, make_api());
    return *submitter_;
  }

  /// Renews the lease that iskra-submit gave the driver's Pod.
  void keep_own_pod(const std::stop_token& stop) const {
    if (!submitted_id_) return;
    const Duration term = conf_.get_duration("spark.iskra.kubernetes.retention");
    do {
      try {
        const Api api = make_api().until(stop);
        const json::value job = api.find(Resource::jobs, driver_objects_name(*submitted_id_));
        if (!job.is_null()) Lease(job).renew(api, term);
      } catch (const Error& error) {
        if (!stop.stop_requested())
          log_warning("the driver's Pod lasts ", term, " from its last renewal: ", error.what());
      }
    } while (sleep_unless_stopped(std::min<Duration>(term / 5, std::chrono::minutes(10)), stop));
  }

  Conf conf_;
  const std::optional<std::string> submitted_id_;  ///< In a driver in cluster mode.
  std::unique_ptr<Submitter> submitter_;
};

}  // namespace
}  // namespace kubernetes

std::unique_ptr<ClusterManager> make_kubernetes_manager(const Conf& conf) {
  return std::make_unique<kubernetes::KubernetesManager>(conf);
}

}  // namespace iskra::detail
