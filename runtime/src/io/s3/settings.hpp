#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "http/client.hpp"
#include "io/hadoop_conf.hpp"

namespace iskra::detail::s3 {

/// With no access key, requests go unsigned.
struct Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;

  bool operator==(const Credentials&) const = default;
};

/// What STS exchanges for credentials.
struct WebIdentity {
  std::string role;
  std::string token_file;
  std::string session_name;
  std::string sts_endpoint;
};

/// How far the search for credentials goes. Each includes those before it.
enum class CredentialSource : std::uint8_t { settings, environment, profile };

/// One bucket's settings, from `fs.s3a.bucket.NAME.*`, `fs.s3a.*`, AWS's variables and AWS's files, in that
/// order. Each call looks afresh, and throws `invalid_argument` for a value that cannot be right.
class BucketSettings {
 public:
  BucketSettings(HadoopConf hadoop, std::string bucket);

  const std::string& bucket() const noexcept { return bucket_; }

  /// Such as "https://host:9000". Nothing for AWS's own.
  std::optional<std::string> endpoint() const;
  std::optional<std::string> region() const;
  std::optional<bool> uses_path_style() const;
  std::uint64_t first_part_bytes() const;
  std::int64_t page_keys() const;
  /// For each request that makes an object.
  http::Fields encryption_headers() const;

  /// Throws `refused` if there are none.
  std::variant<Credentials, WebIdentity> identity() const;

  /// Adds Hadoop keys that tell another host what this one has from its variables and files.
  void forward(Conf::Entries& settings, CredentialSource last) const;

 private:
  std::string key_of(std::string_view name) const;
  std::optional<std::string> find(std::string_view name) const { return hadoop_.find(key_of(name)); }
  std::optional<std::variant<Credentials, WebIdentity>> find_identity(CredentialSource last) const;
  std::optional<WebIdentity> web_identity(std::optional<std::string> role,
                                          std::optional<std::string> token_file,
                                          std::optional<std::string> session_name) const;

  HadoopConf hadoop_;
  std::string bucket_;
};

/// Such as "https://s3.eu-west-1.amazonaws.com".
std::string aws_endpoint(std::string_view service, const std::string& region);

/// Whether it can be a bucket's or a region's name, and so a part of a host name or a path.
bool is_plain_name(std::string_view name);

}  // namespace iskra::detail::s3
