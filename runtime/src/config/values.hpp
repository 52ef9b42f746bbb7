#pragma once

#include <iskra/base/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Values as Spark writes them. Each parser ignores letter case and surrounding blanks, and returns
// nothing for text that is malformed or out of its type's range.
namespace iskra::detail {

std::optional<bool> parse_bool(std::string_view text);
std::optional<std::int64_t> parse_int(std::string_view text);
std::optional<double> parse_double(std::string_view text);

/// A number without a suffix counts in `unit`.
std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t unit);
std::optional<Duration> parse_duration(std::string_view text, Duration unit);

std::string_view trim(std::string_view text);

/// The items between the separators that are not empty, by default without surrounding blanks.
std::vector<std::string> split_list(std::string_view text, char separator, bool trims = true);

inline std::vector<std::string> comma_list(std::string_view text) { return split_list(text, ','); }

/// "/opt/app" for "local:///opt/app" and "local:/opt/app", which is how Spark names a file that nodes have.
std::optional<std::string> path_on_nodes(std::string_view url);

std::string lower_case(std::string_view text);

/// Users' text for a message: in quotes, on one line, and cut short if it is long.
std::string quote(std::string_view text);

}  // namespace iskra::detail
