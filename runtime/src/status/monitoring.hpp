#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <array>
#include <memory>
#include <optional>
#include <string>

namespace iskra::detail::status {

struct DriverFacts {
  std::string host = "localhost";
  std::string attempt;  ///< The cluster manager's number for this attempt of the driver, if it has one.
  bool is_cluster_mode = false;  ///< The driver runs inside the cluster.
  Properties logs;               ///< As in event::ExecutorAdded.
};

/// The events with which an application starts.
std::array<ListenerEvent::What, 2> opening_events(const Conf& conf, Node& node, const DriverFacts& driver);

/// All that watches a driver: the progress bar, the event log, the status store and the UI's server, each
/// only if the settings ask for it. Start it before any executor. It must be destroyed before `node` and
/// `bus`.
class Monitoring {
 public:
  /// `conf` has its defaults resolved. `files` must reach spark.eventLog.dir. Throws if the event log cannot
  /// be created or the UI cannot listen.
  Monitoring(const Conf& conf, Node& node, std::shared_ptr<FileSystem> files, EventBus& bus,
             const DriverFacts& driver);
  Monitoring(const Monitoring&) = delete;
  Monitoring& operator=(const Monitoring&) = delete;
  /// Without `stop` this is a crash: the event log stays in progress.
  ~Monitoring();

  /// Whether the event log or the UI is on.
  bool shows_actors() const;

  /// With the token. Empty if the UI is off.
  std::optional<std::string> ui_address() const;
  /// Without the token, for a cluster manager's pages.
  std::optional<std::string> public_ui_address() const;

  /// Call it once the scheduler has stopped. Posts ApplicationEnd, waits for the listeners, completes the
  /// event log and ends the UI. It does not throw: a log that could not be written is reported as an error.
  void stop(std::optional<int> exit_code = std::nullopt);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace iskra::detail::status
