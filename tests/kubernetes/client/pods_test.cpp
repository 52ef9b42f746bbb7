// The Pods that settings and templates make, and what their status is taken to mean.

#include <doctest/doctest.h>

#include "deploy/kubernetes/pod_spec.hpp"
#include "deploy/kubernetes/pod_state.hpp"
#include "support/temporary_directory.hpp"

namespace iskra::detail::kubernetes {
namespace {

using doctest::Contains;

json::value executor_pod(Conf conf, const std::string& template_text = {},
                         const ExecutorPlacement& placement = {},
                         const ProgramSource& program = {ProgramSource::Kind::image, "/opt/$(HOME)/pi"}) {
  const test::TemporaryDirectory directory;
  if (!template_text.empty())
    conf.set("spark.kubernetes.executor.podTemplateFile", directory.write("pod", template_text));
  conf.fill_from({{"spark.master", "k8s://"}, {"spark.kubernetes.container.image", "image"}});
  const json::value owner =
      json::parse(R"({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "uid": "u"}})");
  return PodSpec(conf, Role::executor, read_pod_template(conf, Role::executor), program)
      .executor(Application{"pi-1", "Pi Day"}.metadata(Role::executor, "pi-1-exec-7", owner), "s", "7",
                placement);
}

std::string shown(const json::value& root, std::string_view pointer) {
  return json::serialize(value_at(root, pointer));
}

TEST_CASE("settings shape an executor's Pod") {
  const json::value pod =
      executor_pod({{"spark.executor.cores", "3"},
                    {"spark.executor.memory", "1g"},
                    {"spark.executor.memoryOverhead", "500"},
                    {"spark.kubernetes.executor.container.image", "own"},
                    {"spark.kubernetes.container.image.pullPolicy", "always"},
                    {"spark.kubernetes.container.image.pullSecrets", "a, b,"},
                    {"spark.kubernetes.executor.limit.cores", "3500m"},
                    {"spark.kubernetes.authenticate.driver.serviceAccountName", "iskra"},
                    {"spark.kubernetes.executor.annotation.example.org/of", "{{APP_ID}}/{{EXECUTOR_ID}}"},
                    {"spark.kubernetes.node.selector.disk", "any"},
                    {"spark.kubernetes.executor.node.selector.disk", "ssd"},
                    {"spark.kubernetes.driver.node.selector.zone", "a"}});
  CHECK(shown(pod, "/spec/containers/0/resources") ==
        R"({"requests":{"cpu":"3","memory":"1524Mi"},"limits":{"memory":"1524Mi","cpu":"3500m"}})");
  CHECK(text_at(pod, "/spec/containers/0/image") == "own");
  CHECK(text_at(pod, "/spec/containers/0/imagePullPolicy") == "Always");
  CHECK(shown(pod, "/spec/containers/0/command") == R"(["/opt/$$(HOME)/pi"])");
  CHECK(shown(pod, "/spec/imagePullSecrets") == R"([{"name":"a"},{"name":"b"}])");
  CHECK(shown(pod, "/spec/nodeSelector") == R"({"disk":"ssd"})");
  CHECK(text_at(pod, "/spec/serviceAccountName") == "iskra");
  CHECK(text_at(pod, "/metadata/annotations/example.org~1of") == "pi-1/7");
  CHECK(text_at(pod, "/metadata/labels/spark-app-name") == "pi-day");
  CHECK(text_at(pod, "/metadata/ownerReferences/0/uid") == "u");
}

TEST_CASE("a template keeps what Iskra need not set, with YAML's types") {
  const json::value pod =
      executor_pod({{"spark.kubernetes.executor.podTemplateContainerName", "main"}},
                   "\xEF\xBB\xBFmetadata: {name: old, uid: old, labels: {spark-role: x, version: '1.10'}}\r\n"
                   "spec:\r\n"
                   "  restartPolicy: Always\r\n"
                   "  securityContext: {fsGroup: 185, runAsNonRoot: yes}\r\n"
                   "  volumes: [{name: keys, secret: {defaultMode: 0400}}]\r\n"
                   "  containers:\r\n"
                   "  - &proxy {name: proxy, imagePullPolicy: Never, args: [a]}\r\n"
                   "  - {<<: *proxy, name: main, resources: {limits: {nvidia.com/gpu: 1}}}\r\n");
  CHECK(text_at(pod, "/metadata/name") == "pi-1-exec-7");
  CHECK(shown(pod, "/metadata/uid") == "null");
  CHECK(text_at(pod, "/metadata/labels/spark-role") == "executor");
  CHECK(text_at(pod, "/metadata/labels/version") == "1.10");
  CHECK(text_at(pod, "/spec/restartPolicy") == "Never");
  CHECK(shown(pod, "/spec/securityContext") == R"({"fsGroup":185,"runAsNonRoot":true})");
  CHECK(shown(pod, "/spec/volumes/0/secret/defaultMode") == "256");
  CHECK(shown(item_named(list_at(pod, "/spec/volumes"), "iskra-launch"), "/secret") ==
        R"({"defaultMode":288,"secretName":"s"})");
  CHECK(shown(pod, "/spec/containers/0") == R"({"name":"proxy","imagePullPolicy":"Never","args":["a"]})");
  CHECK(text_at(pod, "/spec/containers/1/imagePullPolicy") == "Never");
  CHECK(shown(pod, "/spec/containers/1/args") == "null");
  CHECK(shown(pod, "/spec/containers/1/resources/limits/nvidia.com~1gpu") == "1");
  CHECK(state_of(pod).container == "main");
}

TEST_CASE("volumes follow Spark's keys, and those named spark-local-dir hold the scratch files") {
  Conf conf;
  for (const auto& [key, value] :
       Conf::Entries{{"nfs.data.mount.path", "/data"},
                     {"nfs.data.mount.readOnly", "TRUE"},
                     {"nfs.data.options.server", "filer"},
                     {"nfs.data.options.path", "/export"},
                     {"persistentVolumeClaim.data-2.mount.path", "/own"},
                     {"persistentVolumeClaim.data-2.options.claimName", "c-SPARK_EXECUTOR_ID"},
                     {"persistentVolumeClaim.spark-local-dir-a.mount.path", "/fast"},
                     {"persistentVolumeClaim.spark-local-dir-a.options.claimName", "OnDemand"},
                     {"persistentVolumeClaim.spark-local-dir-a.options.sizeLimit", "5Gi"}}) {
    conf.set("spark.kubernetes.executor.volumes." + key, value);
  }
  const json::value pod = executor_pod(conf);
  CHECK(shown(pod, "/spec/volumes/0") == R"({"nfs":{"server":"filer","path":"/export"},"name":"data"})");
  CHECK(shown(pod, "/spec/containers/0/volumeMounts/0") ==
        R"({"mountPath":"/data","readOnly":true,"name":"data"})");
  CHECK(text_at(pod, "/spec/volumes/1/persistentVolumeClaim/claimName") == "c-7");
  CHECK(text_at(pod, "/spec/volumes/2/ephemeral/volumeClaimTemplate/spec/resources/requests/storage") ==
        "5Gi");
  CHECK(text_at(item_named(list_at(pod, "/spec/containers/0/env"), "ISKRA_LOCAL_DIRS"), "/value") == "/fast");
}

TEST_CASE("excluded nodes narrow every term of a template's affinity, and preferred ones are added") {
  const json::value pod =
      executor_pod({},
                   "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                   "{nodeSelectorTerms: [{matchExpressions: []}, {matchExpressions: []}]}}}}",
                   {{{"7", {"Node-1.example", "fe80::1"}}, {"8", {"other"}}}, {"bad"}});
  const json::value& affinity = value_at(pod, "/spec/affinity/nodeAffinity");
  CHECK(shown(affinity, "/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/1/matchFields") ==
        R"([{"key":"metadata.name","operator":"NotIn","values":["bad"]}])");
  const json::array& preferred = list_at(affinity, "/preferredDuringSchedulingIgnoredDuringExecution");
  REQUIRE(preferred.size() == 1);
  CHECK(text_at(preferred[0], "/preference/matchFields/0/values/0") == "node-1.example");
}

TEST_CASE("settings and templates that cannot be right are refused with the cause") {
  const auto with = [](const std::string& key, const std::string& value) {
    executor_pod({{"spark.kubernetes.executor." + key, value},
                  {"spark.kubernetes.executor.volumes.emptyDir.a.mount.path", "/a"}});
  };
  CHECK_THROWS_WITH(with("container.image", ""), Contains("spark.kubernetes.container.image"));
  CHECK_THROWS_WITH(with("label.spark-role", "x"), Contains("is Iskra's to set"));
  CHECK_THROWS_WITH(with("secretKeyRef.A", "name"), Contains("SECRET:KEY"));
  CHECK_THROWS_WITH(with("volumes.emptyDir.a.options.size", "1"), Contains("a.options.size is no setting"));
  CHECK_THROWS_WITH(with("volumes.hostPath.b.mount.path", "/b"), Contains("b.options.path must be set"));
  CHECK_THROWS_WITH(with("volumes.disk.b.mount.path", "/b"), Contains("none of the types"));
  CHECK_THROWS_WITH(with("volumes.emptyDir", "/b"), Contains("mount.path must be set"));
  CHECK_THROWS_WITH(with("podTemplateFile", "/no/such.yaml"), Contains("podTemplateFile"));
  CHECK_THROWS_WITH(executor_pod({}, "kind: Deployment"), Contains("holds no Pod"));
  CHECK_THROWS_WITH(executor_pod({}, "spec: {containers: {name: a}}"),
                    Contains("`containers` must be a list"));
  CHECK_THROWS_WITH(executor_pod({{"spark.kubernetes.executor.podTemplateContainerName", "b"}},
                                 "spec: {containers: [{name: a}]}"),
                    Contains("no container named"));
  CHECK_THROWS_WITH(secret_with({}, {{"launch", std::string((1 << 20) + 1, 'x')}}), Contains("holds 1 MiB"));
}

TEST_CASE("any application's name makes a valid id") {
  for (const std::string& name :
       {std::string("--"), std::string("Z\xC3\xBCrich / 2"), std::string(31, 'a') + "-b"}) {
    const std::string id = new_application_id({{"spark.app.name", name}});
    CHECK(label_form(id, 63 - std::string_view("-executors-1000").size()) == id);
  }
}

PodState state_with(const std::string& status, const std::string& container_state,
                    const std::string& metadata = {}) {
  return state_of(json::parse(
      R"({"metadata": {)" + metadata +
      R"("annotations": {"kubectl.kubernetes.io/default-container": "main"}}, "status": {)" + status +
      R"("containerStatuses": [{"name": "a-sidecar", "state": {"running": {}}},
                                                       {"name": "main", "state": {)" +
      container_state + "}}]}}"));
}

TEST_CASE("a Pod's status tells the application's faults from the cluster's") {
  using enum PodState::Phase;
  const std::string failed = R"("phase": "Failed", )";
  const std::string killed = R"("terminated": {"exitCode": 137, "reason": "Error"})";
  const PodState beside_sidecar = state_with(R"("phase": "Running", )", killed);
  CHECK(beside_sidecar.phase == ended);
  CHECK(beside_sidecar.exit_code == 137);
  CHECK(state_with("", R"("waiting": {"reason": "ContainerCreating"})").phase == waiting);
  CHECK(state_with("", R"("waiting": {"reason": "ImagePullBackOff"})").phase == stuck);
  CHECK(state_with("", R"("waiting": {"reason": "InvalidImageName"})").phase == rejected);
  CHECK(state_with(failed + R"("reason": "OutOfcpu", )", "").reason == "OutOfcpu");
  CHECK(state_with("", R"("running": {})", R"("deletionTimestamp": "now", )").phase == taken);

  const std::string shutdown =
      R"("conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}], )";
  CHECK(state_with(failed + shutdown, killed).phase == taken);
  CHECK(state_with(failed + shutdown + R"("reason": "Evicted", )", killed).phase == rejected);

  const PodState missing = state_with(
      failed, R"("terminated": {"exitCode": 128, "reason": "StartError", "message": "no such file"})");
  CHECK(missing.phase == rejected);
  CHECK(missing.reason == "StartError: no such file");
  const PodState download = state_with(
      failed +
          R"("initContainerStatuses": [{"name": "get", "state": {"terminated": {"exitCode": 22, "message": "403"}}}], )",
      R"("waiting": {"reason": "PodInitializing"})");
  CHECK(download.phase == rejected);
  CHECK(download.reason == "its init container get exited with status 22. 403");
}

}  // namespace
}  // namespace iskra::detail::kubernetes
