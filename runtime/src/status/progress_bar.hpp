#pragma once

#include <iskra/scheduler/listener.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "status/follower.hpp"

namespace iskra::detail::status {

/// Follows the running stages, to draw them as Spark does: `[Stage 3:=====>      (12 + 4) / 40]`.
class StageProgress final : public Listener {
 public:
  void on_event(const ListenerEvent& event) override;

  bool has_stages() const { return !stages_.empty(); }

  /// The first three stages that have run for half a second, side by side. Empty if there is none.
  std::string line(Instant now, std::size_t columns) const;

 private:
  struct Stage {
    int attempt = 0;
    Instant submitted;
    std::vector<bool> is_done;
    int done = 0;
    int running = 0;
  };

  Stage* stage_of(const TaskInfo& task);

  std::map<StageId, Stage> stages_;
};

/// Draws the bar on stderr until it is destroyed.
std::unique_ptr<Follower> start_progress_bar(Node& node, const std::shared_ptr<EventFeed>& feed);

}  // namespace iskra::detail::status
