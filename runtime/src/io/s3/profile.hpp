#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace iskra::detail::s3 {

/// The profile that `AWS_PROFILE` names, from AWS's config file with the credentials file laid over it.
struct Profile {
  /// Files that are missing count as empty. Throws `invalid_argument`, with the file and the number of the
  /// line but never its text, for one that is malformed, and for a named profile that neither file has.
  static Profile load();

  std::optional<std::string> find(std::string_view key) const;

  std::string name;
  std::string credentials_file;
  std::map<std::string, std::string, std::less<>> values;
};

}  // namespace iskra::detail::s3
