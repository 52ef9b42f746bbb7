#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "deploy/kubernetes/connection.hpp"

namespace iskra::detail::kubernetes {

/// Keeps a connection's token or certificate fresh. Thread-safe.
class Credentials {
 public:
  struct Current {
    http::Client client;
    std::string token;  ///< May be empty.
  };

  explicit Credentials(Connection connection);

  /// May read the token's file, or run the plugin.
  Current current(const std::stop_token& stop);

  /// The server has refused them. False if `current` can only give the same again.
  bool discard();

 private:
  using Clock = std::chrono::system_clock;

  void ask_plugin(const CredentialPlugin& plugin, const std::stop_token& stop);

  const Connection connection_;
  std::mutex mutex_;
  Current current_;
  Clock::time_point fresh_until_;
};

}  // namespace iskra::detail::kubernetes
