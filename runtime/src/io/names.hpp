#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "iskra/io/file_system.hpp"

// The names in an output directory, which are Hadoop's.
namespace iskra::detail {

inline constexpr std::string_view temporary_name = "_temporary";
inline constexpr std::string_view success_name = "_SUCCESS";
inline constexpr std::string_view part_prefix = "part-";

inline bool is_hidden(std::string_view path) {
  return file_name(path).starts_with('_') || file_name(path).starts_with('.');
}

inline std::string part_name(int partition) {
  const std::string digits = std::to_string(partition);
  return std::string(part_prefix) + std::string(digits.size() < 5 ? 5 - digits.size() : 0, '0') + digits;
}

/// The 7 of "part-00007" or "part-00007.gz".
inline std::optional<int> part_number(std::string_view path) {
  const auto name = file_name(path);
  if (!name.starts_with(part_prefix)) return std::nullopt;
  int number = 0;
  const auto parsed = std::from_chars(name.data() + part_prefix.size(), name.data() + name.size(), number);
  if (parsed.ec != std::errc{} || number < 0) return std::nullopt;
  return number;
}

inline std::string checksum_path(std::string_view path) {
  return join_path(parent_path(path), "." + std::string(file_name(path)) + ".crc");
}

}  // namespace iskra::detail
