#include "io/s3/settings.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <cctype>
#include <utility>

#include "config/values.hpp"
#include "io/s3/limits.hpp"
#include "io/s3/profile.hpp"

namespace iskra::detail::s3 {
namespace {

using Text = std::optional<std::string>;

constexpr std::string_view forwarded_role_key = "iskra.aws.role";
constexpr std::string_view forwarded_token_file_key = "iskra.aws.token.file";
constexpr std::string_view sts_endpoint_name = "assumed.role.sts.endpoint";

[[noreturn]] void refuse_setting(const std::string& message) {
  throw Error(ErrorKind::invalid_argument, message);
}

Text first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (auto value = environment_value(name)) return value;
  }
  return std::nullopt;
}

std::optional<Credentials> key_pair(std::string_view source, Text access_key, Text secret_key,
                                    const Text& token) {
  if (!access_key && !secret_key) return std::nullopt;
  if (!access_key || !secret_key) {
    refuse_setting(concat(source, " has ",
                          access_key ? "an access key but no secret key" : "a secret key but no access key"));
  }
  const auto is_visible = [](unsigned char letter) { return letter > ' ' && letter < 0x7f; };
  if (!std::ranges::all_of(concat(*access_key, token.value_or("")), is_visible)) {
    refuse_setting(concat(
        source, " has an access key or a session token with a space or a character that is not ASCII"));
  }
  return Credentials{std::move(*access_key), std::move(*secret_key), token.value_or("")};
}

std::string as_endpoint(std::string text, bool uses_tls) {
  if (text.find("://") == std::string::npos) text.insert(0, uses_tls ? "https://" : "http://");
  while (text.ends_with('/')) text.pop_back();
  if ((!text.starts_with("http://") && !text.starts_with("https://")) || http::origin_of(text) != text) {
    refuse_setting(concat("the endpoint at ", http::origin_of(text),
                          " must be http:// or https://, a host and perhaps a port"));
  }
  // The host is signed, and whoever fetches a signed URL leaves a default port out of it.
  if (text.ends_with(text.starts_with("https:") ? ":443" : ":80")) text.resize(text.rfind(':'));
  return text;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '.' && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  });
}

std::string aws_endpoint(std::string_view service, const std::string& region) {
  return concat("https://", service, ".", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
}

BucketSettings::BucketSettings(HadoopConf hadoop, std::string bucket)
    : hadoop_(std::move(hadoop)), bucket_(std::move(bucket)) {}

std::string BucketSettings::key_of(std::string_view name) const {
  const auto own = concat("fs.s3a.bucket.", bucket_, ".", name);
  return hadoop_.find(own) ? own : concat("fs.s3a.", name);
}

Text BucketSettings::endpoint() const {
  auto named = find("endpoint");
  if (!named) named = first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (!named) named = Profile::load().find("endpoint_url");
  if (!named || *named == "s3.amazonaws.com") return std::nullopt;  // Hadoop's word for no particular one.
  return as_endpoint(std::move(*named), hadoop_.get_bool(key_of("connection.ssl.enabled"), true));
}

Text BucketSettings::region() const {
  auto named = find("endpoint.region");
  if (!named) named = first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (!named) named = Profile::load().find("region");
  if (named && !is_plain_name(*named)) refuse_setting(concat(quote(*named), " is no region"));
  return named;
}

std::optional<bool> BucketSettings::uses_path_style() const {
  const auto key = key_of("path.style.access");
  return hadoop_.find(key) ? std::optional(hadoop_.get_bool(key, false)) : std::nullopt;
}

std::uint64_t BucketSettings::first_part_bytes() const {
  const auto text = find("multipart.size").value_or("8m");
  const auto bytes = parse_size(text, 1).value_or(0);
  if (bytes < min_part_bytes || bytes > max_part_bytes) {
    refuse_setting(concat(key_of("multipart.size"), " must be from 5m to 5g, not ", quote(text)));
  }
  return bytes;
}

std::int64_t BucketSettings::page_keys() const {
  const auto text = find("paging.maximum");
  const auto count = text ? parse_int(*text).value_or(0) : max_page_keys;
  if (count < 1) refuse_setting(concat(key_of("paging.maximum"), " must be a whole number from 1 up"));
  return std::min(count, max_page_keys);
}

http::Fields BucketSettings::encryption_headers() const {
  const auto either = [this](std::string_view name, std::string_view older_name) {
    return find(name) ? find(name) : find(older_name);
  };
  const auto algorithm = either("encryption.algorithm", "server-side-encryption-algorithm");
  if (!algorithm) return {};
  if (*algorithm == "AES256") return {{"x-amz-server-side-encryption", "AES256"}};
  if (*algorithm != "SSE-KMS") {
    refuse_setting(concat("fs.s3a.encryption.algorithm may be AES256 or SSE-KMS, not ", quote(*algorithm)));
  }
  http::Fields headers{{"x-amz-server-side-encryption", "aws:kms"}};
  if (auto key = either("encryption.key", "server-side-encryption.key")) {
    headers.emplace_back("x-amz-server-side-encryption-aws-kms-key-id", std::move(*key));
  }
  return headers;
}

std::optional<WebIdentity> BucketSettings::web_identity(Text role, Text token_file, Text session_name) const {
  if (!token_file) return std::nullopt;
  if (!role) refuse_setting(concat("the web-identity token ", *token_file, " has no role: set AWS_ROLE_ARN"));
  auto sts = find(sts_endpoint_name);
  if (!sts) sts = first_variable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"});
  return WebIdentity{
      std::move(*role), std::move(*token_file), std::move(session_name).value_or("iskra"),
      sts ? as_endpoint(std::move(*sts), true) : aws_endpoint("sts", region().value_or(default_region))};
}

std::optional<std::variant<Credentials, WebIdentity>> BucketSettings::find_identity(
    CredentialSource last) const {
  if (find("aws.credentials.provider").value_or("") ==
      "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider") {
    return Credentials{};
  }
  // The three parts come from one place, since a token belongs to its key.
  for (const auto& prefix : {concat("fs.s3a.bucket.", bucket_, "."), std::string("fs.s3a.")}) {
    if (auto keys = key_pair(prefix + "*", hadoop_.find(prefix + "access.key"),
                             hadoop_.find(prefix + "secret.key"), hadoop_.find(prefix + "session.token"))) {
      return std::move(*keys);
    }
  }
  if (last == CredentialSource::settings) return std::nullopt;
  if (auto keys =
          key_pair("the environment", environment_value("AWS_ACCESS_KEY_ID"),
                   environment_value("AWS_SECRET_ACCESS_KEY"), environment_value("AWS_SESSION_TOKEN"))) {
    return std::move(*keys);
  }
  if (auto own =
          web_identity(environment_value("AWS_ROLE_ARN"), environment_value("AWS_WEB_IDENTITY_TOKEN_FILE"),
                       environment_value("AWS_ROLE_SESSION_NAME"))) {
    return std::move(*own);
  }
  if (last == CredentialSource::environment) return std::nullopt;
  const Profile profile = Profile::load();
  const auto source = concat("the profile ", quote(profile.name), " of ", profile.credentials_file);
  if (auto own = web_identity(profile.find("role_arn"), profile.find("web_identity_token_file"),
                              profile.find("role_session_name"))) {
    return std::move(*own);
  }
  auto keys = key_pair(source, profile.find("aws_access_key_id"), profile.find("aws_secret_access_key"),
                       profile.find("aws_session_token"));
  if (keys && !profile.find("role_arn")) return std::move(*keys);
  for (const char* key : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
    if (!profile.find(key)) continue;
    throw Error(ErrorKind::refused,
                concat(source, " uses ", key, ", which Iskra does not support. `aws configure ",
                       "export-credentials --format env` gives variables that it reads"));
  }
  return web_identity(hadoop_.find(forwarded_role_key), hadoop_.find(forwarded_token_file_key), std::nullopt);
}

std::variant<Credentials, WebIdentity> BucketSettings::identity() const {
  if (auto found = find_identity(CredentialSource::profile)) return std::move(*found);
  const Profile profile = Profile::load();
  throw Error(
      ErrorKind::refused,
      concat("there are no AWS credentials in fs.s3a.access.key, AWS_ACCESS_KEY_ID, "
             "AWS_WEB_IDENTITY_TOKEN_FILE ",
             "or the profile [", one_line(profile.name), "] of ", profile.credentials_file,
             ". A cluster gets the submitter's profile only with spark.iskra.store.forwardCredentials=all"));
}

void BucketSettings::forward(Conf::Entries& settings, CredentialSource last) const {
  for (const auto& key : hadoop_.keys("fs.s3a.")) settings[key] = hadoop_.get(key, "");
  if (!find("endpoint")) settings["fs.s3a.endpoint"] = endpoint().value_or("");
  settings["fs.s3a.endpoint.region"] = region().value_or("");
  const auto found = find_identity(last);
  if (!found) return;
  if (const auto* keys = std::get_if<Credentials>(&*found)) {
    settings["fs.s3a.access.key"] = keys->access_key;
    settings["fs.s3a.secret.key"] = keys->secret_key;
    settings["fs.s3a.session.token"] = keys->session_token;
  } else {
    // A token expires, so each host reads the file itself, if it has no credentials of its own.
    const auto& identity = std::get<WebIdentity>(*found);
    settings.emplace(forwarded_role_key, identity.role);
    settings.emplace(forwarded_token_file_key, identity.token_file);
    settings[concat("fs.s3a.", sts_endpoint_name)] = identity.sts_endpoint;
  }
}

}  // namespace iskra::detail::s3
