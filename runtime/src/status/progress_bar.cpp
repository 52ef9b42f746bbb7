#include "status/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>
#include <iskra/base/status_line.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "config/values.hpp"

namespace iskra::detail::status {
namespace {

std::size_t terminal_columns() {
  constexpr std::int64_t widest = 1000;
  const char* variable = std::getenv("COLUMNS");
  std::int64_t columns = parse_int(variable != nullptr ? variable : "").value_or(0);
  if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    columns = columns > 0 ? std::min<std::int64_t>(columns, size.ws_col) : size.ws_col;
  }
  return static_cast<std::size_t>(columns > 0 ? std::min(columns, widest) : 80);
}

}  // namespace

StageProgress::Stage* StageProgress::stage_of(const TaskInfo& task) {
  const auto entry = stages_.find(task.stage);
  return entry != stages_.end() && entry->second.attempt == task.stage_attempt ? &entry->second : nullptr;
}

void StageProgress::on_event(const ListenerEvent& event) {
  if (const auto* start = std::get_if<event::TaskStart>(&event.what)) {
    if (Stage* stage = stage_of(start->task)) ++stage->running;
  } else if (const auto* end = std::get_if<event::TaskEnd>(&event.what)) {
    Stage* stage = stage_of(end->task);
    if (stage == nullptr) return;
    const bool is_lost = std::holds_alternative<Resubmitted>(end->reason);
    if (!is_lost) stage->running = std::max(stage->running - 1, 0);
    if (!is_lost && !std::holds_alternative<TaskSuccess>(end->reason)) return;
    auto is_done = stage->is_done.at(static_cast<std::size_t>(end->task.index));
    if (is_done == is_lost) stage->done += is_lost ? -1 : 1;
    is_done = !is_lost;
  } else if (const auto* submitted = std::get_if<event::StageSubmitted>(&event.what)) {
    const StageInfo& info = submitted->stage;
    stages_[info.id] = {info.attempt, event.time, std::vector<bool>(static_cast<std::size_t>(info.tasks))};
  } else if (const auto* completed = std::get_if<event::StageCompleted>(&event.what)) {
    stages_.erase(completed->stage.id);
  }
}

std::string StageProgress::line(Instant now, std::size_t columns) const {
  std::vector<StageId> shown;
  for (const auto& [id, stage] : stages_) {
    if (shown.size() < 3 && now - stage.submitted >= std::chrono::milliseconds(500)) shown.push_back(id);
  }
  std::string line;
  for (const StageId id : shown) {
    const Stage& stage = stages_.at(id);
    const std::size_t tasks = stage.is_done.size();
    const std::string head = concat("[Stage ", id, ':');
    const std::string tail = concat('(', stage.done, " + ", stage.running, ") / ", tasks, ']');
    const std::size_t width = columns / shown.size();
    std::string bar(width - std::min(width, head.size() + tail.size()), ' ');
    const std::size_t filled =
        bar.size() * static_cast<std::size_t>(stage.done) / std::max<std::size_t>(tasks, 1);
    std::fill_n(bar.begin(), filled, '=');
    if (filled < bar.size()) bar[filled] = '>';
    line += concat(head, bar, tail);
  }
  // A line that wraps cannot be erased.
  return line.substr(0, columns);
}

std::unique_ptr<Follower> start_progress_bar(Node& node, const std::shared_ptr<EventFeed>& feed) {
  auto tick = [&node, feed, progress = StageProgress()]() mutable {
    const std::uint64_t ticket = status_line_ticket();
    feed->deliver(progress);
    draw_status_line(progress.line(node.now(), terminal_columns()), ticket);
    return progress.has_stages();
  };
  return std::make_unique<Follower>(node, "progress", feed, std::chrono::milliseconds(200), std::move(tick));
}

}  // namespace iskra::detail::status
