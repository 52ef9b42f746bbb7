#pragma once

#include <string_view>

#include "iskra/io/layout.hpp"

// What the reader and the writer of JSON Lines agree on.
namespace iskra::detail::json_forms {

// JSON has no such numbers, so they are text, spelled as Spark spells them.
inline constexpr std::string_view not_a_number = "NaN";
inline constexpr std::string_view infinity = "Infinity";
inline constexpr std::string_view minus_infinity = "-Infinity";

/// A record whose fields have no names is an array.
inline bool is_object(const RowLayout& record) { return !record.fields.front().name.empty(); }

}  // namespace iskra::detail::json_forms
