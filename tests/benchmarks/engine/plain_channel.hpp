#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace bench {

/// What one would write without a framework: messages to a thread that adds up their sizes.
class PlainChannel {
 public:
  virtual ~PlainChannel() = default;
  virtual void send(std::string message) = 0;
  /// Gives the total since the last ask, this message included.
  virtual std::int64_t ask(std::string message) = 0;
};

/// A bounded queue under a mutex.
std::unique_ptr<PlainChannel> plain_queue();

/// Buffered TCP on loopback, without TLS.
std::unique_ptr<PlainChannel> plain_socket();

}  // namespace bench
