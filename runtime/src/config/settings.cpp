#include <iskra/config/settings.hpp>

#include <unordered_map>

#include "config/table/sections.hpp"

namespace iskra {

std::span<const Setting> all_settings() {
  static const std::vector<Setting> table = [] {
    using namespace detail;
    std::vector<Setting> rows;
    for (const auto section : {core_settings(), deploy_settings(), yarn_settings(), kubernetes_settings(),
                               slurm_settings(), store_settings(), monitoring_settings()}) {
      rows.insert(rows.end(), section.begin(), section.end());
    }
    return rows;
  }();
  return table;
}

const Setting* find_setting(std::string_view key) {
  static const auto by_key = [] {
    std::unordered_map<std::string_view, const Setting*> index;
    for (const Setting& setting : all_settings()) index.emplace(setting.key, &setting);
    return index;
  }();
  if (const auto found = by_key.find(key); found != by_key.end()) return found->second;
  // The family with the longest name.
  for (std::size_t dot = key.rfind('.'); dot != key.npos && dot > 0; dot = key.rfind('.', dot - 1)) {
    const auto family = by_key.find(std::string(key.substr(0, dot + 1)) + '*');
    if (family != by_key.end()) return family->second;
  }
  return nullptr;
}

}  // namespace iskra
