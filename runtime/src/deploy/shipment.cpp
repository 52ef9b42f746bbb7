#include "deploy/shipment.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/rpc/rpc_env.hpp>

#include <cstdlib>
#include <memory>

#include "config/values.hpp"
#include "deploy/role.hpp"
#include "io/stores.hpp"

namespace iskra::detail {
namespace {

Conf with_forwarded_stores(Conf conf) {
  if (const std::optional<LaunchFile>& launch = own_role().launch) {
    for (const auto& [key, value] : launch->store_settings) conf.set(key, value);
  }
  return conf;
}

}  // namespace

std::shared_ptr<FileSystem> process_file_system(const Conf& conf) {
  return make_file_system(with_forwarded_stores(conf));
}

Conf::Entries variables_under(const Conf& conf, std::string_view prefix) {
  Conf::Entries variables;
  for (const auto& [key, value] : conf.entries()) {
    if (prefix.empty() || !key.starts_with(prefix)) continue;
    const std::string name = key.substr(prefix.size());
    if (name.empty() || name.find('=') != name.npos || (name + value).find('\0') != name.npos) {
      throw Error(ErrorKind::invalid_argument, quote(key) + " cannot be an environment variable");
    }
    variables[name] = value;
  }
  return variables;
}

std::string LocalShipment::executable() const {
  if (is_on_nodes()) return conf_.get("spark.iskra.executable");
  if (!parts_.executable.empty()) return parts_.executable;
  const std::unique_ptr<char, void (*)(void*)> path(realpath(own_role().executable.c_str(), nullptr),
                                                    std::free);
  if (!path)
    throw_system_error("cannot find this program's file, which may have been replaced since it started");
  return path.get();
}

const Bundle& LocalShipment::bundle() {
  if (!bundle_) bundle_.emplace(conf_, is_on_nodes() ? "" : executable(), parts_.files);
  return *bundle_;
}

std::optional<std::string> LocalShipment::own_bundle() const { return own_role().bundle; }

LaunchFile LocalShipment::launch_file(LaunchFile::Role role, const Conf& conf,
                                      std::string_view environment_prefix) const {
  return {.role = role,
          .arguments = parts_.arguments,
          .environment = variables_under(conf, environment_prefix),
          .settings = conf.entries(),
          .store_settings = forwarded_store_settings(with_forwarded_stores(conf))};
}

std::string LocalShipment::driver_launch_file(const Conf& conf, std::string_view environment_prefix) const {
  return format_launch_file(launch_file(LaunchFile::Role::cluster_driver, conf, environment_prefix));
}

std::string LocalShipment::executor_launch_file(const LauncherContext& driver) const {
  LaunchFile file = launch_file(LaunchFile::Role::executor, driver.conf, "spark.executorEnv.");
  file.driver = driver.driver.to_string();
  file.key = driver.env.settings().key;
  return format_launch_file(file);
}

std::string LocalShipment::agent_launch_file(const LauncherContext& driver, const Conf& conf,
                                             std::string_view environment_prefix) const {
  LaunchFile file = launch_file(LaunchFile::Role::agent, conf, environment_prefix);
  file.driver = driver.driver.to_string();
  file.key = driver.env.settings().key;
  return format_launch_file(file);
}

}  // namespace iskra::detail
