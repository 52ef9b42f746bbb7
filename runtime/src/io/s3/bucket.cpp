#include "io/s3/bucket.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <utility>

#include "io/s3/answers.hpp"
#include "io/s3/limits.hpp"

namespace iskra::detail::s3 {
namespace {

bool is_passing_code(std::string_view code) {
  return code == "InternalError" || code == "SlowDown" || code == "ServiceUnavailable" ||
         code == "RequestTimeout" || code == "OperationAborted" || code == "ConditionalRequestConflict";
}

bool has_expired(const http::Response& response) {
  const auto code = Complaint::of(response).code;
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

/// Gives a failure that came after the status 200 a status of its own.
void expose_late_failure(http::Response& response, std::string_view result) {
  try {
    if (response.is_ok()) read_document({}, response, result);
  } catch (const Error&) {
    const auto code = Complaint::of(response).code;
    response.status = code.empty() || is_passing_code(code) ? 500 : code.starts_with("NoSuch") ? 404 : 400;
  }
}

}  // namespace

Bucket::Bucket(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop)
    : root_(concat(root.scheme, "://", root.authority, "/")),
      access_(conf, hadoop),
      settings_(hadoop, root.authority),
      credentials_(settings_, access_),
      endpoint_(settings_.endpoint()),
      uses_path_style_(settings_.uses_path_style()),
      region_(settings_.region().value_or(default_region)) {
  if (!is_plain_name(root.authority)) {
    throw Error(ErrorKind::invalid_argument,
                concat(one_line(root_), " names no bucket; a server belongs in fs.s3a.endpoint"));
  }
}

std::string Bucket::region() {
  const std::lock_guard lock(mutex_);
  return region_;
}

Signable Bucket::address(const Call& call, const std::string& region) const {
  const std::string& name = settings_.bucket();
  Signable request{call.method,    endpoint_.value_or(aws_endpoint("s3", region)),
                   "/" + call.key, call.query,
                   call.headers,   call.body};
  // AWS's certificates cover one more label in a host name, so a name with a dot must go in the path.
  const bool fits_host = request.origin.find(".amazonaws.com") != std::string::npos &&
                         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  if (uses_path_style_.value_or(!fits_host)) {
    request.path = concat("/", name, call.key.empty() ? "" : request.path);
  } else {
    request.origin.insert(request.origin.rfind('/') + 1, name + ".");
  }
  return request;
}

bool Bucket::follow_to_region(const http::Response& response, const std::string& tried) {
  if (response.status != 301 && response.status != 307 && response.status != 400) return false;
  std::string named(response.header("x-amz-bucket-region"));
  if (named.empty()) named = Complaint::of(response).region;
  if (named == tried || !is_plain_name(named)) return false;
  const std::lock_guard lock(mutex_);
  region_ = std::move(named);
  return true;
}

http::Response Bucket::send(const Call& call, std::unique_ptr<http::Exchange>* stream) {
  const auto attempt = [&] {
    // A move to the bucket's region and a renewal of the credentials may each be needed once.
    for (int corrections = 0;; ++corrections) {
      const auto credentials = credentials_.current();
      const auto tried = region();
      auto exchange = access_.client.open(signed_request(address(call, tried), credentials, tried));
      if (stream != nullptr && exchange->head().is_ok()) return (*stream = std::move(exchange))->head();
      auto response = exchange->finish();
      if (!call.late_result.empty()) expose_late_failure(response, call.late_result);
      if (response.is_ok() || corrections == 2) return response;
      if (!follow_to_region(response, tried) &&
          !(has_expired(response) && credentials_.replace(credentials))) {
        return response;
      }
    }
  };
  return access_.retry(call.what, attempt, [](const http::Response& response) {
    return !response.is_ok() &&
           (http::is_transient(response) || is_passing_code(Complaint::of(response).code));
  });
}

std::optional<http::Response> Bucket::head(const std::string& key) {
  Call call{"examine " + path_of(key), "HEAD", key};
  auto response = send(call);
  if (response.status == 400 || response.status == 403) {
    // The answer to a HEAD has no body to say why, nor that the credentials need renewing.
    std::unique_ptr<http::Exchange> unread;
    call.method = "GET";
    response = send(call, &unread);
  }
  if (response.status == 404) return std::nullopt;
  require_success(call.what, response);
  return response;
}

std::string Bucket::download_url(const std::string& key, std::chrono::seconds lifetime) {
  // This also finds the region.
  if (!head(key)) throw Error(ErrorKind::not_found, concat(path_of(key), " does not exist"));
  const auto found = region();
  return signed_url(address({.method = "GET", .key = key}, found), credentials_.current(), found,
                    std::clamp(lifetime, std::chrono::seconds(1), max_url_lifetime));
}

}  // namespace iskra::detail::s3
