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
  /// Adds to a total of that key's own.
  virtual void send_to(std::int32_t key, std::string message) = 0;
  /// Gives the sum of all totals since the last ask, this message included.
  virtual std::int64_t ask(std::string message) = 0;
};

/// A bounded queue under a mutex.
std::unique_ptr<PlainChannel> plain_queue();

/// Buffered TCP on loopback, without TLS.
std::unique_ptr<PlainChannel> plain_socket();

/// The same under TLS 1.3, with Iskra's cipher.
std::unique_ptr<PlainChannel> plain_tls_socket();

}  // namespace bench
