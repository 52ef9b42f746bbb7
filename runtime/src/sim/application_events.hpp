#pragma once

#include <iskra/deploy/startup.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <memory>
#include <string>
#include <vector>

#include "status/event_encoder.hpp"

namespace iskra::detail {

/// What a simulated driver tells its listeners, kept for the trace. It starts no thread, draws nothing and
/// causes no message, so the run is the same without it. It may outlive the driver.
class ApplicationEvents {
 public:
  /// Call it before the driver's loops first run.
  ApplicationEvents(RunningDriver& driver, Node& node, const std::string& host);

  /// The events so far, as the lines of an event log.
  const std::string& lines();

 private:
  std::vector<ListenerEvent> opening_;
  std::shared_ptr<EventFeed> feed_;
  std::string lines_;
  status::EventEncoder encoder_;
};

}  // namespace iskra::detail
