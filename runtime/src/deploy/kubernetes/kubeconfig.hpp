#pragma once

#include <optional>
#include <string>

#include "deploy/kubernetes/connection.hpp"

namespace iskra::detail::kubernetes {

/// A server's URL in the form in which two can be compared. Without a scheme it is https.
std::string normal_server(std::string_view url);

/// Reads the files that KUBECONFIG lists, or else ~/.kube/config. Takes `context`, or if that is empty the
/// one that suits `server`, which may be empty too. Returns nothing if none suits.
std::optional<Connection> read_kubeconfig(const std::string& context, const std::string& server);

}  // namespace iskra::detail::kubernetes
