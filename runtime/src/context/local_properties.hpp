#pragma once

#include <iskra/scheduler/ids.hpp>

#include <memory>

namespace iskra::detail {

/// Gives each thread, or simulated thread, its own properties for one driver.
class LocalProperties {
 public:
  Properties& of_this_thread() const;

 private:
  /// Threads refer to it weakly, and so notice which of their entries are stale.
  const std::shared_ptr<const int> identity_ = std::make_shared<const int>();
};

}  // namespace iskra::detail
