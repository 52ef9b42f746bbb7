#include "sim/application_events.hpp"

#include <iskra/scheduler/scheduler.hpp>

#include <utility>

#include "status/monitoring.hpp"

namespace iskra::detail {
namespace {

/// Room for some 80,000 tasks, whose lines take twenty times as much.
constexpr std::size_t packed_event_bytes = 8 << 20;

}  // namespace

ApplicationEvents::ApplicationEvents(RunningDriver& driver, Node& node, const std::string& host)
    : feed_(driver.scheduler().events().open_feed(packed_event_bytes)),
      encoder_(lines_, Redaction(driver.conf())) {
  for (ListenerEvent::What& what : status::opening_events(driver.conf(), node, {.host = host}))
    opening_.push_back({node.now(), std::move(what)});
}

const std::string& ApplicationEvents::lines() {
  for (const ListenerEvent& event : std::exchange(opening_, {})) encoder_.on_event(event);
  feed_->deliver(encoder_);
  return lines_;
}

}  // namespace iskra::detail
