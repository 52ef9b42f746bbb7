#include "deploy/yarn/client_mode.hpp"

#include <poll.h>
#include <iskra/base/log.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <array>

#include "deploy/yarn/application_master.hpp"
#include "deploy/yarn/ids.hpp"
#include "deploy/yarn/submission.hpp"

namespace iskra::detail::yarn {
namespace {

using namespace std::chrono_literals;

class YarnSchedulerEndpoint final : public RpcEndpoint {
 public:
  using Messages = SchedulerProtocol::Messages;

  explicit YarnSchedulerEndpoint(std::weak_ptr<ClientModeLauncher> launcher)
      : launcher_(std::move(launcher)) {}

  ClusterManagerRegistered receive_and_reply(const RegisterClusterManager& message) {
    return std::shared_ptr(launcher_)->answer(message);
  }
  DemandUpdate receive_and_reply(const RetrieveDemand& message) {
    return std::shared_ptr(launcher_)->answer(message);
  }

 private:
  const std::weak_ptr<ClientModeLauncher> launcher_;
};

/// The ExecutorLauncher's connection to the driver.
class DriverLink {
 public:
  DriverLink(const Conf& conf, const AgentContext& context)
      : driver_(context.env.endpoint_ref<SchedulerProtocol>(scheduler_endpoint_name, context.driver,
                                                            Lane::control)),
        stop_descriptor_(context.stop_descriptor),
        timeout_(conf.get_duration("spark.network.timeout")) {}

  /// A connection that broke may be dialled again, but a driver that has been silent for the timeout is gone.
  template <class Message>
  typename Message::Reply ask(const Message& message) const {
    for (const Patience patience = Patience::of(1s);;) {
      try {
        return driver_.ask(message, timeout_).get("the driver");
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable || !patience.pause(300ms)) throw;
      }
    }
  }

  void queue(const News& news) {
    const std::lock_guard lock(mutex_);
    news_.push_back(news);
    doorbell_.ring();
  }

  /// Waits a moment for some. Nothing once this process has been told to stop.
  std::optional<std::vector<News>> take_news() {
    constexpr int milliseconds_between_questions = 100;
    std::array<pollfd, 2> waits{{{stop_descriptor_, POLLIN, 0}, {doorbell_.number(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), milliseconds_between_questions);
    if (waits[0].revents != 0) return std::nullopt;
    const std::lock_guard lock(mutex_);
    doorbell_.clear();
    return std::exchange(news_, {});
  }

 private:
  const RpcEndpointRef<SchedulerProtocol> driver_;
  const int stop_descriptor_;
  const Duration timeout_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<News> news_;
};

/// Nothing if the process is told to stop first.
std::optional<DriverOutcome> serve_driver(ApplicationMaster& master, DriverLink& link) {
  const int attempt = own_attempt().number();
  ClusterManagerRegistered welcome = link.ask(RegisterClusterManager{attempt});
  master.start({std::move(welcome.ui_url), std::move(welcome.executor_launch_file),
                [&link](const News& news) { link.queue(news); }, [](const Racks&) {}});
  std::uint64_t version = 0;
  for (std::optional news = std::vector<News>(); news; news = link.take_news()) {
    DemandUpdate update = link.ask(RetrieveDemand{attempt, version, std::move(*news)});
    if (update.outcome) return update.outcome;
    version = update.version;
    if (update.demand) master.change_demand([&](Demand& demand) { demand = *update.demand; });
  }
  return std::nullopt;
}

}  // namespace

int run_executor_launcher(const Conf& conf, const AgentContext& context) {
  DriverLink link(conf, context);
  ApplicationMaster master(conf);
  std::optional<DriverOutcome> outcome;
  try {
    outcome = serve_driver(master, link);
  } catch (const Error& error) {
    const bool is_drivers = error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::timeout;
    const std::string cause = is_drivers
                                  ? concat("the ApplicationMaster has no contact with the driver at ",
                                           context.driver.to_string(), " (spark.driver.host): ", error.what())
                                  : error.what();
    log_error(cause);
    master.abandon(cause);
    return 1;
  }
  // YARN is taking this container back, and decides whether another attempt follows.
  if (!outcome) return 1;
  master.finish(*outcome);
  return 0;
}

ClientModeLauncher::ClientModeLauncher(Conf conf, wire::ApplicationId application, Shipment& shipment)
    : submitted_conf_(std::move(conf)), application_(std::move(application)), shipment_(shipment) {}

void ClientModeLauncher::start(const LauncherContext& context) {
  attach(context);
  // YARN's proxy would look for a UI on the loopback interface on its own host.
  const bool is_ui_private =
      context.ui_url.starts_with("http://127.") || context.ui_url.starts_with("http://[::1]");
  welcome_ = {is_ui_private ? "" : context.ui_url, shipment_.executor_launch_file(context)};
  context.env.setup_endpoint<YarnSchedulerEndpoint>({scheduler_endpoint_name, Lane::control},
                                                    weak_from_this());
  Client client = make_client(submitted_conf_);
  learn_racks(client.racks());
  submit_application(client, application_, context.conf, shipment_.bundle(), [&](const Conf& conf) {
    return shipment_.agent_launch_file(context, conf, master_environment_prefix);
  });
  is_submitted_ = true;
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    try {
      watch(stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) hear({.kind = News::Kind::failed, .text = error.what()});
    }
  });
}

void ClientModeLauncher::watch(const std::stop_token& stop) {
  const HadoopCluster cluster = HadoopCluster::find(submitted_conf_);
  Client client(cluster, cluster.outage_limit, stop);
  Instant racks_expire = Patience::of(5min).until;
  for (const Patience forever{Instant::max(), stop}; forever.pause(500ms);) {
    const wire::Report report = client.report(application_);
    const std::string diagnostics = without_stack_trace(report.diagnostics());
    if (has_ended(report)) {
      const std::string cause =
          concat("YARN's ", name_of(application_),
                 report.state() == wire::Report::KILLED ? " was killed: " : " has ended: ", diagnostics);
      hear({.kind = News::Kind::failed, .text = cause});
      return lose_started_executors(cause);
    }
    if (report.state() != wire::Report::RUNNING) {
      tell_all_waiting(
          concat("the ApplicationMaster of ", name_of(application_), " is not running yet: ", diagnostics));
    }
    if (std::chrono::steady_clock::now() >= racks_expire) {
      learn_racks(client.racks());
      racks_expire = Patience::of(5min).until;
    }
  }
}

void ClientModeLauncher::change_demand(const std::function<void(Demand&)>& change) {
  const std::lock_guard lock(demand_mutex_);
  change(demand_);
  ++version_;
}

ClusterManagerRegistered ClientModeLauncher::answer(const RegisterClusterManager& message) {
  note_master();
  std::unique_lock lock(demand_mutex_);
  const bool is_new = message.attempt > attempt_;
  attempt_ = std::max(attempt_, message.attempt);
  lock.unlock();
  if (is_new) lose_started_executors("YARN has started the ApplicationMaster again");
  return welcome_;
}

DemandUpdate ClientModeLauncher::answer(const RetrieveDemand& message) {
  std::unique_lock lock(demand_mutex_);
  if (message.attempt != attempt_) throw Error(ErrorKind::stopped, "a later attempt has taken over");
  lock.unlock();
  for (const News& news : message.news) hear(news);
  lock.lock();
  DemandUpdate update{.version = version_, .outcome = outcome_};
  if (message.known_version != version_) update.demand = demand_;
  return update;
}

void ClientModeLauncher::stop() {
  drain();
  watcher_ = {};
}

void ClientModeLauncher::finish(const DriverOutcome& outcome) {
  if (!std::exchange(is_submitted_, false)) return;
  std::unique_lock lock(demand_mutex_);
  outcome_ = outcome;
  // Only an ApplicationMaster can give an application another final status than KILLED.
  const Patience patience = Patience::of(attempt_ > 0 ? 10s : 0s);
  lock.unlock();
  try {
    Client client = make_client(submitted_conf_);
    while (!has_ended(client.report(application_))) {
      if (!patience.pause(30ms)) client.kill(application_);
    }
  } catch (const Error& error) {
    log_warning("the end of ", name_of(application_), " could not be confirmed: ", error.what());
  }
  remove_staging(submitted_conf_, application_);
}

}  // namespace iskra::detail::yarn
