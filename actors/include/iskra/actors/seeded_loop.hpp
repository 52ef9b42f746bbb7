#pragma once

#include <iskra/actors/node.hpp>
#include <iskra/base/log.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

namespace detail {
class World;
}

/// One life of one simulated process. Each actor, timer and fiber made through it belongs to it.
class SeededNode : public Node {
 public:
  /// Like SIGSTOP and SIGCONT: nothing of the node runs in between, while messages and due timers pile up.
  virtual void pause() = 0;
  virtual void resume() = 0;
  virtual bool is_paused() const noexcept = 0;

  /// Multiplies the virtual time that tasks take from now on.
  virtual void set_slowdown(double factor) = 0;

  /// Like SIGKILL. First the `on_crash` functions cut the node's seams. Then its tasks unwind, its actors are
  /// destroyed without `on_stop`, and its threads unwind, each newest first. Called from within a step, the
  /// unwinding follows when that step ends.
  virtual void crash() = 0;
  virtual bool has_crashed() const noexcept = 0;
  virtual void on_crash(UniqueFunction<void()> cut) = 0;
};

/// Runs any number of nodes on the calling thread, in virtual time. Each step runs one handler, or one fiber
/// until it waits; the seed chooses among those that are ready. Time jumps to the next timer when none is.
///
/// While it exists, waits on this thread drive it. One that cannot end throws `ErrorKind::timeout` with the
/// list of `waits`. Only the creating thread may touch it or anything made from it.
class SeededLoop {
 public:
  struct Options {
    std::uint64_t seed = 0;
    /// A task takes up to this long, before its node's slowdown.
    Duration task_time = std::chrono::milliseconds(20);
    /// A wait from outside gives up after this much virtual time, or after this many steps.
    Duration patience = std::chrono::hours(1);
    std::uint64_t step_limit = 50'000'000;
  };

  explicit SeededLoop(std::uint64_t seed) : SeededLoop(Options{.seed = seed}) {}
  explicit SeededLoop(const Options& options);
  SeededLoop(const SeededLoop&) = delete;
  SeededLoop& operator=(const SeededLoop&) = delete;

  /// Crashes the nodes that remain, newest first.
  ~SeededLoop();

  std::shared_ptr<SeededNode> add_node(std::string name);

  /// A loop that belongs to no node and is never paused: for the network, and for scripts of faults.
  Loop& loop() noexcept;

  /// The clock starts at `Instant{}`.
  Instant now() const noexcept;
  std::uint64_t steps() const noexcept;

  /// The node whose code is running, and the name of its running actor or thread. Null and empty outside.
  SeededNode* current_node() const noexcept;
  std::string_view current_name() const noexcept;

  /// Runs one step, unless the next one lies after `deadline` or there is none. Not from within a step.
  bool step(Instant deadline = Instant::max());

  /// Runs all that is ready now or becomes so within `duration`, and leaves the clock at its end.
  void run_for(Duration duration);

  /// Runs until `condition` holds; throws as a wait for `what` does.
  void run_until(const UniqueFunction<bool()>& condition, std::string_view what = "a condition");

  /// The same, but returns false once `within` has passed.
  bool run_until(const UniqueFunction<bool()>& condition, Duration within);

  /// Gives `observer` a node's name before each of its steps, and no name when the step has ended.
  void before_each_step(UniqueFunction<void(std::string_view node)> observer);

  /// Runs `function` after every step, outside any node. Its exceptions leave through whatever drives the
  /// loop.
  void after_each_step(UniqueFunction<void()> function);

  /// Takes the lines logged on this thread at `level` and above. Without it they are dropped.
  void capture_log(LogLevel level, UniqueFunction<void(LogLevel, std::string_view)> sink);

  /// One line for each waiting thread and each paused node: who waits for what, and since when.
  std::vector<std::string> waits() const;

  /// Lets `edit` change the lines of `waits`, for causes that the loop cannot see.
  void explain_waits(UniqueFunction<void(std::vector<std::string>&)> edit);

  /// The error of the first wait that could not end, or null.
  std::exception_ptr first_stuck_wait() const noexcept;

 private:
  std::shared_ptr<detail::World> world_;
};

/// Ends the calling process as a segfault would. In a simulation that crashes the running node, and blames
/// the running task if there is one; elsewhere it aborts.
[[noreturn]] void crash_process();

}  // namespace iskra
