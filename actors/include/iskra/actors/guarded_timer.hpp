#pragma once

#include <iskra/actors/actor.hpp>

#include <cstdint>

namespace iskra::detail {

/// Stands between a one-off timer and its function. A closure around the function would do the same, but is
/// too large for a UniqueFunction to hold without an allocation.
struct TimerGuard {
  void (*run)(Actor& owner, UniqueFunction<void()> function, std::uint32_t tag) = nullptr;
  std::uint32_t tag = 0;
};

/// As `Actor::after`, but the owner's handler is `guard.run`.
Timer after_with_guard(Actor& owner, Duration delay, UniqueFunction<void()> function, TimerGuard guard);

}  // namespace iskra::detail
