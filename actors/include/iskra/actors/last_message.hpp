#pragma once

namespace iskra::this_thread {

/// Says that the calling task of a TaskPool will send a last message and return, without waiting for
/// anything in between. If the pool has a thread for every core and that message wakes a loop without I/O,
/// the task's thread then runs that loop's handlers itself for a moment, since the loop's own thread would
/// find no free core. Anywhere else, and in a simulation, it does nothing.
void expect_last_message() noexcept;

}  // namespace iskra::this_thread
