#pragma once

#include <iskra/scheduler/listener.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace iskra {
class Context;
}

namespace iskra::test {

struct Activity {
  int jobs = 0;
  std::vector<std::int64_t> map_stages;  ///< The task count of each that ran, sorted.
  std::vector<TaskInfo> tasks;
  std::uint64_t spilled_bytes = 0;
};

/// What a context's scheduler has done, as a Listener hears it.
class ActivityLog {
 public:
  explicit ActivityLog(Context& context);

  /// All since the last call. Events arrive late, so it runs an empty job and waits to hear of its end.
  /// Throws std::runtime_error if events were lost.
  Activity take();

 private:
  class Hearer;

  Context& context_;
  std::shared_ptr<Hearer> hearer_;
};

}  // namespace iskra::test
