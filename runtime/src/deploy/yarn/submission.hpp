#pragma once

#include <iskra/config/conf.hpp>

#include <functional>
#include <string>

#include "deploy/bundle.hpp"
#include "deploy/yarn/client.hpp"

namespace iskra::detail::yarn {

/// The prefix of the settings that become the ApplicationMaster's environment.
inline constexpr const char* master_environment_prefix = "spark.yarn.appMasterEnv.";

/// A client with the patience that the settings give it.
Client make_client(const Conf& conf, std::stop_token stop = {});

/// Takes an application's id, once it is clear that YARN can grant its containers.
wire::ApplicationId reserve_application(const Conf& conf);

/// Stages the bundle and submits the ApplicationMaster, whose launch file `launch_file` makes from the
/// settings that it needs. If that fails, nothing is left behind.
void submit_application(Client& client, const wire::ApplicationId& application, Conf conf,
                        const Bundle& bundle, const std::function<std::string(const Conf&)>& launch_file);

/// For when the ApplicationMaster may not have been able to.
void remove_staging(const Conf& conf, const wire::ApplicationId& application);

}  // namespace iskra::detail::yarn
