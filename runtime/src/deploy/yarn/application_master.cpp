#include "deploy/yarn/application_master.hpp"

#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <charconv>
#include <csignal>
#include <cstdlib>

#include "config/values.hpp"
#include "deploy/yarn/containers.hpp"
#include "deploy/yarn/credentials.hpp"
#include "deploy/yarn/ids.hpp"
#include "deploy/yarn/node_managers.hpp"
#include "deploy/yarn/staging.hpp"

namespace iskra::detail::yarn {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view driver_exit_words = "The driver exited with code ";
constexpr Duration time_to_unregister = 60s;

std::string container_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) {
    throw Error(
        ErrorKind::invalid_argument,
        concat(name, " is not set, so this is not a YARN container; start cluster mode with iskra-submit"));
  }
  return value;
}

wire::Token own_token() {
  return master_token_in(local_file_system()->read_file(container_variable("HADOOP_TOKEN_FILE_LOCATION")));
}

wire::FinalStatus final_status_of(int exit_code) {
  if (exit_code == 0) return wire::SUCCEEDED;
  return exit_code == 128 + SIGINT || exit_code == 128 + SIGTERM ? wire::KILLED : wire::FAILED;
}

}  // namespace

wire::AttemptId own_attempt() {
  const std::string container = container_variable("CONTAINER_ID");
  const std::optional<wire::AttemptId> attempt = attempt_of_container(container);
  if (!attempt)
    throw Error(ErrorKind::invalid_argument, "CONTAINER_ID is no container's id: " + quote(container));
  return *attempt;
}

ApplicationMaster::ApplicationMaster(Conf conf)
    : conf_(std::move(conf)),
      cluster_(HadoopCluster::find(conf_)),
      attempt_(own_attempt()),
      scheduler_(cluster_.scheduler_addresses, "ApplicationMasterProtocolPB", own_token()) {}

void ApplicationMaster::start(Driver driver) {
  driver_ = std::move(driver);
  const wire::RegisterReply reply = register_attempt(Patience::of(cluster_.outage_limit));
  YarnAllocator::Settings settings{
      .container = container_of(executor_resources(conf_)),
      .queue = reply.has_queue() ? reply.queue() : conf_.get("spark.yarn.queue"),
      .node_label = conf_.find("spark.yarn.executor.nodeLabelExpression").value_or(""),
      .web_scheme = cluster_.web_scheme,
      .user = cluster_.user};
  if (reply.has_maximum())
    check_fits(settings.container, reply.maximum(), "an executor in the queue " + settings.queue);
  for (std::string& host : comma_list(conf_.find("spark.yarn.exclude.nodes").value_or(""))) {
    settings.excluded_hosts.insert(std::move(host));
  }
  YarnAllocator& allocator = allocator_.emplace(std::move(settings));
  refresh_racks(allocator, {});
  reporter_ = std::jthread([this, &allocator](const std::stop_token& stop) {
    try {
      report(allocator, stop);
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      driver_.hear(
          {.kind = News::Kind::failed, .text = concat("YARN grants no more containers: ", error.what())});
    }
  });
}

wire::RegisterReply ApplicationMaster::register_attempt(const Patience& patience) {
  wire::RegisterRequest request;
  request.set_host(container_variable("NM_HOST"));
  request.set_port(-1);
  request.set_tracking_url(driver_.ui_url);
  wire::RegisterReply reply;
  try {
    reply = scheduler_.call<wire::RegisterReply>("registerApplicationMaster", request, patience);
  } catch (const RemoteError& error) {
    // The answer to an earlier try was lost.
    if (std::string_view(error.what()).find("already registered") == std::string_view::npos) throw;
  }
  is_registered_ = true;
  return reply;
}

void ApplicationMaster::change_demand(const std::function<void(Demand&)>& change) {
  const std::lock_guard lock(mutex_);
  change(demand_);
  demand_is_new_ = true;
  changed_.notify_all();
}

void ApplicationMaster::report(YarnAllocator& allocator, const std::stop_token& stop) {
  const Duration longest_interval = conf_.get_duration("spark.yarn.scheduler.heartbeat.interval-ms");
  NodeManagers nodes(conf_, driver_.executor_launch_file);
  while (!stop.stop_requested()) {
    std::optional<Demand> demand;
    {
      const Duration tick = allocator.expects_news() || !nodes.is_idle() ? 25ms : 250ms;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, std::min(tick, longest_interval), [&] { return demand_is_new_; });
      if (std::exchange(demand_is_new_, false)) demand = demand_;
    }
    const Instant now = std::chrono::steady_clock::now();
    if (now >= racks_expire_) refresh_racks(allocator, stop);
    if (demand) allocator.on_demand(std::move(*demand), now);
    allocator.on_tick(now);
    if (const auto request = allocator.take_heartbeat(now, longest_interval)) {
      send_heartbeat(allocator, *request, stop);
    }
    YarnAllocator::Effects effects = allocator.take_effects();
    for (const News& news : effects.news) driver_.hear(news);
    for (YarnAllocator::NodeOrder& order : effects.orders) nodes.add(std::move(order));
    for (const auto& [order, cause] : nodes.advance()) allocator.on_order_failed(order, cause);
  }
}

void ApplicationMaster::send_heartbeat(YarnAllocator& allocator, const wire::AllocateRequest& request,
                                       const std::stop_token& stop) {
  const Patience patience = Patience::of(cluster_.outage_limit, stop);
  try {
    const auto reply = scheduler_.call<wire::AllocateReply>("allocate", request, patience);
    if (reply.has_master_token()) scheduler_.renew(reply.master_token());
    allocator.on_reply(reply, std::chrono::steady_clock::now());
  } catch (const RemoteError& error) {
    if (!error.is("ApplicationMasterNotRegisteredException")) throw;
    log_info("YARN's ResourceManager has restarted, so the ApplicationMaster registers again");
    register_attempt(patience);
    allocator.on_resync();
  }
}

void ApplicationMaster::refresh_racks(YarnAllocator& allocator, const std::stop_token& stop) {
  racks_expire_ = Patience::of(5min).until;
  try {
    const Racks racks = Client(cluster_, 5s, stop).racks();
    allocator.on_racks(racks);
    driver_.learn_racks(racks);
  } catch (const Error& error) {
    if (!stop.stop_requested()) log_warning("the nodes' racks could not be learnt: ", error.what());
  }
}

void ApplicationMaster::stop() { reporter_ = {}; }

bool ApplicationMaster::may_be_retried() const {
  return attempt_.number() <
         std::min<std::int64_t>(conf_.get_int("spark.yarn.maxAppAttempts"), cluster_.most_attempts);
}

std::string ApplicationMaster::final_tracking_url() const {
  const std::string history = conf_.find("spark.yarn.historyServer.address").value_or("");
  if (!history.empty()) return concat(history, "/history/", conf_.get("spark.app.id"));
  return log_page(
      concat(cluster_.web_scheme, container_variable("NM_HOST"), ":", container_variable("NM_HTTP_PORT")),
      container_variable("CONTAINER_ID"), cluster_.user);
}

void ApplicationMaster::finish(const DriverOutcome& outcome) {
  const std::string failure =
      concat(driver_exit_words, outcome.exit_code, outcome.message.empty() ? "" : ": ", outcome.message);
  unregister(final_status_of(outcome.exit_code), outcome.exit_code == 0 ? "" : failure);
}

void ApplicationMaster::unregister(wire::FinalStatus status, const std::string& diagnostics) {
  constexpr std::size_t most_message_bytes = 16 << 10;
  stop();
  try {
    wire::FinishRequest request;
    request.set_final_status(status);
    request.set_tracking_url(final_tracking_url());
    request.set_diagnostics(diagnostics.substr(0, most_message_bytes));
    const Patience patience = Patience::of(std::min(time_to_unregister, cluster_.outage_limit));
    do {
      try {
        if (!is_registered_) register_attempt(patience);
        if (!scheduler_.call<wire::DoneReply>("finishApplicationMaster", request, patience).is_done())
          continue;
        // Not sooner: until then YARN may start another attempt, which needs the bundle.
        return Staging(conf_, cluster_.user).remove(attempt_.application());
      } catch (const RemoteError& error) {
        if (!error.is("ApplicationMasterNotRegisteredException")) throw;
        is_registered_ = false;
      }
    } while (patience.pause(20ms));
    log_warning("YARN has not confirmed the application's final status");
  } catch (const Error& error) {
    log_warning("YARN was not given the application's final status: ", error.what());
  }
}

std::optional<int> exit_code_in(const std::string& diagnostics) {
  for (const std::string_view words : {driver_exit_words, std::string_view("exited with  exitCode: ")}) {
    const std::size_t found = diagnostics.find(words);
    if (found == diagnostics.npos) continue;
    int code = 0;
    std::from_chars(diagnostics.data() + found + words.size(), diagnostics.data() + diagnostics.size(), code);
    return code > 0 && code < 256 ? std::optional(code) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace iskra::detail::yarn
