#pragma once

#include <iskra/actors/loop.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "actors/cell.hpp"
#include "actors/timer_queue.hpp"

namespace iskra::detail {

/// What the threaded and the seeded loop share. All that a loop runs is a message to one of its cells: posted
/// functions and the loop's own timers go to a built-in one. So a loop only decides which cell runs next, and
/// since a cell is never scheduled twice, a loop could do so on several threads.
class LoopCore : public Loop, public std::enable_shared_from_this<LoopCore> {
 public:
  const std::string& name() const noexcept final { return name_; }
  Random& random() noexcept final { return random_; }
  void post(UniqueFunction<void()> function) final;

  /// Any thread: `cell` has something to do.
  virtual void schedule(ActorCell& cell) = 0;

  CellRef start_cell(std::shared_ptr<LoopCore> self, std::string name,
                     const UniqueFunction<Actor*()>& construct);
  void forget(ActorCell& cell) noexcept;

  ActorCell& own_cell() const noexcept { return *own_cell_; }
  Timer set_timer(ActorCell& owner, Duration delay, bool repeats, UniqueFunction<void()> function,
                  TimerGuard guard = {});
  void arm(std::shared_ptr<TimerState> timer, Duration delay);

 protected:
  LoopCore(std::string name, std::uint64_t seed, std::shared_ptr<TimerQueue> timers);

  /// The last thing that a derived constructor does.
  void open();

  /// Ends every cell, newest first, and refuses new ones.
  void end_cells(bool call_on_stop) noexcept;

  virtual void on_earlier_deadline() {}
  TimerQueue& timers() const noexcept { return *timers_; }

 private:
  bool adopt(ActorCell& cell);

  std::string name_;
  Random random_;
  std::shared_ptr<TimerQueue> timers_;
  CellRef own_cell_;

  std::mutex cells_mutex_;
  ActorCell* newest_ = nullptr;  ///< The list holds a reference to each cell.
  std::atomic<bool> closed_{false};
};

}  // namespace iskra::detail
