#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/client.hpp"
#include "io/xml.hpp"

// Reading what S3 and STS answer.
namespace iskra::detail::s3 {

/// Of an <Error> body; empty for any other.
struct Complaint {
  std::string code;
  std::string message;
  std::string region;

  static Complaint of(const http::Response& response);
};

/// Throws, with "cannot `what`", unless the status is 2xx.
void require_success(std::string_view what, const http::Response& response);

/// The body of a success, whose root element must be `root`.
XmlElement read_document(std::string_view what, const http::Response& response, std::string_view root);

/// Milliseconds since 1970, of a time as in ISO 8601 or in an HTTP header, in UTC.
std::optional<std::int64_t> parse_time(std::string_view text);

}  // namespace iskra::detail::s3
