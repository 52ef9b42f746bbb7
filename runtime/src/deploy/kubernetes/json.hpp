#pragma once

#include <boost/json.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// Kubernetes leaves out every field that is empty, so the readers here take a missing one for empty.
// A `pointer` is a JSON pointer, such as "/status/phase".
namespace iskra::detail::kubernetes {

namespace json = boost::json;

/// Null if nothing is there.
const json::value& value_at(const json::value& root, std::string_view pointer);
std::string text_at(const json::value& root, std::string_view pointer);
const json::array& list_at(const json::value& root, std::string_view pointer);

/// The item whose "name" is `name`, or null.
const json::value& item_named(const json::array& list, std::string_view name);

/// The member, which is made if it is missing. Throws ErrorKind::invalid_argument if it is something else.
json::object& object_in(json::object& parent, std::string_view key);
json::array& list_in(json::object& parent, std::string_view key);

/// Throws ErrorKind::corrupt, naming `source`, and never quoting the text.
json::value parse_json(std::string_view text, std::string_view source);

enum class Scalars : bool { as_text, typed };

/// The one document of a YAML or JSON file; null for an empty one. Throws Error, naming the file.
json::value read_yaml_file(const std::string& path, Scalars scalars);

std::string to_base64(std::string_view bytes);
/// Skips white space.
std::optional<std::string> from_base64(std::string_view text);

/// From RFC 3339, to the second.
std::optional<std::chrono::system_clock::time_point> parse_timestamp(const std::string& text);

}  // namespace iskra::detail::kubernetes
