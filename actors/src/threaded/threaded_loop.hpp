#pragma once

#include <iskra/base/brief_mutex.hpp>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/loop_core.hpp"
#include "threaded/os_thread.hpp"

namespace iskra::detail {

/// A loop on a thread of its own. Cells take turns, first come first served. While that thread rests, and if
/// the loop has no I/O, a StandIn may run cells in its place.
class ThreadedLoop final : public LoopCore {
 public:
  static std::shared_ptr<ThreadedLoop> start(std::string name, std::uint64_t seed);
  ThreadedLoop(std::string name, std::uint64_t seed);

  Instant now() const noexcept override { return system_now(); }
  void set_poller(std::shared_ptr<Poller> poller) override;
  void shut_down() override;
  void schedule(ActorCell& cell) override;

  /// For a StandIn: runs the cells that have arrived, or sees to it that another thread does.
  void run_briefly();

  bool has_finished() const noexcept { return finished_.load(); }

 private:
  void on_earlier_deadline() override;

  void run();
  void run_next_cell();
  void take_news();
  bool poll();
  void idle();
  void rest();
  void sleep();
  void take_arrived();
  void finish();
  void announce(std::unique_lock<BriefMutex> lock);

  /// Held by the thread that may run cells.
  std::mutex baton_;
  std::deque<CellRef> ready_;
  bool has_earlier_deadline_ = false;

  // The loop's thread only.
  std::shared_ptr<Poller> poller_;
  Instant next_poll_;
  bool has_io_ = false;
  bool running_ = true;

  // News from other threads.
  BriefMutex mutex_;
  std::vector<CellRef> arrived_;
  std::shared_ptr<Poller> next_poller_;
  std::shared_ptr<Poller> sleeping_in_;
  bool stop_requested_ = false;
  bool has_stand_in_ = false;
  std::atomic<bool> is_resting_{false};
  std::atomic<bool> has_news_{false};
  std::atomic<bool> finished_{false};

  std::optional<OsThread> thread_;
};

}  // namespace iskra::detail
