#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>
#include <utility>

// The variables through which iskra-submit speaks to a driver, and a launcher to an executor.
namespace iskra::detail {

inline constexpr const char* conf_variable = "ISKRA_CONF";
inline constexpr const char* executor_id_variable = "ISKRA_EXECUTOR_ID";
inline constexpr const char* driver_address_variable = "ISKRA_DRIVER_ADDRESS";
inline constexpr const char* key_variable = "ISKRA_KEY";
inline constexpr const char* report_descriptor_variable = "ISKRA_REPORT_DESCRIPTOR";

/// The value of `conf_variable`. Throws ErrorKind::limit if it is more than Linux lets a variable hold.
std::string conf_to_variable(const Conf& conf);

/// The settings that this process was started with.
Conf submitted_conf();

/// Removes a variable, so that children do not inherit it, and returns what it held. Only while the
/// process has one thread that reads the environment.
std::optional<std::string> take_variable(const char* name);

}  // namespace iskra::detail
