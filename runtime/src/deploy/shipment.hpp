#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>
#include <vector>

#include "deploy/cluster_manager.hpp"
#include "deploy/launch_file.hpp"

namespace iskra::detail {

/// An application on this machine.
class LocalShipment final : public Shipment {
 public:
  struct Parts {
    std::string executable;  ///< Empty for this process's own.
    std::vector<std::string> arguments;
    std::string files;  ///< As for Bundle.
  };

  LocalShipment(Conf conf, Parts parts) : conf_(std::move(conf)), parts_(std::move(parts)) {}

  std::string executable() const override;
  bool is_on_nodes() const override { return conf_.contains("spark.iskra.executable"); }
  bool has_files() const override { return !parts_.files.empty(); }
  const Bundle& bundle() override;
  std::optional<std::string> own_bundle() const override;

  std::string driver_launch_file(const Conf& conf, std::string_view environment_prefix) const override;
  std::string executor_launch_file(const LauncherContext& driver) const override;
  std::string agent_launch_file(const LauncherContext& driver, const Conf& conf,
                                std::string_view environment_prefix) const override;

 private:
  LaunchFile launch_file(LaunchFile::Role role, const Conf& conf, std::string_view environment_prefix) const;

  const Conf conf_;
  const Parts parts_;
  std::optional<Bundle> bundle_;
};

/// The settings under `prefix`, as environment variables. Throws ErrorKind::invalid_argument for one that
/// cannot be.
Conf::Entries variables_under(const Conf& conf, std::string_view prefix);

}  // namespace iskra::detail
