#pragma once

#include <charconv>
#include <stdexcept>
#include <string>
#include <vector>

/// The one optional argument of an example, a positive number. `usage` is as in "pi [PARTITIONS]".
inline int count_argument(const std::vector<std::string>& arguments, int by_default,
                          const std::string& usage) {
  if (arguments.empty()) return by_default;
  const std::string& text = arguments[0];
  int count = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (arguments.size() > 1 || parsed.ptr != text.data() + text.size() || count < 1) {
    throw std::invalid_argument("usage: " + usage + ", with a positive number rather than '" + text + "'");
  }
  return count;
}
