#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/deploy/launcher.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "deploy/kubernetes/objects.hpp"

namespace iskra::detail::kubernetes {

/// Where a Pod finds the files of its Secret, and their names.
inline constexpr std::string_view secret_directory = "/var/run/iskra";
inline constexpr const char* launch_entry = "launch";
inline constexpr const char* download_entry = "download";  ///< The bundle's URL, as a line for curl.
inline constexpr const char* executor_template_entry = "executor-template";

inline constexpr const char* termination_log = "/dev/termination-log";

/// Where a Pod finds the program.
struct ProgramSource {
  enum class Kind : std::uint8_t { image, mounted_bundle, downloaded_bundle };

  Kind kind = Kind::image;
  std::string path;  ///< In the Pod: the program, or the mounted bundle's directory.
};

/// The role's podTemplateFile, or an empty Pod.
json::object read_pod_template(const Conf& conf, Role role);

/// A template with the settings laid over it. Its errors are ErrorKind::invalid_argument, and name the
/// setting.
class PodSpec {
 public:
  PodSpec(const Conf& conf, Role role, json::object pod_template, const ProgramSource& program);

  /// `metadata` is from `Application::metadata`.
  json::object driver(const json::object& metadata, const std::string& secret) const;
  json::object executor(const json::object& metadata, const std::string& secret, const std::string& id,
                        const ExecutorPlacement& placement) const;

 private:
  json::object named(const json::object& metadata, const std::string& secret,
                     const std::string& executor) const;

  json::object pod_;
  std::size_t container_ = 0;
};

}  // namespace iskra::detail::kubernetes
