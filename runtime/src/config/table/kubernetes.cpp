#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> kubernetes_settings() { return {}; }

}  // namespace iskra::detail
