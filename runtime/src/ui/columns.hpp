#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail::ui {

/// Writes a table of integers as a JSON object of arrays, which for many rows takes a fraction of the time
/// and memory of a tree. A column of zeros is left out.
class Columns {
 public:
  /// `value` gives a row's integer.
  template <class Rows, class Value>
  void add(std::string_view name, const Rows& rows, const Value& value) {
    const std::size_t start = json_.size();
    json_.append(start == 0 ? "\"" : ",\"").append(name).append("\":[");
    bool is_zero = true;
    std::array<char, 24> digits{};
    for (const auto& row : rows) {
      const auto number = static_cast<std::int64_t>(value(row));
      is_zero &= number == 0;
      char* const end = std::to_chars(digits.data(), &digits.back(), number).ptr;
      *end = ',';
      json_.append(digits.data(), static_cast<std::size_t>(end + 1 - digits.data()));
    }
    json_.back() = ']';
    if (is_zero) json_.resize(start);
  }

  /// The JSON object `object`, which is not empty, with the table as its member "columns".
  std::string added_to(std::string object) const {
    object.pop_back();
    object.append(",\"columns\":{").append(json_).append("}}");
    return object;
  }

 private:
  std::string json_;
};

}  // namespace iskra::detail::ui
