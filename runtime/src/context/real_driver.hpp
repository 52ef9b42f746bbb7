#pragma once

#include <iskra/deploy/startup.hpp>

#include <memory>
#include <string>
#include <vector>

namespace iskra::detail {

/// Starts a driver on this process's own threads, files and network. Keys that `conf` leaves unset come from
/// iskra-submit. The caller must stop it.
std::shared_ptr<RunningDriver> start_real_driver(Conf conf, std::vector<std::string> arguments);

}  // namespace iskra::detail
