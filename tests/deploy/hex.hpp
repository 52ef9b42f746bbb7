#pragma once

#include <string>
#include <string_view>

// The probe reports in hexadecimal, which passes unchanged through any manager's logs.
namespace iskra::test {

inline std::string hex_line(std::string_view name, std::string_view value) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string line = std::string(name) + ": ";
  for (const char character : value) {
    const auto byte = static_cast<unsigned char>(character);
    line += {digits[byte / 16U], digits[byte % 16U]};
  }
  return line + ".\n";
}

/// The value of the first `hex_line` of that name in `output`, or "(missing)".
inline std::string hex_field(const std::string& output, const std::string& name) {
  const std::size_t start = output.find(name + ": ");
  const std::size_t end = output.find('.', start);
  if (end == output.npos) return "(missing)";
  std::string value;
  for (std::size_t at = start + name.size() + 2; at < end; at += 2) {
    value += static_cast<char>(std::stoi(output.substr(at, 2), nullptr, 16));
  }
  return value;
}

}  // namespace iskra::test
