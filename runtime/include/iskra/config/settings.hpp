#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

enum class SettingType : std::uint8_t {
  text,
  flag,
  choice,  ///< One of `choices`, in any letter case.
  master,
  integer,   ///< Any that fits 64 bits.
  count,     ///< An int from `least` up.
  number,    ///< Not negative.
  fraction,  ///< From 0 to 1.
  /// Sizes and times, named for the unit of a bare number. A `least` of 1 rules out zero.
  bytes,
  mebibytes,
  milliseconds,
  seconds,
};

/// One row of the table of settings.
struct Setting {
  std::string_view group;
  std::string_view key;  ///< One that ends in ".*" stands for all keys that start so.
  SettingType type = SettingType::text;
  std::string_view default_value;  ///< A value, or the key that stands in. Empty if `meaning` says.
  std::string_view meaning;
  int least = 0;
  std::string_view choices;  ///< Separated by '|'.
};

/// Every setting that Iskra reads.
std::span<const Setting> all_settings();

/// Null for a key that Iskra does not read.
const Setting* find_setting(std::string_view key);

/// A sentence for each key in `conf` that looks like a mistyped setting, with the nearest real one.
std::vector<std::string> unknown_key_warnings(const Conf& conf);

}  // namespace iskra
