#pragma once

#include <iskra/scheduler/listener.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra::scheduling {

/// Events in order. Starts and successes of tasks, which may come by the million, are packed into bytes;
/// the others are shared between the copies of a batch.
class EventBatch {
 public:
  void add(Instant time, const event::TaskStart& start);
  void add(Instant time, event::TaskEnd end);
  void add(ListenerEvent event);

  template <class What>
  requires(!std::is_same_v<What, event::TaskStart>) void add(Instant time, What what) {
    add(ListenerEvent{time, std::move(what)});
  }

  void append(const EventBatch& later);
  /// Keeps the memory.
  void clear();

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  Instant last_time() const noexcept { return last_time_; }
  /// Roughly the memory that it holds.
  std::size_t bytes() const noexcept { return packed_.size() + whole_bytes_; }

  /// The events that say what became of jobs, stages, executors and the application.
  EventBatch outline() const;

  void deliver(Listener& listener) const;

 private:
  void add_whole(std::shared_ptr<const ListenerEvent> event);

  std::string packed_;
  std::vector<std::shared_ptr<const ListenerEvent>> whole_;
  std::size_t whole_bytes_ = 0;
  std::size_t size_ = 0;
  Instant last_time_;
};

}  // namespace iskra::scheduling
