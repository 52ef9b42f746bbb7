#include "config/table/sections.hpp"

namespace iskra::detail {

std::span<const Setting> slurm_settings() { return {}; }

}  // namespace iskra::detail
