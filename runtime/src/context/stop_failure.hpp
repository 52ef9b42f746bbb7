#pragma once

#include <iskra/context/driver.hpp>

#include <optional>
#include <string>

namespace iskra::detail {

/// What a driver of start_driver could not save while it stopped. Destructors stop drivers, so stop() does
/// not throw it.
std::optional<std::string> stop_failure(const Driver& stopped);

}  // namespace iskra::detail
