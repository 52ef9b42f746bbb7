// Which server and which credentials a kubeconfig gives, however it was saved.

#include <doctest/doctest.h>
#include <iskra/base/text.hpp>

#include <cstdlib>

#include "deploy/kubernetes/connection.hpp"
#include "deploy/kubernetes/json.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::detail::kubernetes {
namespace {

using doctest::Contains;

const std::string two_clusters = R"(apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Q0Egb2YgcHJvZA==
    server: https://PROD.example:443/
  name: prod
- cluster:
    server: https://lab.example:6443
    insecure-skip-tls-verify: true
  name: 007
contexts:
- context: {cluster: prod, user: me, namespace: data}
  name: arn:aws:eks:eu-west-1:1:cluster/prod
- context: {cluster: "007", user: student}
  name: no
current-context: arn:aws:eks:eu-west-1:1:cluster/prod
kind: Config
preferences: {}
users:
- name: me
  user:
    token: of-prod  # Until March.
- name: student
  user:
    token: of-lab
)";

class Home {
 public:
  ~Home() { unsetenv("KUBECONFIG"); }

  Connection with_list(const std::string& list, const std::string& master = "k8s://",
                       Conf settings = {}) const {
    setenv("KUBECONFIG", list.c_str(), 1);
    return submitter_connection(settings.set_master(master));
  }

  Connection with(const std::string& text, const std::string& master = "k8s://",
                  const Conf& settings = {}) const {
    return with_list(directory.write("config", text), master, settings);
  }

  Connection as_user(const std::string& user) const {
    return with_list(directory.write("first", "users: [{name: me, user: " + user + "}]") + ':' +
                     directory.write("config", two_clusters));
  }

  test::TemporaryDirectory directory;
};

std::string with_line_ends(const std::string& text, std::string_view end) {
  std::string changed;
  for (const char character : text) changed += character == '\n' ? end : std::string_view(&character, 1);
  return changed;
}

TEST_CASE("a kubeconfig means the same however it was saved") {
  const Home home;
  std::string utf16 = "\xFF\xFE";  // What PowerShell's `>` writes.
  for (const char character : with_line_ends(two_clusters, "\r\n")) utf16 += {character, '\0'};
  const std::string as_json =
      json::serialize(read_yaml_file(home.directory.write("yaml", two_clusters), Scalars::as_text));
  for (const std::string& text :
       {two_clusters, with_line_ends(two_clusters, "\r\n"), "\xEF\xBB\xBF" + two_clusters,
        with_line_ends(two_clusters, "  \n\n"), "# Mine\n---\n" + two_clusters + "---\n",
        two_clusters.substr(0, two_clusters.size() - 1), utf16, as_json}) {
    CAPTURE(text);
    const Connection connection = home.with(text);
    CHECK(connection.server == "https://prod.example");
    CHECK(connection.namespace_name == "data");
    CHECK(connection.token == "of-prod");
    CHECK(connection.transport.ca_pem == "CA of prod");
    CHECK(connection.transport.verifies_server);
  }
}

TEST_CASE("of a list of files the first to define a name wins, and paths start at the file that has them") {
  const Home home;
  home.directory.write("keys/me.crt", "certificate");
  const std::string first = home.directory.write(
      "keys/config", "users: [{name: me, user: {client-certificate: me.crt, client-key-data: 'a2 V5'}}]");
  const Connection connection =
      home.with_list(concat(':', home.directory / "missing", ':', home.directory.write("empty", ""), ':',
                            first, "::", home.directory.write("all", two_clusters)));
  CHECK(connection.server == "https://prod.example");
  CHECK(connection.token == "");
  CHECK(connection.transport.client_certificate_pem == "certificate");
  CHECK(connection.transport.client_key_pem == "key");
}

TEST_CASE(
    "the master's server chooses the context, and credentials reach no server that cannot be their cluster") {
  const Home home;
  CHECK(home.with(two_clusters, "k8s://prod.example").token == "of-prod");
  const Connection lab = home.with(two_clusters, "k8s://https://lab.example:6443/");
  CHECK(lab.token == "of-lab");
  CHECK(lab.namespace_name == "default");
  CHECK_FALSE(lab.transport.verifies_server);
  CHECK(home.with(two_clusters, "k8s://", {{"spark.kubernetes.context", "no"}}).server == lab.server);

  const Connection tunnel = home.with(two_clusters, "k8s://localhost:8443");
  CHECK(tunnel.token == "of-prod");
  CHECK(tunnel.transport.ca_pem == "CA of prod");
  CHECK(home.with(two_clusters, "k8s://http://localhost:8001").token == "");
  const std::string lab_first =
      home.directory.write("current", "current-context: no") + ':' + home.directory / "config";
  CHECK(home.with_list(lab_first, "k8s://elsewhere.example").token != "of-lab");
}

TEST_CASE("Spark's settings win over the kubeconfig, and no Pod is told their credentials") {
  const Home home;
  const Conf settings{{"spark.kubernetes.namespace", "mine"},
                      {"spark.kubernetes.authenticate.submission.oauthToken", "given"},
                      {"spark.kubernetes.authenticate.caCertFile", home.directory.write("ca", "my CA")},
                      {"spark.kubernetes.authenticate.driver.serviceAccountName", "iskra"}};
  const Connection connection = home.with(two_clusters, "k8s://", settings);
  CHECK(connection.namespace_name == "mine");
  CHECK(connection.token == "given");
  CHECK(connection.transport.ca_pem == "my CA");
  CHECK(without_api_credentials(settings).entries().size() == 2);
}

TEST_CASE("a plugin gets its arguments, its variables and the cluster") {
  const Home home;
  const Connection connection =
      home.as_user(R"({exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login,
      args: [--account, 012345, "a b"], env: [{name: PROFILE, value: 1.0}], provideClusterInfo: true}})");
  const CredentialPlugin plugin = connection.plugin.value_or(CredentialPlugin());
  CHECK((plugin.command ==
         std::vector<std::string>{home.directory / "bin/login", "--account", "012345", "a b"}));
  REQUIRE(plugin.environment.size() == 2);
  CHECK(plugin.environment[0].second == "1.0");
  const json::value input = json::parse(plugin.environment[1].second);
  CHECK(text_at(input, "/apiVersion") == "client.authentication.k8s.io/v1beta1");
  CHECK(text_at(input, "/spec/cluster/certificate-authority-data") == "Q0Egb2YgcHJvZA==");
  CHECK(home.as_user("{exec: {apiVersion: client.authentication.k8s.io/v1, command: aws, env: null}}")
            .plugin.has_value());
}

TEST_CASE("a kubeconfig that cannot be right is refused with the cause") {
  const Home home;
  CHECK_THROWS_WITH(home.with(""), Contains("no kubeconfig has a current context"));
  CHECK_THROWS_WITH(home.with("users:\n- name: a\n  user: {token: [\n"), Contains("config at line"));
  CHECK_THROWS_WITH(home.with("just words"), Contains("not a map"));
  CHECK_THROWS_WITH(home.with(two_clusters + "---\n" + two_clusters), Contains("a second document"));
  CHECK_THROWS_WITH(home.with("a: &a [*a]"), Contains("nested too deeply"));
  CHECK_THROWS_WITH(home.with("current-context: gone"), Contains("there is no context"));
  CHECK_THROWS_WITH(home.as_user("{client-key-data: '*'}"), Contains("client-key-data that is not base64"));
  CHECK_THROWS_WITH(home.as_user("{client-key-data: a2V5}"), Contains("needs both"));
  CHECK_THROWS_WITH(home.as_user("{client-certificate: gone.crt}"), Contains("gone.crt"));
  CHECK_THROWS_WITH(home.as_user("{auth-provider: {name: gcp}}"), Contains("exec plugin"));
  CHECK_THROWS_WITH(home.as_user("{exec: {apiVersion: v1alpha1, command: x}}"), Contains("v1alpha1"));

  std::string endless = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level)
    endless += concat('a', level, ": &a", level, " [*a", level - 1, ", *a", level - 1, "]\n");
  CHECK_THROWS_WITH(home.with(endless), Contains("expands to more than"));
}

}  // namespace
}  // namespace iskra::detail::kubernetes
