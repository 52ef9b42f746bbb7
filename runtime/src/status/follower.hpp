#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <functional>
#include <memory>
#include <string>

namespace iskra::detail::status {

/// A thread that looks after a feed: it sleeps until an event arrives, and then calls `tick` after each
/// `period` for as long as that returns true. So a burst of events wakes it once.
class Follower {
 public:
  Follower(Node& node, const std::string& name, std::shared_ptr<EventFeed> feed, Duration period,
           std::function<bool()> tick);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  /// Waits for a running `tick`. What still waits in the feed stays there.
  ~Follower();

 private:
  class Alarm;

  std::shared_ptr<EventFeed> feed_;
  std::shared_ptr<Alarm> alarm_;
  Future<void> ended_;
};

/// A follower that calls `drain` when no event has come for a moment, but at the latest after a second or
/// a few megabytes. Until then the scheduler and the tasks have the cores to themselves.
std::unique_ptr<Follower> drain_in_lulls(Node& node, const std::string& name,
                                         const std::shared_ptr<EventFeed>& feed, std::size_t backlog_bytes,
                                         std::function<void()> drain);

}  // namespace iskra::detail::status
