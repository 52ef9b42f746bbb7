#pragma once

#include <iskra/config/settings.hpp>

// The sections of the one table of settings, in the order of the manual.
namespace iskra::detail {

std::span<const Setting> core_settings();
std::span<const Setting> deploy_settings();
std::span<const Setting> yarn_settings();
std::span<const Setting> kubernetes_settings();
std::span<const Setting> slurm_settings();
std::span<const Setting> store_settings();
std::span<const Setting> monitoring_settings();

}  // namespace iskra::detail
