#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "http/store_access.hpp"
#include "io/s3/credentials.hpp"
#include "io/s3/settings.hpp"
#include "io/s3/signature.hpp"
#include "io/store_url.hpp"

namespace iskra::detail::s3 {

struct Call {
  std::string what;  ///< For errors: "cannot `what`".
  std::string method;
  std::string key;  ///< Empty for the bucket itself.
  http::Fields query;
  http::Fields headers;
  std::string_view body;
  /// Set for a call that may fail after its status 200: the root element that means success.
  std::string_view late_result;
};

/// Signs and sends one bucket's requests, with retries. Thread-safe.
class Bucket {
 public:
  Bucket(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop);

  const http::RetryPolicy& policy() const noexcept { return access_.policy; }
  const BucketSettings& settings() const noexcept { return settings_; }

  std::string path_of(std::string_view key) const { return root_ + std::string(key); }
  static std::string key_of(std::string_view path) { return StoreUrl::parse(path).path.substr(1); }
  /// What the keys below `directory` start with.
  static std::string prefix_of(std::string_view directory) { return join_path(key_of(directory), ""); }

  /// The last answer, which may be a refusal. With `stream`, the body of a success is left in it, unread.
  http::Response send(const Call& call, std::unique_ptr<http::Exchange>* stream = nullptr);

  /// An object's headers. Nothing if there is no such object.
  std::optional<http::Response> head(const std::string& key);

  std::string download_url(const std::string& key, std::chrono::seconds lifetime);

 private:
  std::string region();
  Signable address(const Call& call, const std::string& region) const;
  bool follow_to_region(const http::Response& response, const std::string& tried);

  std::string root_;
  http::StoreAccess access_;
  BucketSettings settings_;
  CredentialCache credentials_;
  std::optional<std::string> endpoint_;
  std::optional<bool> uses_path_style_;
  std::mutex mutex_;
  std::string region_;
};

}  // namespace iskra::detail::s3
