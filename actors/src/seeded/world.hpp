#pragma once

#include <iskra/actors/seeded_loop.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/coroutine.hpp"
#include "actors/loop_core.hpp"
#include "actors/thread_state.hpp"

namespace iskra::detail {

class VirtualNode;
class World;

/// A simulated thread.
struct Fiber : std::enable_shared_from_this<Fiber> {
  std::string name;
  VirtualNode* node = nullptr;
  const TaskPool* pool = nullptr;  ///< Null for a thread of `start_thread`.
  UniqueFunction<void()> body;
  UniqueFunction<void(std::exception_ptr)> on_end;
  std::unique_ptr<Coroutine> coroutine;  ///< From its first step to its end.
  ThreadSlots slots;

  std::uint64_t wait_number = 0;  ///< Tells the wake-up of the current wait from stale ones.
  std::string_view waits_for;
  Instant waits_since;
  int refused_waits = 0;
  bool is_running = false;
  bool is_doomed = false;
  bool has_ended = false;
};

/// One loop of a simulated node.
class VirtualLoop final : public LoopCore {
 public:
  VirtualLoop(std::shared_ptr<World> world, VirtualNode* node, std::string name);

  Instant now() const noexcept override;
  void set_poller(std::shared_ptr<Poller> poller) override;
  void shut_down() override;
  void schedule(ActorCell& cell) override;

  VirtualNode* node() const noexcept { return node_; }
  bool is_closed() const noexcept { return closed_; }

  /// Runs `function` as one of this loop's handlers.
  void enter(const UniqueFunction<void()>& function);

 private:
  std::shared_ptr<World> world_;
  VirtualNode* node_;
  ThreadSlots slots_;
  int depth_ = 0;
  bool close_requested_ = false;
  bool closed_ = false;
};

/// Something that can take a step: a cell or a fiber.
struct Runnable {
  CellRef cell;
  std::shared_ptr<Fiber> fiber;
};

/// The state behind a SeededLoop: the clock, and the choice of what runs next.
class World final : public Simulator, public std::enable_shared_from_this<World> {
 public:
  explicit World(const SeededLoop::Options& options);
  void open();
  void close() noexcept;

  std::shared_ptr<SeededNode> add_node(std::string name);
  VirtualLoop& own_loop() const noexcept { return *own_loop_; }
  Instant now() const noexcept { return now_; }
  std::uint64_t steps() const noexcept { return steps_; }
  Random& random() noexcept { return random_; }
  /// Those of a node's loops, or with null of the simulation's own.
  const std::shared_ptr<TimerQueue>& timers_of(const VirtualNode* node) const noexcept {
    return node != nullptr ? node_timers_ : own_timers_;
  }
  Fiber* current_fiber() const noexcept { return thread_state.loop ? nullptr : fiber_; }
  VirtualNode* current_node() const noexcept;

  bool step(Instant deadline);
  /// False if `deadline` comes first. Without a deadline, throws when there is no hope left.
  bool drive(const UniqueFunction<bool()>& is_done, std::optional<Instant> deadline, std::string_view what);
  std::vector<std::string> waits() const;

  void make_ready(Runnable runnable) { ready_.push_back(std::move(runnable)); }
  /// Runs `fiber` until it waits or ends.
  void resume(const std::shared_ptr<Fiber>& fiber);
  /// Unwinds a crashed node now, or when the running step ends.
  void bury(VirtualNode& node);

  bool wait(FutureCore& future, std::optional<Duration> timeout, std::string_view what) override;
  void take_time() override;
  std::string whereabouts() const override;
  LogLevel log_level() const noexcept override { return log_threshold; }
  void log(LogLevel level, std::string_view line) override;

  UniqueFunction<void(std::string_view)> before_step;
  UniqueFunction<void()> after_step;
  UniqueFunction<void(std::vector<std::string>&)> explain;
  std::exception_ptr first_stuck_wait;
  UniqueFunction<void(LogLevel, std::string_view)> log_sink;
  LogLevel log_threshold = LogLevel::off;

 private:
  std::optional<Runnable> choose(Instant deadline);
  Instant next_deadline() const noexcept;
  void bury_crashed_nodes();
  void suspend(Fiber& fiber, FutureCore* future, std::optional<Duration> timeout, std::string_view what);
  void end_fiber(Fiber& fiber, std::exception_ptr error);
  [[noreturn]] void give_up(std::string_view what, std::string_view why);

  SeededLoop::Options options_;
  Random random_;
  Instant now_;
  std::uint64_t steps_ = 0;
  // Apart, since a loop that ends looks through its queue, and the network may have a million packets under
  // way.
  std::shared_ptr<TimerQueue> node_timers_ = std::make_shared<TimerQueue>();
  std::shared_ptr<TimerQueue> own_timers_ = std::make_shared<TimerQueue>();
  std::shared_ptr<VirtualLoop> own_loop_;
  std::vector<std::shared_ptr<VirtualNode>> nodes_;
  std::vector<Runnable> ready_;
  std::vector<VirtualNode*> crashed_;
  Fiber* fiber_ = nullptr;
  bool burying_ = false;
};

}  // namespace iskra::detail
