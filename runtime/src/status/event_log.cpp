#include "status/event_log.hpp"

#include <iskra/base/log.hpp>
#include <iskra/config/settings.hpp>

#include <exception>
#include <utility>

#include "config/redaction.hpp"
#include "status/spark_words.hpp"

namespace iskra::detail::status {
namespace {

/// Small enough to be compressed from the cache.
constexpr std::size_t frame_bytes = 256 << 10;

}  // namespace

EventLog::EventLog(const Conf& conf, std::shared_ptr<FileSystem> files, const std::string& attempt,
                   std::shared_ptr<EventFeed> feed)
    : logs_blocks_(conf.get_bool("spark.eventLog.logBlockUpdates.enabled")),
      feed_(std::move(feed)),
      files_(conf, std::move(files), attempt) {
  constexpr const char* key = "spark.redaction.regex";
  if (conf.contains(key)) redaction_.set(key, conf.get(key));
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

Properties EventLog::redacted(const Properties& properties) const {
  Properties shown = properties;
  for (auto& [key, value] : shown) {
    if (key == job_description_property || key == job_group_property || key == pool_property) continue;
    // A Conf would check a property that has the name of a setting, and refuse one that has none.
    const std::string name = key.empty() || find_setting(key) != nullptr ? ' ' + key : key;
    value = redacted_entries(Conf(redaction_).set(name, value)).at(name);
  }
  return shown;
}

void EventLog::on_event(const ListenerEvent& event) {
  if (has_ended_ || (!logs_blocks_ && std::holds_alternative<event::BlockUpdated>(event.what))) return;
  if (std::holds_alternative<event::EventsDropped>(event.what) && !std::exchange(has_warned_, true)) {
    log_warning(
        "the event log cannot be written fast enough, so it lacks events; see "
        "spark.iskra.monitoring.backlog");
  }
  if (const auto* job = std::get_if<event::JobStart>(&event.what)) {
    encoder_.on_event(
        {event.time, event::JobStart{job->job, job->name, job->stages, redacted(job->properties)}});
  } else if (const auto* submitted = std::get_if<event::StageSubmitted>(&event.what)) {
    encoder_.on_event({event.time, event::StageSubmitted{submitted->stage, redacted(submitted->properties)}});
  } else {
    encoder_.on_event(event);
  }
  if (lines_.size() < frame_bytes) return;
  files_.append(lines_);
  lines_.clear();
}

}  // namespace iskra::detail::status
