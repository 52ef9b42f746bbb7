#include "deploy/kubernetes/connection.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <cstdlib>

#include "config/values.hpp"
#include "deploy/kubernetes/kubeconfig.hpp"

namespace iskra::detail::kubernetes {
namespace {

constexpr std::string_view account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
constexpr std::string_view authenticate_prefix = "spark.kubernetes.authenticate.";

/// Empty outside a Pod.
std::string server_of_own_cluster() {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (!host || !port || !*host) return {};
  const bool is_ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  return normal_server(is_ipv6 ? concat('[', host, "]:", port) : concat(host, ':', port));
}

/// Only a server that the cluster's own authority vouches for gets the token.
std::optional<Connection> service_account(std::string server) {
  if (server.empty()) server = server_of_own_cluster();
  const auto files = local_file_system();
  Connection connection;
  connection.token_file = join_path(account_directory, "token");
  if (!server.starts_with("https:") || !files->status(connection.token_file)) return std::nullopt;
  connection.server = std::move(server);
  connection.transport.ca_pem = files->read_file(join_path(account_directory, "ca.crt"));
  connection.namespace_name = trim(files->read_file(join_path(account_directory, "namespace")));
  return connection;
}

void take_authentication_settings(Connection& connection, const Conf& conf, const std::string& prefix) {
  const auto files = local_file_system();
  const auto take_file = [&](std::string& pem, const char* name) {
    if (const auto path = conf.find(prefix + name)) pem = files->read_file(files->absolute(*path));
  };
  take_file(connection.transport.ca_pem, "caCertFile");
  take_file(connection.transport.client_certificate_pem, "clientCertFile");
  take_file(connection.transport.client_key_pem, "clientKeyFile");
  if (conf.contains(prefix + "caCertFile")) connection.transport.verifies_server = true;

  const auto token = conf.find(prefix + "oauthToken");
  const auto token_file = conf.find(prefix + "oauthTokenFile");
  if (!token && !token_file && !conf.contains(prefix + "clientKeyFile")) return;
  // These replace the kubeconfig's user. The server would prefer its certificate to the token.
  connection.plugin.reset();
  connection.token = token.value_or("");
  connection.token_file = token_file ? files->absolute(*token_file) : std::string();
  if (!conf.contains(prefix + "clientKeyFile")) {
    connection.transport.client_certificate_pem.clear();
    connection.transport.client_key_pem.clear();
  }
}

}  // namespace

Connection submitter_connection(const Conf& conf) {
  const std::string master(trim(conf.get("spark.master")));
  const std::string server = normal_server(master.substr(master.find("://") + 3));
  std::optional<Connection> found =
      read_kubeconfig(conf.find("spark.kubernetes.context").value_or(""), server);
  if (!found) found = service_account(server);
  if (!found && server.empty()) {
    throw Error(ErrorKind::invalid_argument,
                "the master k8s:// names no server, and no kubeconfig has a current context. Give "
                "k8s://https://HOST:PORT, or set KUBECONFIG or spark.kubernetes.context");
  }
  Connection connection = found.value_or(Connection());
  if (!found) connection.server = server;

  take_authentication_settings(connection, conf, std::string(authenticate_prefix));
  take_authentication_settings(connection, conf, concat(authenticate_prefix, "submission."));
  if (!found && server.starts_with("https:") && without_api_credentials(conf).entries() == conf.entries()) {
    log_warning("no context of a kubeconfig has the server ", http::origin_of(server),
                ", so it is called with no credentials. See KUBECONFIG and spark.kubernetes.context");
  }
  if (const auto name = conf.find("spark.kubernetes.namespace")) connection.namespace_name = *name;
  if (connection.namespace_name.empty()) connection.namespace_name = "default";
  return connection;
}

Connection driver_connection(const Conf& conf) {
  std::optional<Connection> found =
      service_account(normal_server(conf.find("spark.kubernetes.driver.master").value_or("")));
  if (!found) {
    throw Error(ErrorKind::invalid_argument,
                concat("the driver needs its service account's token in ", account_directory,
                       " and an https address of the API server. Is automountServiceAccountToken false?"));
  }
  return std::move(*found);
}

Conf without_api_credentials(const Conf& conf) {
  Conf kept;
  for (const auto& [key, value] : conf.entries()) {
    if (!key.starts_with(authenticate_prefix) || key.ends_with(".serviceAccountName")) kept.set(key, value);
  }
  return kept;
}

}  // namespace iskra::detail::kubernetes
