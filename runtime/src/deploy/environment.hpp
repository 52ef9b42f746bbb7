#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>

// The variables through which iskra-submit, a launcher and a bundle's script speak to a process. Those that
// cluster managers set are in cluster_manager.hpp.
namespace iskra::detail {

/// A driver's settings as properties, if they are few and hold no secret. It survives any wrapper script.
inline constexpr const char* conf_variable = "ISKRA_CONF";
/// An open launch file, for a process that has its arguments and variables already.
inline constexpr const char* launch_descriptor_variable = "ISKRA_LAUNCH_DESCRIPTOR";
inline constexpr const char* report_descriptor_variable = "ISKRA_REPORT_DESCRIPTOR";
inline constexpr const char* bundle_variable = "ISKRA_BUNDLE";
/// A bundle without a program. What that starts may be in a bundle of its own.
inline constexpr const char* files_bundle_variable = "ISKRA_FILES_BUNDLE";
/// Set if the process runs on the bundle's C library, not the node's.
inline constexpr const char* bundled_libc_variable = "ISKRA_BUNDLED_LIBC";

// For an executor that is started by hand.
inline constexpr const char* bind_address_variable = "ISKRA_BIND_ADDRESS";
inline constexpr const char* driver_address_variable = "ISKRA_DRIVER_ADDRESS";
inline constexpr const char* executor_cores_variable = "ISKRA_EXECUTOR_CORES";
inline constexpr const char* executor_memory_variable = "ISKRA_EXECUTOR_MEMORY";

/// Nothing for a variable that is unset or empty.
std::optional<std::string> find_variable(const char* name);

/// The same, but removes it, so that children do not inherit it. Only while the process has one thread that
/// reads the environment.
std::optional<std::string> take_variable(const char* name);

/// Puts `directories` before those of LD_LIBRARY_PATH.
void prepend_library_path(const std::string& directories);

}  // namespace iskra::detail
