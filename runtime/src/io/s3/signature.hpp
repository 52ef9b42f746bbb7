#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "http/client.hpp"
#include "io/s3/settings.hpp"

// Signature Version 4. libcurl has one, but it cannot sign a URL, and how it treats the query and the path
// differs between its versions.
namespace iskra::detail::s3 {

struct Signable {
  std::string method;
  std::string origin;  ///< Such as "https://host:9000".
  std::string path;    ///< Not encoded.
  http::Fields query;
  http::Fields headers;  ///< With names in lower case.
  std::string_view body;
};

http::Request signed_request(Signable request, const Credentials& credentials, const std::string& region);

/// The request's URL with the signature in its query.
std::string signed_url(Signable request, const Credentials& credentials, const std::string& region,
                       std::chrono::seconds lifetime);

/// The value of Content-MD5.
std::string md5_header(std::string_view body);

}  // namespace iskra::detail::s3
