#include <fmt/format.h>
#include <iskra/base/error.hpp>
#include <iskra/config/conf.hpp>
#include <iskra/config/settings.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "config/master.hpp"
#include "config/values.hpp"

namespace iskra {
namespace {

using namespace detail;

constexpr std::string_view a_flag = "true or false";
constexpr std::string_view a_size = "a size such as 512m or 2g (a whole number with b, k, m, g or t)";
constexpr std::string_view a_time = "a time such as 100ms or 30s (a whole number with ms, s, min, h or d)";

[[noreturn]] void refuse(std::string_view key, std::string_view value, std::string_view wanted) {
  throw Error(ErrorKind::invalid_argument, fmt::format("{} must be {}, not {}", key, wanted, quote(value)));
}

template <class T>
T require(const std::optional<T>& parsed, std::string_view key, std::string_view value,
          std::string_view wanted) {
  if (!parsed) refuse(key, value, wanted);
  return *parsed;
}

bool has_type(std::string_view key, SettingType type) {
  const Setting* setting = find_setting(key);
  return setting != nullptr && setting->type == type;
}

std::uint64_t size_of(std::string_view key, std::string_view value) {
  return require(parse_size(value, has_type(key, SettingType::mebibytes) ? 1 << 20 : 1), key, value, a_size);
}

Duration duration_of(std::string_view key, std::string_view value) {
  const Duration unit = std::chrono::milliseconds(has_type(key, SettingType::seconds) ? 1000 : 1);
  return require(parse_duration(value, unit), key, value, a_time);
}

void check(const Setting& setting, std::string_view value) {
  const auto expect = [&](bool holds, std::string_view wanted) {
    if (!holds) refuse(setting.key, value, wanted);
  };
  switch (setting.type) {
    case SettingType::text:
      return;
    case SettingType::flag:
      return expect(parse_bool(value).has_value(), a_flag);
    case SettingType::choice: {
      const auto enclosed = [](std::string_view text) { return '|' + lower_case(text) + '|'; };
      return expect(value.find('|') == value.npos &&
                        enclosed(setting.choices).find(enclosed(value)) != std::string::npos,
                    fmt::format("one of {}", setting.choices));
    }
    case SettingType::master:
      parse_master(value);
      return;
    case SettingType::integer:
      return expect(parse_int(value).has_value(), "a whole number");
    case SettingType::count: {
      const std::int64_t count = parse_int(value).value_or(-1);
      constexpr int most = std::numeric_limits<int>::max();
      return expect(count >= setting.least && count <= most,
                    fmt::format("a whole number from {} to {}", setting.least, most));
    }
    case SettingType::number:
      return expect(parse_double(value).value_or(-1) >= 0, "a number that is not negative");
    case SettingType::fraction: {
      const double fraction = parse_double(value).value_or(-1);
      return expect(fraction >= 0 && fraction <= 1, "a number from 0 to 1");
    }
    case SettingType::bytes:
    case SettingType::mebibytes:
      return expect(size_of(setting.key, value) > 0 || setting.least == 0, "more than zero");
    case SettingType::milliseconds:
    case SettingType::seconds:
      return expect(duration_of(setting.key, value) > Duration{} || setting.least == 0, "more than zero");
  }
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

/// "spark.executor." of "spark.executor.memory".
std::string_view family_of(std::string_view key) {
  return key.substr(0, key.find('.', key.find('.') + 1) + 1);
}

}  // namespace

Conf::Conf(std::initializer_list<std::pair<std::string, std::string>> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

Conf& Conf::set(std::string key, std::string value) {
  if (key.empty()) throw Error(ErrorKind::invalid_argument, "the setting to " + quote(value) + " has no key");
  if (const Setting* setting = find_setting(key)) check(*setting, value);
  entries_.insert_or_assign(std::move(key), std::move(value));
  return *this;
}

Conf& Conf::fill_from(const Conf& weaker) {
  entries_.insert(weaker.entries_.begin(), weaker.entries_.end());
  return *this;
}

std::optional<std::string> Conf::find(std::string_view key) const {
  if (const auto entry = entries_.find(key); entry != entries_.end()) return entry->second;
  const Setting* setting = find_setting(key);
  if (setting == nullptr || setting->default_value.empty()) return std::nullopt;
  if (setting->default_value.starts_with("spark.")) return find(setting->default_value);
  return std::string(setting->default_value);
}

std::string Conf::get(std::string_view key) const {
  auto value = find(key);
  if (!value) throw Error(ErrorKind::not_found, fmt::format("the setting {} has no value", quote(key)));
  return std::move(*value);
}

bool Conf::get_bool(std::string_view key) const {
  const std::string value = get(key);
  return require(parse_bool(value), key, value, a_flag);
}

std::int64_t Conf::get_int(std::string_view key) const {
  const std::string value = get(key);
  return require(parse_int(value), key, value, "a whole number");
}

double Conf::get_double(std::string_view key) const {
  const std::string value = get(key);
  return require(parse_double(value), key, value, "a number");
}

std::uint64_t Conf::get_bytes(std::string_view key) const { return size_of(key, get(key)); }

Duration Conf::get_duration(std::string_view key) const { return duration_of(key, get(key)); }

std::vector<std::string> unknown_key_warnings(const Conf& conf) {
  constexpr std::size_t longest_compared = 100;
  constexpr std::size_t most_typos = 3;
  std::vector<std::string> warnings;
  for (const auto& [key, value] : conf.entries()) {
    if (find_setting(key) != nullptr || key.starts_with("spark.iskra.internal.")) continue;
    // Hadoop's keys are too many to know.
    if (key.starts_with("spark.hadoop.")) continue;
    const std::string typed = lower_case(std::string_view(key).substr(0, longest_compared));
    std::pair<std::size_t, std::string_view> nearest{std::numeric_limits<std::size_t>::max(), {}};
    bool in_known_family = false;
    for (const Setting& setting : all_settings()) {
      nearest = std::min(nearest, {edit_distance(typed, lower_case(setting.key)), setting.key});
      in_known_family |= !family_of(key).empty() && family_of(key) == family_of(setting.key);
    }
    // Any other key is taken for the program's own.
    if (nearest.first <= most_typos || in_known_family) {
      warnings.push_back(
          fmt::format("{} is not a setting that Iskra reads; the nearest is {}", quote(key), nearest.second));
    }
  }
  return warnings;
}

}  // namespace iskra
