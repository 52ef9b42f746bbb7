#pragma once

#include <iskra/config/conf.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// What iskra-submit does once it has the settings. `command` is the application and its arguments.
namespace iskra::detail {

using SayToUser = std::function<void(std::string_view)>;

/// Client mode: this process becomes the driver.
[[noreturn]] void become_driver(std::vector<std::string> command, Conf conf);

/// Cluster mode. Returns the application's exit code; 0 at once if the manager does not wait; and 128 plus
/// the signal if one ends the wait, which leaves the application running.
int submit_to_cluster(const std::vector<std::string>& command, Conf conf, const SayToUser& say);

/// Writes the program and its libraries into `directory`, which must be new or empty.
void write_bundle(const std::string& application, const Conf& conf, const std::string& directory);

/// Lines of `name: value`.
std::string application_status(const Conf& conf, const std::string& id);

void kill_application(const Conf& conf, const std::string& id);

}  // namespace iskra::detail
