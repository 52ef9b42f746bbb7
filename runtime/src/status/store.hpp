#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <cstddef>
#include <memory>
#include <mutex>

#include "status/state.hpp"

namespace iskra::detail::status {

/// How much that has ended is kept. What still runs always is.
struct Retention {
  static Retention from(const Conf& conf);

  std::size_t jobs = 1000;
  std::size_t stages = 1000;
  std::size_t tasks_per_stage = 100'000;
  std::size_t tasks = 300'000;
  std::size_t dead_executors = 100;
  std::size_t ended_actors = 1000;
};

/// Turns events into a State. Any thread may call it. The scheduler never takes its lock, so a reader may
/// take its time.
class Store final : public Listener {
 public:
  /// The state, locked for as long as this lives.
  class Reading {
   public:
    const State& operator*() const { return *state_; }
    const State* operator->() const { return state_; }

   private:
    friend class Store;
    Reading(std::unique_lock<std::mutex> lock, const State& state) : lock_(std::move(lock)), state_(&state) {}

    std::unique_lock<std::mutex> lock_;
    const State* state_;
  };

  /// For a replay: it is told the events through `on_event`.
  explicit Store(const Retention& retention = {});
  /// For a live application: each `read` first takes in what waits in `feed`.
  Store(const Retention& retention, std::shared_ptr<EventFeed> feed, const Node& clock);
  ~Store() override;

  void on_event(const ListenerEvent& event) override;
  Reading read();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace iskra::detail::status
