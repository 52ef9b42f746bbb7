#include "ui/site.hpp"

#include "status/store.hpp"
#include "ui/page.hpp"
#include "ui/resources.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <openssl/crypto.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace iskra::detail::ui {
namespace {

constexpr const char* html_type = "text/html; charset=utf-8";

std::string percent_decoded(std::string_view text, char plus) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? plus : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr != digits.data() + 2) {
      throw Error(ErrorKind::invalid_argument,
                  "The address has a % without two hexadecimal digits after it.");
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

/// Takes what precedes `separator` off `text`, and the separator too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

status::Request parse_target(std::string_view target) {
  status::Request request{.path = percent_decoded(take_until(target, '?'), '+')};
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    const std::string_view key = take_until(value, '=');
    request.query.emplace(percent_decoded(key, ' '), percent_decoded(value, ' '));
  }
  return request;
}

}  // namespace

status::Response plain_response(int status, std::string_view text) {
  return {status, "text/plain; charset=utf-8", concat(text, '\n')};
}

Site::Site(std::string token, std::string prefix, status::Store& store, status::Handler rest)
    : token_(std::move(token)), prefix_(std::move(prefix)), store_(store), rest_(std::move(rest)) {
  while (prefix_.ends_with('/')) prefix_.pop_back();
}

const std::string& Site::policy() {
  if (!policy_) policy_ = content_security_policy(true) + "; frame-ancestors 'none'";
  return *policy_;
}

// There is no cookie, since a browser would send it to every other port of the host.
bool Site::admits(const status::Request& request, std::string_view authorization) const {
  const auto is_token = [this](std::string_view given) {
    return given.size() == token_.size() && CRYPTO_memcmp(given.data(), token_.data(), given.size()) == 0;
  };
  const std::string scheme(take_until(authorization, ' '));
  if (strcasecmp(scheme.c_str(), "bearer") == 0 && is_token(authorization)) return true;
  const auto given = request.query.find("token");
  return given != request.query.end() && is_token(given->second);
}

status::Response Site::answer(std::string_view method, std::string_view target,
                              std::string_view authorization) {
  try {
    status::Request request = parse_target(target);
    if (request.path == prefix_ || request.path.starts_with(prefix_ + '/'))
      request.path.erase(0, prefix_.size());
    if (request.path.empty()) request.path = "/";
    if (!admits(request, authorization)) {
      if (request.path == "/") return {401, html_type, token_page()};
      return plain_response(401,
                            "This needs the token of the address that the driver printed, as ?token=TOKEN or "
                            "in the header 'Authorization: Bearer TOKEN'.");
    }
    if (method != "GET" && method != "HEAD") return plain_response(405, "The UI is read-only.");
    request.query.erase("token");
    return route(request);
  } catch (const Error& error) {
    return plain_response(error.kind() == ErrorKind::invalid_argument ? 400 : 500, error.what());
  } catch (const std::exception& error) {
    return plain_response(500, error.what());
  }
}

status::Response Site::route(const status::Request& request) {
  constexpr std::string_view resources = "/ui/";
  if (request.path == "/") return {200, html_type, page_start(false) + page_end()};
  if (request.path.starts_with(resources)) {
    const auto seen = request.query.find("seen");
    std::optional<std::string> json =
        resource(*store_.read(), std::string_view(request.path).substr(resources.size()),
                 seen == request.query.end() ? "" : seen->second);
    // Not 404, which browsers log as an error: a job that is no longer retained is no fault.
    return {200, "application/json", json ? std::move(*json) : R"({"revision":"","data":null})"};
  }
  if (std::optional<status::Response> response = rest_(request)) return std::move(*response);
  return plain_response(404, "There is no such page.");
}

}  // namespace iskra::detail::ui
