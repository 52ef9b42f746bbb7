#include "status/monitoring.hpp"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/log.hpp>
#include <iskra/base/status_line.hpp>

#include <array>
#include <utility>

#include "config/redaction.hpp"
#include "status/event_log.hpp"
#include "status/follower.hpp"
#include "status/handler.hpp"
#include "status/progress_bar.hpp"
#include "status/store.hpp"
#include "status/ui_announcement.hpp"
#include "ui/server.hpp"

namespace iskra::detail::status {
namespace {

/// A simulation has neither a terminal nor sockets.
bool wants_real(const Conf& conf, std::string_view key, bool by_default) {
  return !this_thread::is_simulated() && (conf.contains(key) ? conf.get_bool(key) : by_default);
}

std::string name_of_user() {
  if (this_thread::is_simulated()) return "simulation";
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  ::getpwuid_r(::geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(::geteuid());
}

Properties describe_system() {
  Properties system{{"iskra.version", ISKRA_VERSION}};
  if (utsname names{}; !this_thread::is_simulated() && ::uname(&names) == 0) {
    system.insert({{"os.name", names.sysname},
                   {"os.version", names.release},
                   {"os.arch", names.machine},
                   {"iskra.compiler", __VERSION__},
                   {"iskra.cores", std::to_string(available_cores())}});
  }
  return system;
}

}  // namespace

std::array<ListenerEvent::What, 2> opening_events(const Conf& conf, Node& node, const DriverFacts& driver) {
  return {event::ApplicationStart{.id = conf.get("spark.app.id"),
                                  .name = conf.find("spark.app.name").value_or(""),
                                  .user = name_of_user(),
                                  .attempt = driver.attempt,
                                  .version = ISKRA_VERSION,
                                  .unix_time = node.unix_time(),
                                  .driver_host = driver.host,
                                  .driver_memory_bytes = conf.contains("spark.driver.memory")
                                                             ? conf.get_bytes("spark.driver.memory")
                                                             : 0,
                                  .driver_logs = driver.logs},
          event::EnvironmentUpdate{redacted_entries(conf), describe_system()}};
}

// Each part comes after those that it uses.
struct Monitoring::Parts {
  explicit Parts(EventBus& given_bus) : bus(given_bus) {}

  EventBus& bus;
  bool has_stopped = false;
  std::shared_ptr<EventLog> log;
  std::unique_ptr<Store> store;
  std::unique_ptr<Follower> log_writer;
  std::unique_ptr<Follower> store_keeper;
  std::unique_ptr<Follower> progress_bar;
  std::unique_ptr<ui::Server> server;
  std::optional<UiAnnouncement> announcement;
  std::optional<std::string> address;
  std::optional<std::string> public_address;
};

Monitoring::Monitoring(const Conf& conf, Node& node, std::shared_ptr<FileSystem> files, EventBus& bus,
                       const DriverFacts& driver)
    : parts_(std::make_unique<Parts>(bus)) {
  Parts& parts = *parts_;
  const auto backlog = static_cast<std::size_t>(conf.get_bytes("spark.iskra.monitoring.backlog"));
  if (conf.get_bool("spark.eventLog.enabled")) {
    const std::shared_ptr<EventFeed> feed = bus.open_feed(backlog);
    parts.log = std::make_shared<EventLog>(conf, std::move(files), driver.attempt, feed);
    parts.log_writer =
        drain_in_lulls(node, "event-log", feed, backlog, [log = parts.log] { log->catch_up(); });
  }
  if (wants_real(conf, "spark.ui.enabled", !conf.get("spark.master").starts_with("local"))) {
    const std::shared_ptr<EventFeed> feed = bus.open_feed(backlog);
    parts.store = std::make_unique<Store>(Retention::from(conf), feed, node);
    parts.store_keeper =
        drain_in_lulls(node, "status", feed, backlog, [&store = *parts.store] { store.read(); });
  }
  if (parts.log || parts.store) {
    for (ListenerEvent::What& what : opening_events(conf, node, driver)) bus.post(std::move(what));
  }
  if (parts.store) {
    std::function<std::string()> zipped_log;
    if (parts.log) zipped_log = [log = parts.log] { return log->zipped(); };
    parts.server = ui::start_server(conf, driver.host, driver.is_cluster_mode, *parts.store,
                                    make_handler(*parts.store, std::move(zipped_log)));
    parts.address = parts.server->address();
    parts.public_address = parts.server->public_address();
    parts.announcement.emplace(*parts.address, *parts.public_address);
  }
  if (wants_real(conf, "spark.ui.showConsoleProgress", stderr_is_terminal())) {
    parts.progress_bar = start_progress_bar(node, bus.open_feed(backlog));
  }
}

Monitoring::~Monitoring() = default;

bool Monitoring::shows_actors() const { return parts_->log || parts_->store; }
std::optional<std::string> Monitoring::ui_address() const { return parts_->address; }
std::optional<std::string> Monitoring::public_ui_address() const { return parts_->public_address; }

void Monitoring::stop(std::optional<int> exit_code) {
  Parts& parts = *parts_;
  if (std::exchange(parts.has_stopped, true)) return;
  parts.bus.post(event::ApplicationEnd{exit_code});
  parts.announcement.reset();
  parts.server.reset();
  parts.store_keeper.reset();
  if (parts.progress_bar) {
    parts.progress_bar.reset();
    clear_status_line();
  }
  parts.log_writer.reset();
  if (parts.log) parts.log->complete();
  parts.bus.flush().wait_quietly(std::nullopt, "the listeners to hear of the application's end");
}

}  // namespace iskra::detail::status
