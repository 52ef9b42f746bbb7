#pragma once

#include <iskra_yarn.pb.h>

#include <optional>
#include <string>
#include <string_view>

// Ids as YARN prints them.
namespace iskra::detail::yarn {

std::string name_of(const wire::ApplicationId& id);
std::string name_of(const wire::ContainerId& id);
std::string name_of(const wire::NodeId& id);

std::optional<wire::ApplicationId> parse_application_id(const std::string& text);

/// The attempt that a container belongs to.
std::optional<wire::AttemptId> attempt_of_container(const std::string& container);

}  // namespace iskra::detail::yarn
