#pragma once

#include <iskra/actors/future.hpp>
#include <iskra/actors/loop.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace iskra {

/// Threads for work that computes or waits: real ones with large stacks, or fibers in a simulation.
/// Any thread may call it.
class TaskPool {
 public:
  /// Discards the tasks that have not started, and waits for the others. Where a simulation cannot wait
  /// (in a handler), it unwinds them instead.
  virtual ~TaskPool() = default;

  /// Tasks start in order, as threads become free; the caller bounds how many are waiting. An escaping
  /// exception is logged. In a simulation a task takes a seeded span of virtual time before it starts.
  virtual void run(UniqueFunction<void()> task) = 0;

  /// Discards the tasks that have not started, now and later. Ready when the others have ended.
  virtual Future<void> close() = 0;
};

/// A process's access to time, chance and threads: the real ones, or those of one node in a simulation.
/// Any thread may call it. Loops and threads start when first needed. A threaded node shuts down when
/// destroyed.
class Node {
 public:
  virtual ~Node() = default;

  virtual const std::string& name() const noexcept = 0;
  virtual Instant now() const noexcept = 0;

  /// The calendar time, as the span since 1970 began in UTC. For labels, never for deadlines.
  virtual Duration unix_time() const noexcept = 0;

  /// A new number at each call. Not for secrets.
  virtual std::uint64_t random_seed() = 0;

  /// For scheduling and heartbeats: short handlers only.
  virtual Loop& control_loop() = 0;
  /// For users' endpoints.
  virtual Loop& user_loop() = 0;
  /// For serving and fetching blocks.
  virtual Loop& bulk_loop() = 0;
  /// A further loop with its own thread. It runs until its own `shut_down` or the node's.
  virtual std::shared_ptr<Loop> isolated_loop(std::string name) = 0;

  /// The pool must be destroyed before the node.
  virtual std::unique_ptr<TaskPool> task_pool(std::string name, int threads) = 0;

  /// Runs `body` on a thread of its own, which may wait. The future is ready when `body` has returned or
  /// thrown, and has been destroyed.
  virtual Future<void> start_thread(std::string name, UniqueFunction<void()> body) = 0;

  /// Shuts every loop down, and then waits for the threads of `start_thread`. Idempotent.
  virtual void shut_down() = 0;
};

/// A node on real threads and the system's clock.
std::shared_ptr<Node> make_threaded_node(std::string name);

/// The number of cores that this process may run on.
int available_cores() noexcept;

}  // namespace iskra
