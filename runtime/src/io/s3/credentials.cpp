#include "io/s3/credentials.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <algorithm>

#include "config/values.hpp"
#include "io/s3/answers.hpp"

namespace iskra::detail::s3 {
namespace {

constexpr std::chrono::minutes renewal_margin{5};
constexpr std::chrono::seconds pause_after_failed_renewal{30};

bool may_sts_relent(const http::Response& response) {
  const auto code = Complaint::of(response).code;
  return http::is_transient(response) || code == "IDPCommunicationError" || code == "Throttling";
}

const XmlElement& child_of(const XmlElement& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.children, name, &XmlElement::name);
  if (found == parent.children.end()) throw Error(ErrorKind::io, concat("the answer from STS has no ", name));
  return *found;
}

}  // namespace

Credentials CredentialCache::current() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < renewal_) return credentials_;
  try {
    load();
  } catch (const Error& error) {
    if (Clock::now() >= expiry_) throw;
    log_warning("the AWS credentials end soon, and were not renewed: ", error.what());
    renewal_ = std::min(expiry_, Clock::now() + pause_after_failed_renewal);
  }
  return credentials_;
}

bool CredentialCache::replace(const Credentials& expired) {
  const std::lock_guard lock(mutex_);
  if (credentials_ == expired) load();
  return credentials_ != expired;
}

void CredentialCache::load() {
  const auto identity = settings_.identity();
  if (const auto* web = std::get_if<WebIdentity>(&identity)) return assume_role(*web);
  credentials_ = std::get<Credentials>(identity);
  renewal_ = expiry_ = Clock::time_point::max();
}

void CredentialCache::assume_role(const WebIdentity& identity) {
  // The file is read each time, since whoever provides it replaces it before its token ends.
  const auto form =
      http::encode_query({{"Action", "AssumeRoleWithWebIdentity"},
                          {"Version", "2011-06-15"},
                          {"RoleArn", identity.role},
                          {"RoleSessionName", identity.session_name},
                          {"WebIdentityToken", std::string(trim(read_settings_file(identity.token_file)))}});
  const http::Request request{
      "POST", identity.sts_endpoint + "/", {{"Content-Type", "application/x-www-form-urlencoded"}}, form};
  const auto what =
      concat("assume the role ", one_line(identity.role), " with the token in ", identity.token_file);
  XmlElement answer;
  try {
    answer = read_document(what,
                           access_.retry(
                               what, [&] { return access_.client.send(request); }, may_sts_relent),
                           "AssumeRoleWithWebIdentityResponse");
  } catch (const Error& error) {
    // It has had its retries, so the request that needs it must not repeat them.
    throw Error(error.kind() == ErrorKind::cancelled ? error.kind() : ErrorKind::refused, error.what());
  }
  const XmlElement& granted = child_of(child_of(answer, "AssumeRoleWithWebIdentityResult"), "Credentials");
  const auto field = [&](std::string_view name) { return std::string(trim(child_of(granted, name).text)); };
  const auto expiry = parse_time(field("Expiration"));
  if (!expiry) throw Error(ErrorKind::io, "the answer from STS has no valid Expiration");
  credentials_ = {field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  const auto now = std::chrono::time_point_cast<std::chrono::milliseconds>(Clock::now());
  const auto lifetime = std::clamp<std::chrono::milliseconds>(
      std::chrono::milliseconds(*expiry) - now.time_since_epoch(), {}, std::chrono::days(1));
  expiry_ = now + lifetime;
  renewal_ = expiry_ - std::min<Duration>(renewal_margin, lifetime / 2);
}

}  // namespace iskra::detail::s3
