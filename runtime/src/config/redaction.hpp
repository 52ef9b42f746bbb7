#pragma once

#include <iskra/config/conf.hpp>

#include <string_view>

namespace iskra::detail {

inline constexpr std::string_view redacted_value = "*********(redacted)";

/// The settings as they may be shown. A value is replaced if its key or the value itself speaks of a secret,
/// a password, a token, a credential or an access key, holds a URL with a password, or matches
/// spark.redaction.regex.
Conf::Entries redacted_entries(const Conf& conf);

}  // namespace iskra::detail
