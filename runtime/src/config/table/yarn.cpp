#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> yarn_settings() { return {}; }

}  // namespace iskra::detail
