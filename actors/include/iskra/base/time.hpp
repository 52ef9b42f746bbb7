#pragma once

#include <chrono>

namespace iskra {

using Duration = std::chrono::nanoseconds;

/// A reading of a loop's clock, which is virtual in a simulation. Ask the loop, never the system.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

}  // namespace iskra
