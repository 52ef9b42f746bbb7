#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> deploy_settings() { return {}; }

}  // namespace iskra::detail
