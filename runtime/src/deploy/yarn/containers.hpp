#pragma once

#include <iskra_yarn.pb.h>
#include <iskra/config/conf.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "deploy/cluster_manager.hpp"

// What an application's containers need, and how they start.
namespace iskra::detail::yarn {

wire::Resource container_of(const ProcessResources& resources);

/// The driver's container in cluster mode, and the ExecutorLauncher's in client mode.
wire::Resource master_container(const Conf& conf);

/// "1408 MiB and 1 core".
std::string describe(const wire::Resource& resource);

/// Throws `limit` if YARN can never grant `wanted`. `whose` completes "the container of".
void check_fits(const wire::Resource& wanted, const wire::Resource& maximum, std::string_view whose);

using Variables = std::vector<std::pair<std::string, std::string>>;

/// The ResourceManager may save this where others can read it, so its launch file is a staged one.
wire::LaunchContext master_launch(const Conf& conf, const wire::LocalResource& launch_file);

/// This goes to a NodeManager only, with the launch file among the container's credentials. YARN expands what
/// it finds in a command, so `variables` must be plain words.
wire::LaunchContext executor_launch(const Conf& conf, std::string_view launch_file, Variables variables);

/// The NodeManager's page that lists a container's logs.
std::string log_page(std::string_view web_address, std::string_view container, std::string_view user);

}  // namespace iskra::detail::yarn
