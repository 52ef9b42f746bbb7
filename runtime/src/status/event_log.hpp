#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/scheduler/event_bus.hpp>

#include <memory>
#include <mutex>
#include <string>

#include "status/event_encoder.hpp"
#include "status/event_log_files.hpp"

namespace iskra::detail::status {

/// Writes what a feed brings to an event log. Any thread may call it, though not a handler: every call may
/// block. The first error is logged and ends the log, which then stays in progress; the application goes on.
class EventLog final : Listener {
 public:
  /// Throws if the log cannot be created.
  EventLog(const Conf& conf, std::shared_ptr<FileSystem> files, const std::string& attempt,
           std::shared_ptr<EventFeed> feed);

  void catch_up();
  void complete();
  /// Up to date, in a ZIP archive. Throws what the file system does.
  std::string zipped();

 private:
  void on_event(const ListenerEvent& event) override;
  void write(bool is_last);

  std::mutex mutex_;
  bool logs_blocks_;
  std::shared_ptr<EventFeed> feed_;
  std::string lines_;
  EventEncoder encoder_;
  EventLogFiles files_;
  bool has_ended_ = false;
  bool has_warned_ = false;
};

}  // namespace iskra::detail::status
