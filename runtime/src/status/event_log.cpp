#include "status/event_log.hpp"

#include <iskra/base/log.hpp>

#include <exception>
#include <utility>

#include "config/redaction.hpp"

namespace iskra::detail::status {
namespace {

/// Small enough to be compressed from the cache.
constexpr std::size_t frame_bytes = 256 << 10;

}  // namespace

EventLog::EventLog(const Conf& conf, std::shared_ptr<FileSystem> files, const std::string& attempt,
                   std::shared_ptr<EventFeed> feed)
    : logs_blocks_(conf.get_bool("spark.eventLog.logBlockUpdates.enabled")),
      feed_(std::move(feed)),
      encoder_(lines_, Redaction(conf)),
      files_(conf, std::move(files), attempt) {
  log_info("the event log is ", files_.path());
}

void EventLog::catch_up() { write(false); }
void EventLog::complete() { write(true); }

std::string EventLog::zipped() {
  catch_up();
  const std::lock_guard lock(mutex_);
  return files_.zipped();
}

void EventLog::write(bool is_last) {
  const std::lock_guard lock(mutex_);
  try {
    feed_->deliver(*this);
    if (has_ended_) return;
    files_.append(lines_);
    lines_.clear();
    has_ended_ = is_last;
    is_last ? files_.complete() : files_.publish();
  } catch (const std::exception& error) {
    has_ended_ = true;
    log_error("the event log ", files_.path(), " ends here, unfinished: ", error.what());
  }
}

void EventLog::on_event(const ListenerEvent& event) {
  if (has_ended_ || (!logs_blocks_ && std::holds_alternative<event::BlockUpdated>(event.what))) return;
  if (std::holds_alternative<event::EventsDropped>(event.what) && !std::exchange(has_warned_, true)) {
    log_warning(
        "the event log cannot be written fast enough, so it lacks events; see "
        "spark.iskra.monitoring.backlog");
  }
  encoder_.on_event(event);
  if (lines_.size() < frame_bytes) return;
  files_.append(lines_);
  lines_.clear();
}

}  // namespace iskra::detail::status
