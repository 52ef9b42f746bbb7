#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/client.hpp"

namespace iskra::detail::kubernetes {

/// A kubeconfig's `exec`: a program that prints credentials.
struct CredentialPlugin {
  std::string api_version;
  std::vector<std::string> command;
  http::Fields environment;
  std::string install_hint;
};

/// Which API server to call, and as whom.
struct Connection {
  std::string server;  ///< A URL with no final '/'.
  std::string namespace_name;
  http::Options transport;
  http::Fields headers;  ///< For impersonation.
  std::string token;
  std::string token_file;  ///< Wins over `token`. Its content may change.
  std::optional<CredentialPlugin> plugin;
};

/// For iskra-submit, and for a driver in client mode: from spark.master, the kubeconfig or else the Pod's
/// service account, and the settings under spark.kubernetes.authenticate. Reads files, and contacts nothing.
Connection submitter_connection(const Conf& conf);

/// For a driver in cluster mode: its Pod's service account.
Connection driver_connection(const Conf& conf);

/// `conf` less the credentials for the API server, which no Pod needs.
Conf without_api_credentials(const Conf& conf);

}  // namespace iskra::detail::kubernetes
