#pragma once

#include <iskra/config/conf.hpp>

#include <string>
#include <string_view>

#include "deploy/kubernetes/objects.hpp"

namespace iskra::detail::kubernetes {

/// Puts `item` in place of the list's item of the same name, or else at its end.
void put_named(json::array& list, json::object item);

/// Adds a volume to a Pod's `spec`, and mounts it in `container`. `source` is such as {"emptyDir": {}}.
void mount_volume(json::object& spec, json::object& container, const std::string& name, json::object source,
                  json::object mount);

/// From spark.kubernetes.ROLE.volumes.* and spark.kubernetes.ROLE.secrets.*.
void mount_configured_volumes(json::object& spec, json::object& container, const Conf& conf, Role role);

/// Returns the mounts of the volumes named spark-local-dir-*, separated by commas. Adds one if there is none.
std::string mount_scratch(json::object& spec, json::object& container, const Conf& conf);

bool is_mounted(const json::object& container, std::string_view path);

}  // namespace iskra::detail::kubernetes
