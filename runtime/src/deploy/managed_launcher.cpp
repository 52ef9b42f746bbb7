#include "deploy/managed_launcher.hpp"

#include <unistd.h>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <atomic>
#include <mutex>

#include "config/cluster_settings.hpp"
#include "config/master.hpp"
#include "deploy/addresses.hpp"
#include "deploy/environment.hpp"
#include "deploy/role.hpp"
#include "deploy/shipment.hpp"

namespace iskra::detail {
namespace {

void report_outcome(ClusterManager& manager, const DriverOutcome& outcome) {
  try {
    manager.driver_ended(outcome);
  } catch (const std::exception& error) {
    log_warning("the cluster was not told how the application ended: ", error.what());
  }
}

/// Starts the manager's own launcher once the application can be shipped. Under the master `manual` there is
/// no manager, and the allocator launches nothing.
class ManagedLauncher final : public ExecutorLauncher {
 public:
  ManagedLauncher(ClusterManager* hosting, const Conf& conf)
      : own_manager_(hosting != nullptr ? nullptr : make_cluster_manager(conf)),
        manager_(hosting != nullptr ? hosting : own_manager_.get()) {}

  ~ManagedLauncher() override { ManagedLauncher::application_ended({1, "the driver could not start"}); }

  ClusterManager* manager() const { return manager_; }

  void start(const LauncherContext& context) override {
    if (manager_ == nullptr) return;
    shipment_.emplace(context.conf, LocalShipment::Parts{{}, own_role().arguments, context.files});
    inner_ = manager_->make_launcher(*shipment_);
    inner_->start(context);
    has_started_ = true;
  }

  void launch(const std::string& executor) override { inner_->launch(executor); }
  void kill(const std::string& executor) override { inner_->kill(executor); }

  void place(const ExecutorPlacement& placement) override {
    if (inner_) inner_->place(placement);
  }

  std::string rack_of(const std::string& host) override { return has_started_ ? inner_->rack_of(host) : ""; }

  void stop() override {
    if (inner_) inner_->stop();
  }

  void application_ended(const DriverOutcome& outcome) override {
    if (own_manager_ && !std::exchange(has_ended_, true)) report_outcome(*own_manager_, outcome);
  }

 private:
  const std::unique_ptr<ClusterManager> own_manager_;
  ClusterManager* const manager_;
  std::optional<LocalShipment> shipment_;
  std::shared_ptr<ExecutorLauncher> inner_;
  std::atomic<bool> has_started_ = false;
  bool has_ended_ = false;
};

std::string default_driver_host() {
  for (const auto& given : {own_role().advertised_address, find_variable("SPARK_LOCAL_HOSTNAME"),
                            find_variable("SPARK_LOCAL_IP")}) {
    if (given) return *given;
  }
  return own_address();
}

}  // namespace

std::shared_ptr<ExecutorLauncher> make_managed_launcher(Conf& conf) {
  check_deployment(conf);
  ClusterManager* const hosting = hosting_manager();
  if (hosting == nullptr && is_cluster_mode(conf)) {
    throw Error(ErrorKind::invalid_argument,
                "only iskra-submit can start an application in the deploy mode \"cluster\"");
  }
  static std::atomic<bool> has_hosted = false;
  if (hosting != nullptr && has_hosted.exchange(true)) {
    throw Error(ErrorKind::invalid_argument,
                "a driver in cluster mode can make only one context on its cluster");
  }
  if (own_role().local_directories) conf.set("spark.local.dir", *own_role().local_directories);
  auto launcher = std::make_shared<ManagedLauncher>(hosting, conf);
  if (launcher->manager() != nullptr) launcher->manager()->configure(conf);
  if (!conf.contains("spark.driver.host")) conf.set("spark.driver.host", default_driver_host());
  conf.fill_from({{"spark.driver.bindAddress", every_address()}});
  return launcher;
}

ClusterManager* hosting_manager() {
  // Never destroyed, since it hears of the outcome while the process exits.
  static ClusterManager* const manager = own_role().is(LaunchFile::Role::cluster_driver)
                                             ? make_cluster_manager(submitted_conf()).release()
                                             : nullptr;
  return manager;
}

void end_hosted_driver(const DriverOutcome& outcome) {
  static std::once_flag once;
  if (!own_role().is(LaunchFile::Role::cluster_driver)) return;
  std::call_once(once, [&outcome] { report_outcome(*hosting_manager(), outcome); });
}

}  // namespace iskra::detail
