// What keeps a Pod from running, or ends it, is reported in Kubernetes' own words.

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>

#include "deploy/process_table.hpp"
#include "kubernetes/fixture.hpp"

namespace iskra::test {
namespace {

TEST_CASE("an image that cannot be pulled fails the application") {
  in_both_modes([](Mode mode) {
    Run run(mode, "pi", {"1"},
            {"--conf=spark.kubernetes.container.image=127.0.0.1:1/missing:1",
             "--conf=spark.iskra.kubernetes.startTimeout=1s"});
    check_fails(run, {"cannot start", "127.0.0.1:1/missing:1", "connection refused"});
  });
}

TEST_CASE("a Secret that cannot be mounted fails the application") {
  Run run(Mode::client, "pi", {"1"},
          {"--conf=spark.kubernetes.executor.secrets.no-such-secret=/etc/secret",
           "--conf=spark.iskra.executor.allocationTimeout=8s"});
  check_fails(run, {"FailedMount", "no-such-secret"});
}

TEST_CASE("a driver that no node can take fails the application") {
  Run run(Mode::cluster, "pi", {"1"},
          {"--conf=spark.kubernetes.driver.node.selector.disk=none",
           "--conf=spark.iskra.executor.allocationTimeout=3s"});
  check_fails(run, {"Unschedulable", "selector"});
}

TEST_CASE("a driver whose service account lacks the Role says so") {
  Run run(Mode::cluster, "pi", {"1"},
          {"--conf=spark.kubernetes.authenticate.driver.serviceAccountName=default"});
  check_fails(run, {"forbidden", own_namespace() + ":default", "rbac.yaml"});
}

TEST_CASE("a server that is not there, is not trusted or does not know the user fails the application") {
  const auto fails = [](const std::vector<std::string>& options, const std::vector<std::string>& causes) {
    in_both_modes([&](Mode mode) {
      Run run(mode, "pi", {"1"}, options);
      check_fails(run, causes);
    });
  };
  SUBCASE("absent") {
    fails({"--master=k8s://127.0.0.1:1", "--conf=spark.iskra.kubernetes.maxAttempts=2"},
          {"https://127.0.0.1:1"});
  }
  SUBCASE("not trusted") {
    fails({"--conf=spark.kubernetes.authenticate.caCertFile=/run/cluster/admin.crt"}, {"certificate"});
  }
  SUBCASE("unknown user") {
    fails({"--conf=spark.kubernetes.authenticate.oauthToken=stale"}, {"401", "expired"});
  }
}

TEST_CASE("executors wait for room in a quota, and the application fails if none comes") {
  kubectl({"create", "quota", "few", "--hard=pods=0"});
  REQUIRE(eventually([] {
    return !kubectl({"get", "quota/few", "--output=jsonpath={.status.used}"}).empty();
  }));
  {
    Run driver(Mode::cluster, "pi", {"1"});
    check_fails(driver, {"exceeded quota: few"});
    Run executors(Mode::client, "pi", {"1"}, {"--conf=spark.iskra.executor.allocationTimeout=2s"});
    check_fails(executors, {"exceeded quota: few"});
  }
  Run run(Mode::client, "pi", {"1"});
  run.wait_until("its Secret", [&] { return cluster().left_overs(run.submission()).size() == 2; });
  kubectl({"delete", "quota/few"});
  check_pi(run);
}

TEST_CASE("executors that are drained, or lose their Secret or their Job, are replaced at no charge") {
  Run run(Mode::client, "deploy_probe", {"hold", own_name}, {"--conf=spark.executor.maxNumFailures=1"});
  const auto wait_for_others = [&run](const std::vector<int>& gone) {
    std::vector<int> now;
    run.wait_until("two executors", [&] {
      now = run.executors();
      return now.size() == 2 && std::ranges::find_first_of(now, gone) == now.end();
    });
    return now;
  };
  const std::vector<int> first = wait_for_others({});
  for (const std::string& pod : pods_of(run, "executor")) {
    kubectl({"create", "--raw=/api/v1/namespaces/" + own_namespace() + "/pods/" + pod + "/eviction",
             "--filename=-"},
            R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": ")" + pod + "\"}}");
  }
  const std::vector<int> second = wait_for_others(first);
  run.wait_for_output("EvictionByEvictionAPI");

  kubectl({"delete", "secrets", "--selector=spark-app-name=" + run.submission().name});
  const std::vector<int> third = wait_for_others(second);
  kubectl({"delete", "jobs", "--selector=spark-app-name=" + run.submission().name});
  wait_for_others(third);
  run.wait_for_output("spark.iskra.kubernetes.leaseDuration");
  run.signal_driver(SIGTERM);
  CHECK(run.wait() == 128 + SIGTERM);
  run.check_nothing_remains();
}

TEST_CASE("an executor's crash reaches the driver from the Pod's log") {
  Run run(Mode::client, "deploy_probe", {"hold", own_name},
          {"--conf=spark.executor.instances=1", "--conf=spark.executor.maxNumFailures=1"});
  run.wait_until("a task",
                 [&] { return !run.executors().empty() && has_thread(run.executors().at(0), "task", 0); });
  ::kill(run.executors().at(0), SIGSEGV);
  check_fails(run, {"SIGSEGV", "#0 "});
}

/// This node has no control groups to kill a Pod with. So the Pod goes to a node that does not exist, and the
/// test writes the status that a kubelet would.
void check_end_is_reported(Mode mode, const std::string& status, int exit_code,
                           const std::vector<std::string>& words) {
  const std::string role = mode == Mode::client ? "executor" : "driver";
  const TemporaryDirectory directory;
  Run run(mode, "pi", {"1"},
          {"--conf=spark.executor.instances=1", "--conf=spark.executor.maxNumFailures=1",
           "--conf=spark.kubernetes." + role + ".podTemplateFile=" +
               directory.write("pod.yaml", "spec: {nodeName: absent, containers: [{name: main}]}")});
  run.wait_until("its Pod", [&] { return !pods_of(run, role).empty(); });
  kubectl({"patch", "pod", pods_of(run, role).at(0), "--subresource=status", "--type=merge", "--patch",
           R"({"status": {"phase": "Failed", )" + status + "}}"});
  const int actual = run.wait();
  INFO(run.output());
  CHECK(actual == exit_code);
  for (const std::string& word : words) CHECK_MESSAGE(mentions(run.output(), word), word);
  run.check_nothing_remains();
}

std::string terminated(const std::string& reason) {
  return R"("containerStatuses": [{"name": "main", "image": "x", "imageID": "x", "ready": false, "restartCount": 0,
             "state": {"terminated": {"exitCode": 137, "reason": ")" +
         reason + "\"}}}]";
}

TEST_CASE("a Pod that is killed for its memory, or evicted by its node, is reported so") {
  in_both_modes([](Mode mode) {
    check_end_is_reported(mode, terminated("OOMKilled"), mode == Mode::client ? 1 : 137,
                          {"OOMKilled", "memoryOverhead"});
    check_end_is_reported(
        mode, R"("reason": "Evicted", "message": "low on ephemeral-storage", )" + terminated("Error"), 1,
        {"Evicted: low on ephemeral-storage"});
  });
}

}  // namespace
}  // namespace iskra::test
