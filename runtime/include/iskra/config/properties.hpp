#pragma once

#include <iskra/config/conf.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace iskra {

inline constexpr std::size_t max_properties_bytes = 1 << 20;

/// Reads Java's properties syntax as spark-defaults.conf uses it: UTF-8 (or UTF-16 with its mark), with
/// values trimmed and the last of two equal keys winning. Throws ErrorKind::invalid_argument for a bad
/// escape, naming `source` and the line, and ErrorKind::limit for more than max_properties_bytes.
Conf::Entries parse_properties(std::string_view text, std::string_view source);

/// Text from which parse_properties gives back exactly `entries`.
std::string format_properties(const Conf::Entries& entries);

}  // namespace iskra
