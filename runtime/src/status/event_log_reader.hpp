#pragma once

#include <iskra/io/file_system.hpp>
#include <iskra/scheduler/listener.hpp>

#include <cstdint>
#include <string>

namespace iskra::detail::status {

struct Replay {
  std::uint64_t events = 0;
  bool is_complete = false;   ///< It holds the application's end.
  bool is_cut_short = false;  ///< It ends inside an event, as a log that is being written may.
};

/// Tells `listener` the events of a log that Iskra or Spark wrote: a file, plain or compressed, or a rolling
/// log's directory. Each event's `time` counts from 1970. Events of unknown kinds are passed over. Throws an
/// Error that names the file and the line for anything else that is wrong.
Replay read_event_log(FileSystem& files, const std::string& path, Listener& listener);

}  // namespace iskra::detail::status
