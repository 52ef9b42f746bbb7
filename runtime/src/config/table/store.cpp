#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> store_settings() { return {}; }

}  // namespace iskra::detail
