// A properties file, and then each of its values as the type that its key has, and as every other.

#include "target.hpp"

#include <iskra/config/properties.hpp>
#include <iskra/config/settings.hpp>

namespace iskra::fuzz {
namespace {

Inputs settings_seeds() {
  Inputs inputs{
      "# a comment\r\nspark.master local-cluster[2,1,1024]\nmy.key = a\\\n  b\\u00e9\\ud83d\\ude00\\t\n",
      "\xef\xbb\xbfspark.master: local[*,4]\n! another\nspark.executor.memroy=2g",
      std::string("\xff\xfe"
                  "a\0=\0b\0",
                  8),
  };
  const Conf defaults;
  for (const Setting& setting : all_settings()) {
    if (const auto value = defaults.find(setting.key)) {
      inputs.push_back(format_properties({{std::string(setting.key), *value}}));
    }
  }
  return inputs;
}

bool read_settings(std::string_view input) {
  Conf::Entries entries;
  if (!is_accepted([&] { entries = parse_properties(input, "input"); })) return false;
  const std::string formatted = format_properties(entries);
  if (formatted.size() <= max_properties_bytes) {
    invariant(parse_properties(formatted, "output") == entries,
              "formatted properties parse to the same entries");
  }

  Conf conf;
  bool are_all_valid = true;
  for (const auto& entry : entries) {
    const std::string& key = entry.first;
    if (!is_accepted([&] { conf.set(key, entry.second); })) are_all_valid = false;
    is_accepted([&] { conf.get_bool(key); });
    is_accepted([&] { conf.get_int(key); });
    is_accepted([&] { conf.get_double(key); });
    is_accepted([&] { conf.get_bytes(key); });
    is_accepted([&] { conf.get_duration(key); });
  }
  unknown_key_warnings(conf);
  return are_all_valid;
}

}  // namespace

Target settings_target() { return {"settings", settings_seeds, read_settings}; }

}  // namespace iskra::fuzz
