#pragma once

#include "listener/event_batch.hpp"

#include <iskra/scheduler/event_bus.hpp>

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace iskra::scheduling {

/// The events that the feeds have yet to deliver, in pages that all feeds share. Any thread may call it.
class Journal : public std::enable_shared_from_this<Journal> {
 public:
  std::shared_ptr<detail::EventFeed> open_feed(std::size_t limit_bytes);
  void append(const EventBatch& events);

 private:
  class Feed;

  /// Hands the open page to the feeds. Needs the mutex.
  void turn_page();

  std::mutex mutex_;
  EventBatch open_page_;
  std::vector<Feed*> feeds_;
  bool has_sleepers_ = false;
};

}  // namespace iskra::scheduling
