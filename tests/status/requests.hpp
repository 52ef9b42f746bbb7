#pragma once

#include <sstream>
#include <string>

#include "status/handler.hpp"
#include "status/store.hpp"

namespace iskra::test {

/// A target without a leading '/' is below the application's path. It is not percent-decoded.
inline detail::status::Response get(detail::status::Store& store, const std::string& target) {
  const std::string base = "/api/v1/applications/" + store.read()->application.info.id + "/";
  std::istringstream parts(target.starts_with('/') ? target : base + target);
  detail::status::Request request;
  std::getline(parts, request.path, '?');
  for (std::string name, value; std::getline(parts, name, '=');) {
    std::getline(parts, value, '&');
    request.query.emplace(name, value);
  }
  return detail::status::make_handler(store)(request).value_or(detail::status::Response{.status = 0});
}

}  // namespace iskra::test
