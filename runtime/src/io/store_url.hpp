#pragma once

#include <string>
#include <string_view>

namespace iskra::detail {

/// A path on a remote store. As in Hadoop, nothing in it is percent-encoded.
struct StoreUrl {
  std::string scheme;     ///< In lower case.
  std::string authority;  ///< A host, a name service or a bucket; may be empty.
  std::string path;       ///< Starts with '/'.

  /// Takes the path as it stands. Throws `invalid_argument` for a user or a password in the authority.
  static StoreUrl parse(std::string_view url);

  /// Without empty names, "." and "..".
  StoreUrl normalized() const;

  std::string text() const { return scheme + "://" + authority + path; }
};

}  // namespace iskra::detail
