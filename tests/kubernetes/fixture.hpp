#pragma once

#include <string>
#include <vector>

#include "deploy/run.hpp"

// The cluster that cluster/start has started. Each test process has a namespace of its own there, and submits
// with no more rights than rbac.yaml gives.
namespace iskra::test {

inline constexpr const char* node_address = "10.200.0.1";

const std::string& own_namespace();

/// As the cluster's administrator, in that namespace. Returns the output, and throws if it fails.
std::string kubectl(std::vector<std::string> arguments, const std::string& input = {});

/// The kubeconfig with which iskra-submit runs.
const std::string& kubeconfig_path();

/// The names of an application's Pods in a role.
std::vector<std::string> pods_of(Run& run, const std::string& role);

/// Makes an image, and returns its name. It is the base image with a program in /bin or a directory as
/// /opt/app.
std::string image_with(const std::string& path);

/// Checks that the application fails, and that its output has each of `causes`.
void check_fails(Run& run, const std::vector<std::string>& causes);

/// Checks that `pi` ends with its answer.
void check_pi(Run& run);

}  // namespace iskra::test
