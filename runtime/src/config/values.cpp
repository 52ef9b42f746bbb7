#include "config/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

namespace iskra::detail {
namespace {

struct Suffix {
  std::string_view name;
  std::int64_t factor;
};

constexpr Suffix size_suffixes[] = {{"b", 1},         {"k", 1L << 10}, {"kb", 1L << 10}, {"m", 1L << 20},
                                    {"mb", 1L << 20}, {"g", 1L << 30}, {"gb", 1L << 30}, {"t", 1L << 40},
                                    {"tb", 1L << 40}, {"p", 1L << 50}, {"pb", 1L << 50}};

constexpr std::int64_t second = 1'000'000'000;
constexpr Suffix time_suffixes[] = {{"us", 1'000},         {"ms", 1'000'000},    {"s", second},
                                    {"m", 60 * second},    {"min", 60 * second}, {"h", 3'600 * second},
                                    {"d", 86'400 * second}};

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Suffix> suffixes,
                                           std::int64_t factor) {
  text = trim(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_int(text.substr(0, digits));
  if (!count) return std::nullopt;
  if (digits < text.size()) {
    const auto suffix = std::ranges::find(suffixes, lower_case(trim(text.substr(digits))), &Suffix::name);
    if (suffix == suffixes.end()) return std::nullopt;
    factor = suffix->factor;
  }
  // Half the range, so that a time can be added to a clock reading.
  if (*count > std::numeric_limits<std::int64_t>::max() / 2 / factor) return std::nullopt;
  return *count * factor;
}

}  // namespace

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<std::int64_t> parse_int(std::string_view text) { return parse_number<std::int64_t>(text); }

std::optional<double> parse_double(std::string_view text) {
  const auto value = parse_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t unit) {
  const auto bytes = parse_quantity(text, size_suffixes, static_cast<std::int64_t>(unit));
  if (!bytes) return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

std::optional<Duration> parse_duration(std::string_view text, Duration unit) {
  const auto ticks = parse_quantity(text, time_suffixes, unit.count());
  if (!ticks) return std::nullopt;
  return Duration(*ticks);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\f\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string> split_list(std::string_view text, char separator, bool trims) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    if (const std::string_view kept = trims ? trim(item) : item; !kept.empty()) items.emplace_back(kept);
  }
  return items;
}

std::optional<std::string> path_on_nodes(std::string_view url) {
  if (!url.starts_with("local:/")) return std::nullopt;
  return "/" + std::string(url.substr(std::min(url.find_first_not_of('/', 6), url.size())));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace iskra::detail
