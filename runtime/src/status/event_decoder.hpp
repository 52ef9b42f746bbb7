#pragma once

#include <iskra/scheduler/listener.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace iskra::detail::status {

/// Reads lines of an event log, as Iskra or Spark wrote them. For one thread at a time.
class EventDecoder {
 public:
  EventDecoder();
  ~EventDecoder();

  /// Its `time` counts from 1970, and is 0 if the line gives none. Empty for an event of an unknown kind.
  /// Throws ErrorKind::corrupt.
  std::optional<ListenerEvent> decode(std::string_view line);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace iskra::detail::status
