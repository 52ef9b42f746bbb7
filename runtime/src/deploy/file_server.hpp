#pragma once

#include <iskra/rpc/rpc_env.hpp>

#include "deploy/application_files.hpp"

// How the application's files get from the driver to executors that have no bundle with them.
namespace iskra::detail {

/// `application` must outlive the environment's endpoints.
void serve_files(RpcEnv& env, const ApplicationFiles& application);

/// The function waits, and uses `env`.
ApplicationFiles::Fetch fetch_files_from(RpcEnv& env, const RpcAddress& driver);

}  // namespace iskra::detail
