#pragma once

#include <iskra/base/time.hpp>
#include <iskra/base/unique_function.hpp>

#include <cstddef>
#include <memory>

namespace iskra {

namespace detail {

/// What would be `thread_local`, were a simulated thread not a fiber. Every thread and fiber starts with
/// empty slots.
struct ThreadSlots {
  void* task = nullptr;              ///< The running task's context.
  void* sender = nullptr;            ///< Who the RPC layer takes to be sending.
  std::shared_ptr<void> properties;  ///< The local properties of a thread that submits jobs.
};

ThreadSlots& thread_slots() noexcept;

}  // namespace detail

/// Thrown out of every wait on a simulated node that has crashed, to unwind its threads. It is no
/// std::exception. Code that catches it anyway is harmless, since the node can no longer reach anything.
struct NodeCrashed {};

/// The calling thread, which in a simulation is a fiber.
namespace this_thread {

/// Waits as `Future::get` does, in virtual time in a simulation.
void sleep_for(Duration duration);

/// Nothing in production. On a simulated thread it lets a seeded span of virtual time pass, as long as a task
/// takes on that node, so that other things can happen at this point.
void take_time();

/// Whether an actor's handler, a timer or a posted function is running, so that waiting would throw.
bool is_in_handler() noexcept;

/// Whether a simulation exists on this thread.
bool is_simulated() noexcept;

}  // namespace this_thread

/// Runs `function` on this thread, on a stack of at least `bytes`, for deep recursion. Pages that are never
/// touched cost nothing. The function may wait, and its exceptions pass through.
void run_on_stack(std::size_t bytes, const UniqueFunction<void()>& function);

}  // namespace iskra
