// The ways in which a program, its settings and the user's identity reach the cluster.

#include <doctest/doctest.h>

#include <csignal>

#include "deploy/hex.hpp"
#include "deploy/process_table.hpp"
#include "kubernetes/fixture.hpp"
#include "support/paths.hpp"

namespace iskra::test {
namespace {

/// With nothing of the fixture's but the namespace.
ProgramResult submit_plainly(const std::string& kubeconfig, std::vector<std::string> words) {
  words.insert(words.begin(), {program_path("iskra-submit"), "--master=k8s://", "--num-executors=1",
                               "--conf=spark.kubernetes.namespace=" + own_namespace(),
                               "--conf=spark.kubernetes.authenticate.driver.serviceAccountName=iskra",
                               "--conf=spark.kubernetes.driver.request.cores=10m",
                               "--conf=spark.kubernetes.executor.request.cores=10m"});
  return run_program(words, {.environment = {"KUBECONFIG=" + kubeconfig}});
}

/// As the Dockerfile makes one.
std::string image_option_for(const std::string& program) {
  const TemporaryDirectory directory;
  REQUIRE(
      run_program({program_path("iskra-submit"), "--write-bundle", directory / "app", program_path(program)})
          .exit_code == 0);
  return "--conf=spark.kubernetes.container.image=" + image_with(directory / "app");
}

constexpr const char* restricted_pod = R"(
apiVersion: v1
kind: Pod
metadata:
  labels: {team: data}
spec:
  securityContext: {runAsUser: 185, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: main
      env: [{name: FROM_TEMPLATE, value: "1"}]
      securityContext: &locked
        allowPrivilegeEscalation: no
        readOnlyRootFilesystem: yes
        capabilities: {drop: [ALL]}
    - name: sidecar
      image: iskra.test/pause:1
      securityContext: *locked
)";

TEST_CASE("a program in the image runs with no upload, in a restricted namespace and beside a sidecar") {
  kubectl({"label", "namespace", own_namespace(), "pod-security.kubernetes.io/enforce=restricted"});
  const TemporaryDirectory directory;
  const std::string pod = directory.write("pod.yaml", restricted_pod);
  const std::string image = image_option_for("pi");

  const ProgramResult refused =
      submit_plainly(kubeconfig_path(), {"--deploy-mode=cluster", image, "local:///opt/app/run"});
  CHECK(refused.exit_code == 1);
  CHECK_MESSAGE(mentions(refused.errors, "violates PodSecurity"), refused.errors);

  for (std::vector<std::string> words :
       {std::vector<std::string>{"--deploy-mode=cluster", "local:///opt/app/run"},
        std::vector<std::string>{"--conf=spark.iskra.executable=/opt/app/run", program_path("pi")}}) {
    words.insert(words.begin(), {image, "--conf=spark.kubernetes.driver.podTemplateFile=" + pod,
                                 "--conf=spark.kubernetes.executor.podTemplateFile=" + pod});
    words.emplace_back("1");
    const ProgramResult result = submit_plainly(kubeconfig_path(), words);
    INFO(result.output, result.errors);
    CHECK(result.exit_code == 0);
    CHECK(mentions(result.output, "Pi is roughly 3.1"));
  }
  kubectl({"label", "namespace", own_namespace(), "pod-security.kubernetes.io/enforce-"});
  CHECK(eventually([] { return kubectl({"get", "pods,secrets,jobs", "--output=name"}).empty(); }));
}

TEST_CASE("files reach a program that is in the image") {
  const TemporaryDirectory local;
  local.write("inner/leaf.txt", "3");
  REQUIRE(run_program({"tar", "-cf", local / "unpacked.tar", "-C", local.path(), "inner"}).exit_code == 0);
  const std::vector<std::string> options{
      image_option_for("deploy_probe"), "--conf=spark.iskra.executable=/opt/app/run",
      "--conf=spark.executor.instances=1",
      "--files=" + local.write("plain.txt", "1") + ',' + local.write("alias.txt", "2"),
      "--archives=" + local / "unpacked.tar#unpacked"};
  for (const Mode mode : {Mode::client, Mode::cluster}) {
    Run run(mode, "deploy_probe", {"inspect"}, options);
    const int exit_code = run.wait();
    INFO(run.output());
    CHECK(exit_code == 7);
    CHECK(hex_field(run.output(), "driver-files") == "123");
    CHECK(hex_field(run.output(), "executor-files") == "123");
    run.check_nothing_remains();
  }
}

TEST_CASE("secrets, labels and templates reach Pods that run as another user") {
  kubectl({"create", "secret", "generic", "db.login", "--from-literal=password=open sesame"});
  const TemporaryDirectory directory;
  const std::string pod = directory.write("pod.yaml", restricted_pod);
  std::vector<std::string> options{"--conf=spark.kubernetes.driverEnv.FOR_DRIVER=$(HOME)"};
  for (const std::string role : {"driver", "executor"}) {
    for (const std::string& setting : std::vector<std::string>{
             "podTemplateFile=" + pod, "secrets.db.login=/etc/db", "secretKeyRef.DB=db.login:password",
             "label.part=of-{{EXECUTOR_ID}}x", "limit.cores=1", "node.selector.kubernetes.io/os=linux"}) {
      options.push_back(std::string("--conf=spark.kubernetes.").append(role).append(".").append(setting));
    }
  }
  Run run(Mode::cluster, "deploy_probe", {"hold", own_name}, options);
  run.wait_for_output("holding");
  run.wait_until("two executors", [&] { return run.executors().size() == 2; });

  const int driver = cluster().driver(run.submission()).value_or(0);
  const int executor = run.executors().at(0);
  for (const int pid : {driver, executor}) {
    CHECK(has_variable(pid, "DB", "open sesame"));
    CHECK(has_variable(pid, "FROM_TEMPLATE", "1"));
    CHECK(process_file(pid, "root/etc/db/password") == "open sesame");
    CHECK(mentions(process_file(pid, "status"), "Uid:\t185"));
  }
  CHECK(has_variable(driver, "FOR_DRIVER", "$(HOME)"));
  CHECK(has_variable(driver, "ISKRA_LOG",
                     "kubectl logs --namespace " + own_namespace() + ' ' + pods_of(run, "driver").at(0)));
  CHECK_FALSE(mentions(process_file(executor, "mounts"), "serviceaccount"));
  CHECK(mentions(kubectl({"get", "pods", "--selector=team=data,part=of-1x", "--output=name"}), "-exec-1"));

  run.signal_driver(SIGTERM);
  CHECK(run.wait() == 128 + SIGTERM);
  run.check_nothing_remains();
  kubectl({"delete", "secret", "db.login"});
}

TEST_CASE("a kubeconfig's certificate or credential plugin signs the user in") {
  const TemporaryDirectory directory;
  const std::string cluster_part =
      directory.write("cluster",
                      "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
                      "clusters: [{name: c, cluster: {server: 'https://127.0.0.1', tls-server-name: "
                      "kubernetes.default, certificate-authority: /run/cluster/ca.crt}}]");
  const auto status_as = [&](const std::string& user) {
    return submit_plainly(
               cluster_part + ':' + directory.write("user", "users: [{name: u, user: " + user + "}]"),
               {"--status", "absent"})
        .errors;
  };
  const auto plugin = [&](const std::string& status) {
    const std::string answer = directory.write(
        "answer",
        R"({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {)" +
            status + "}}");
    return "{exec: {apiVersion: client.authentication.k8s.io/v1, command: cat, args: [" + answer + "]}}";
  };
  const auto pem = [](const std::string& path) {
    std::string text;
    for (const char character : file_content(path))
      text += character == '\n' ? "\\n" : std::string(1, character);
    return '"' + text + '"';
  };
  const std::string certificate =
      "client-certificate: /run/cluster/admin.crt, client-key: /run/cluster/admin.key";
  const std::string signed_in = "has no driver's Pod";

  CHECK(mentions(status_as("{" + certificate + "}"), signed_in));
  CHECK(mentions(status_as("{" + certificate + ", as: nobody}"), "User \"nobody\" cannot get"));
  const std::string token = kubectl({"create", "token", "iskra"});
  CHECK(mentions(status_as(plugin("\"token\": \"" + token.substr(0, token.find('\n')) + '"')), signed_in));
  CHECK(mentions(status_as(plugin("\"token\": \"stale\"")), "401"));
  CHECK(mentions(status_as(plugin("\"clientCertificateData\": " + pem("/run/cluster/admin.crt") +
                                  ", \"clientKeyData\": " + pem("/run/cluster/admin.key"))),
                 signed_in));
}

TEST_CASE("a driver that nobody waits for keeps its status and its output until its Job lapses") {
  Run run(Mode::cluster, "pi", {"1"},
          {"--conf=spark.kubernetes.submission.waitAppCompletion=false", "--conf=spark.executor.instances=1",
           "--conf=spark.kubernetes.executor.deleteOnTermination=false",
           "--conf=spark.iskra.kubernetes.retention=1000s"});
  REQUIRE(run.wait() == 0);
  const std::string id = cluster().submission_id(run.submission());
  const std::string pod = pods_of(run, "driver").at(0);
  kubectl({"wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=120s", "pod/" + pod});
  const ProgramResult status = run_submit({"--status", id});
  CHECK_MESSAGE(mentions(status.output, "SUCCEEDED"), status.output, status.errors);
  CHECK(mentions(kubectl({"logs", pod}), "Pi is roughly 3.1"));
  CHECK(pods_of(run, "executor").size() == 1);
  CHECK(kubectl({"get", "secrets", "--selector=spark-app-name=" + run.submission().name,
                 "--output=jsonpath={.items[*].data}"}) == "");

  // The driver has renewed it. The test spares itself the wait.
  CHECK(std::stoi(kubectl({"get", "job", pod, "--output=jsonpath={.spec.activeDeadlineSeconds}"})) > 1001);
  kubectl({"patch", "job", pod, "--patch", R"({"spec": {"activeDeadlineSeconds": 1}})"});
  run.check_nothing_remains();
}

TEST_CASE("--kill leaves alone a Pod that is no driver of Iskra's") {
  kubectl({"run", "other", "--image=iskra.test/pause:1", "--labels=spark-role=driver",
           R"(--overrides={"spec": {"nodeSelector": {"disk": "none"}, "serviceAccountName": "iskra"}})"});
  CHECK(run_submit({"--kill", own_namespace() + ":other"}).exit_code != 0);
  CHECK(mentions(kubectl({"delete", "pod", "other"}), "deleted"));
}

TEST_CASE("the upload of a driver that was killed goes with the next submission, and no other does") {
  const std::string other = "uploads/iskra-0000000000000000-of-another-cluster/file";
  cluster().write(other, "kept");
  {
    Run killed(Mode::client, "pi", {"1"},
               {"--conf=spark.kubernetes.node.selector.disk=none",
                "--conf=spark.iskra.kubernetes.leaseDuration=3s"});
    killed.wait_until("Pods", [&] { return pods_of(killed, "executor").size() == 2; });
    killed.signal_driver(SIGKILL);
    killed.wait();
    killed.check_nothing_remains();
  }
  CHECK(cluster().list("uploads").size() > 1);
  Run next(Mode::client, "pi", {"1"}, {"--conf=spark.executor.instances=1"});
  check_pi(next);
  CHECK(cluster().list("uploads").size() == 1);
  CHECK(cluster().read(other) == "kept");
}

}  // namespace
}  // namespace iskra::test
