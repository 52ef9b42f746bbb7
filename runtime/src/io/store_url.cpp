#include "io/store_url.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>

#include "config/values.hpp"

namespace iskra::detail {

StoreUrl StoreUrl::parse(std::string_view url) {
  const auto scheme = scheme_of(url);
  const auto rest = url.substr(std::min(url.size(), scheme.size() + 3));
  const auto slash = std::min(rest.find('/'), rest.size());
  const auto authority = rest.substr(0, slash);
  const auto after_colon = authority.substr(std::min(authority.rfind(':'), authority.size()));
  const bool has_port = after_colon.find_first_not_of(":0123456789") == std::string_view::npos;
  // The URL is not repeated, since it may hold a password, and that may hold a '/'.
  if (authority.find_first_of("@?# \t\r\n") != std::string_view::npos ||
      !(has_port || authority.ends_with(']'))) {
    throw Error(ErrorKind::invalid_argument,
                concat("only a host and a port, or a bucket, may follow ", one_line(scheme),
                       "://. A user or a password does not belong in a path"));
  }
  if (url.find('\0') != std::string_view::npos)
    throw Error(ErrorKind::invalid_argument, "a path holds a NUL byte");
  return {lower_case(scheme), std::string(authority),
          slash == rest.size() ? "/" : std::string(rest.substr(slash))};
}

StoreUrl StoreUrl::normalized() const {
  std::string plain;
  for (const auto& name : split_list(path, '/', false)) {
    if (name == "..") {
      plain.resize(std::min(plain.rfind('/'), plain.size()));
    } else if (name != ".") {
      plain += concat("/", name);
    }
  }
  return {scheme, authority, plain.empty() ? "/" : plain};
}

}  // namespace iskra::detail
