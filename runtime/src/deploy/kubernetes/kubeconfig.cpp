#include "deploy/kubernetes/kubeconfig.hpp"

#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>
#include <map>

#include "config/values.hpp"
#include "deploy/environment.hpp"
#include "deploy/kubernetes/json.hpp"

namespace iskra::detail::kubernetes {
namespace {

/// A cluster, a user or a context.
struct KubeconfigEntry {
  std::string file;
  std::string title;
  json::value fields;

  std::string text(std::string_view name) const { return text_at(fields, concat('/', name)); }

  bool flag(std::string_view name) const {
    const std::string word = lower_case(text(name));
    return word == "true" || word == "yes" || word == "on";
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(ErrorKind::invalid_argument, concat("the ", title, " in ", file, ' ', why));
  }

  std::string from_its_directory(const std::string& path) const {
    return path.empty() || path.starts_with('/') ? path : join_path(parent_path(file), path);
  }

  std::string pem(std::string_view name) const {
    if (const std::string data = text(concat(name, "-data")); !data.empty()) {
      const std::optional<std::string> bytes = from_base64(data);
      if (!bytes) refuse(concat("has a ", name, "-data that is not base64"));
      return *bytes;
    }
    if (text(name).empty()) return {};
    try {
      return local_file_system()->read_file(from_its_directory(text(name)));
    } catch (const Error& error) {
      refuse(concat("has a ", name, " that cannot be read: ", error.what()));
    }
  }
};

std::vector<std::string> kubeconfig_paths() {
  const std::string list = find_variable("KUBECONFIG").value_or("");
  if (!list.empty()) return split_list(list, ':');
  // A Pod's user may have a home that it cannot enter.
  const std::string path = find_variable("HOME").value_or("") + "/.kube/config";
  return access(path.c_str(), F_OK) == 0 ? std::vector{path} : std::vector<std::string>();
}

/// The files merged as kubectl merges them: the first to define a name wins, and missing ones are skipped.
class Kubeconfig {
 public:
  Kubeconfig() {
    for (const std::string& path : kubeconfig_paths()) {
      if (local_file_system()->status(path)) add(local_file_system()->absolute(path));
    }
  }

  const KubeconfigEntry& entry(const std::string& kind, const std::string& name) const {
    const auto found = entries_.find({kind, name});
    if (found != entries_.end()) return found->second;
    throw Error(ErrorKind::invalid_argument, concat("there is no ", kind, ' ', quote(name), " in ",
                                                    files_.empty() ? "any kubeconfig file" : files_));
  }

  /// Empty if none suits. Credentials go to no other server than their cluster's.
  std::string context_for(const std::string& server) const {
    if (server.empty() || server_of(current_) == server) return current_;
    const auto same = std::ranges::find(contexts_, server, [this](auto& name) { return server_of(name); });
    if (same != contexts_.end()) return *same;
    // It may be another address of the current cluster, which that cluster's own authority can tell.
    const KubeconfigEntry* cluster = cluster_of(current_);
    const bool can_tell = cluster && !cluster->flag("insecure-skip-tls-verify") &&
                          !cluster->pem("certificate-authority").empty();
    return can_tell && server.starts_with("https:") ? current_ : std::string();
  }

 private:
  void add(const std::string& file) {
    const json::value root = read_yaml_file(file, Scalars::as_text);
    files_ += concat(files_.empty() ? "" : " or ", file);
    if (current_.empty()) current_ = text_at(root, "/current-context");
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const json::value& item : list_at(root, concat('/', kind, 's'))) {
        const std::string name = text_at(item, "/name");
        KubeconfigEntry entry{file, concat(kind, ' ', quote(name)), value_at(item, concat('/', kind))};
        const bool is_new = entries_.emplace(std::pair(kind, name), std::move(entry)).second;
        if (is_new && kind == "context") contexts_.push_back(name);
      }
    }
  }

  const KubeconfigEntry* cluster_of(const std::string& context) const {
    const auto named = entries_.find({"context", context});
    if (named == entries_.end()) return nullptr;
    const auto cluster = entries_.find({"cluster", named->second.text("cluster")});
    return cluster == entries_.end() ? nullptr : &cluster->second;
  }

  std::string server_of(const std::string& context) const {
    const KubeconfigEntry* cluster = cluster_of(context);
    return cluster ? normal_server(cluster->text("server")) : std::string();
  }

  std::string files_;
  std::string current_;
  std::vector<std::string> contexts_;
  std::map<std::pair<std::string, std::string>, KubeconfigEntry> entries_;
};

void take_cluster(Connection& connection, const KubeconfigEntry& cluster) {
  if (connection.server.empty()) connection.server = normal_server(cluster.text("server"));
  if (connection.server.empty()) cluster.refuse("has no server");
  connection.transport.ca_pem = cluster.pem("certificate-authority");
  connection.transport.tls_server_name = cluster.text("tls-server-name");
  connection.transport.proxy = cluster.text("proxy-url");
  connection.transport.verifies_server = !cluster.flag("insecure-skip-tls-verify");
}

/// What a plugin finds in KUBERNETES_EXEC_INFO.
std::string plugin_input(const Connection& connection, const KubeconfigEntry& user,
                         const KubeconfigEntry& cluster) {
  json::object spec{{"interactive", false}};
  if (user.flag("exec/provideClusterInfo")) {
    const http::Options& transport = connection.transport;
    const json::value& extension =
        item_named(list_at(cluster.fields, "/extensions"), "client.authentication.k8s.io/exec");
    spec["cluster"] = json::object{{"server", connection.server},
                                   {"certificate-authority-data", to_base64(transport.ca_pem)},
                                   {"tls-server-name", transport.tls_server_name},
                                   {"insecure-skip-tls-verify", !transport.verifies_server},
                                   {"proxy-url", transport.proxy},
                                   {"config", value_at(extension, "/extension")}};
  }
  return json::serialize(
      json::object{{"apiVersion", user.text("exec/apiVersion")}, {"kind", "ExecCredential"}, {"spec", spec}});
}

CredentialPlugin plugin_of(const Connection& connection, const KubeconfigEntry& user,
                           const KubeconfigEntry& cluster) {
  CredentialPlugin plugin;
  plugin.api_version = user.text("exec/apiVersion");
  plugin.install_hint = user.text("exec/installHint");
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    user.refuse(concat("has an exec of the apiVersion ", quote(plugin.api_version),
                       ", which is neither client.authentication.k8s.io/v1 nor v1beta1"));
  }
  if (user.text("exec/interactiveMode") == "Always") {
    user.refuse("has an exec that always needs a terminal, and Iskra gives it none");
  }
  const std::string program = user.text("exec/command");
  if (program.empty()) user.refuse("has an exec with no command");
  plugin.command.push_back(program.find('/') == program.npos ? program : user.from_its_directory(program));
  for (const json::value& word : list_at(user.fields, "/exec/args")) {
    plugin.command.push_back(text_at(word, ""));
  }
  for (const json::value& variable : list_at(user.fields, "/exec/env")) {
    plugin.environment.emplace_back(text_at(variable, "/name"), text_at(variable, "/value"));
  }
  plugin.environment.emplace_back("KUBERNETES_EXEC_INFO", plugin_input(connection, user, cluster));
  return plugin;
}

void take_impersonation(http::Fields& headers, const KubeconfigEntry& user) {
  if (!user.text("as").empty()) headers.emplace_back("Impersonate-User", user.text("as"));
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const json::value& group : list_at(user.fields, "/as-groups")) {
    headers.emplace_back("Impersonate-Group", text_at(group, ""));
  }
  if (const json::object* extras = value_at(user.fields, "/as-user-extra").if_object()) {
    for (const auto& extra : *extras) {
      for (const json::value& value : list_at(extra.value(), "")) {
        headers.emplace_back("Impersonate-Extra-" + http::encode_component(extra.key()), text_at(value, ""));
      }
    }
  }
}

void take_user(Connection& connection, const KubeconfigEntry& user, const KubeconfigEntry& cluster) {
  take_impersonation(connection.headers, user);
  // As with kubectl: whatever serves plain HTTP, such as `kubectl proxy`, has credentials of its own.
  if (!connection.server.starts_with("https:")) return;

  connection.transport.client_certificate_pem = user.pem("client-certificate");
  connection.transport.client_key_pem = user.pem("client-key");
  if (connection.transport.client_certificate_pem.empty() != connection.transport.client_key_pem.empty()) {
    user.refuse("needs both a client-certificate and a client-key");
  }
  connection.token = trim(user.text("token"));
  connection.token_file = user.from_its_directory(user.text("tokenFile"));
  if (user.text("auth-provider/name") == "oidc")
    connection.token = user.text("auth-provider/config/id-token");
  if (!connection.token.empty() || !connection.token_file.empty() ||
      !connection.transport.client_key_pem.empty()) {
    return;
  }
  if (!value_at(user.fields, "/exec").is_null()) {
    connection.plugin = plugin_of(connection, user, cluster);
  } else if (!user.text("auth-provider/name").empty() || !user.text("username").empty()) {
    user.refuse(
        "has a password or an auth-provider, which Kubernetes has given up. Use a token, a "
        "certificate or an exec plugin");
  }
}

}  // namespace

std::string normal_server(std::string_view url) {
  url = trim(url);
  if (url.empty()) return {};
  const std::string whole = concat(url.find("://") == url.npos ? "https://" : "", url);
  const std::size_t path_at = std::min(whole.find('/', whole.find("://") + 3), whole.size());
  std::string origin = lower_case(whole.substr(0, path_at));
  if (origin.starts_with("https:") && origin.ends_with(":443")) origin.resize(origin.size() - 4);
  const std::string path = whole.substr(path_at);
  return origin + path.substr(0, path.find_last_not_of('/') + 1);
}

std::optional<Connection> read_kubeconfig(const std::string& context, const std::string& server) {
  const Kubeconfig config;
  const std::string name = context.empty() ? config.context_for(server) : context;
  if (name.empty()) return std::nullopt;
  const KubeconfigEntry& chosen = config.entry("context", name);
  const KubeconfigEntry& cluster = config.entry("cluster", chosen.text("cluster"));

  Connection connection;
  connection.server = server;
  connection.namespace_name = chosen.text("namespace");
  take_cluster(connection, cluster);
  if (!chosen.text("user").empty()) take_user(connection, config.entry("user", chosen.text("user")), cluster);
  return connection;
}

}  // namespace iskra::detail::kubernetes
