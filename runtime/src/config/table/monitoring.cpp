#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> monitoring_settings() { return {}; }

}  // namespace iskra::detail
