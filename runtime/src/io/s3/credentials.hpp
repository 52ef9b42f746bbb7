#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "http/store_access.hpp"
#include "io/s3/settings.hpp"

namespace iskra::detail::s3 {

/// Finds credentials when they are first needed, and renews those from STS before they end. Thread-safe.
class CredentialCache {
 public:
  /// Both must outlive it.
  CredentialCache(const BucketSettings& settings, const http::StoreAccess& access)
      : settings_(settings), access_(access) {}

  Credentials current();

  /// For when S3 says that `expired` have ended. True if there are others to try.
  bool replace(const Credentials& expired);

 private:
  using Clock = std::chrono::system_clock;

  void load();
  void assume_role(const WebIdentity& identity);

  const BucketSettings& settings_;
  const http::StoreAccess& access_;
  std::mutex mutex_;
  Credentials credentials_;
  Clock::time_point renewal_;
  Clock::time_point expiry_;
};

}  // namespace iskra::detail::s3
