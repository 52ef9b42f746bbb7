#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view k8s_api = "Kubernetes: the API server";
constexpr std::string_view k8s_life = "Kubernetes: starting and ending";
constexpr std::string_view k8s_pods = "Kubernetes: Pods";

// clang-format off
constexpr Setting kubernetes_rows[] = {
  {k8s_api, "spark.kubernetes.context", text, "", "The kubeconfig's context. By default the one whose server the master names."},
  {k8s_api, "spark.kubernetes.namespace", text, "", "By default the context's or the service account's, or else `default`."},
  {k8s_api, "spark.kubernetes.authenticate.caCertFile", text, "", "The authority to trust, in place of the kubeconfig's."},
  {k8s_api, "spark.kubernetes.authenticate.clientCertFile", text, "", "A certificate, in place of the kubeconfig's user."},
  {k8s_api, "spark.kubernetes.authenticate.clientKeyFile", text, "", "Its key."},
  {k8s_api, "spark.kubernetes.authenticate.oauthToken", text, "", "A token, in place of the kubeconfig's user. Keep it off the command line."},
  {k8s_api, "spark.kubernetes.authenticate.oauthTokenFile", text, "", "A file that holds the token. It is read again every minute."},
  {k8s_api, "spark.kubernetes.authenticate.submission.*", text, "", "The five above, under the names that Spark has for cluster mode. These win."},
  {k8s_api, "spark.kubernetes.driver.master", text, "", "The server's URL for a driver in cluster mode. By default what its Pod is told."},
  {k8s_api, "spark.iskra.kubernetes.connectionTimeout", seconds, "10s", "For each attempt to connect.", 1},
  {k8s_api, "spark.iskra.kubernetes.requestTimeout", seconds, "30s", "How long the server may be silent during a call.", 1},
  {k8s_api, "spark.iskra.kubernetes.maxAttempts", count, "6", "At a call that meets a 429, a 5xx or no answer.", 1},

  {k8s_life, "spark.kubernetes.file.upload.path", text, "", "Where a program that is not in the image goes: S3, HDFS, or a directory that the Pods mount."},
  {k8s_life, "spark.iskra.kubernetes.upload.mountPath", text, "", "Where the Pods see that directory, if at another path."},
  {k8s_life, "spark.iskra.kubernetes.download.image", text, "", "An image with `sh`, `curl` and `tar`, to download from S3 or HDFS. By default the Pod's own."},
  {k8s_life, "spark.kubernetes.submission.waitAppCompletion", flag, "true", "Whether `iskra-submit` waits for a driver in cluster mode, and shows its output."},
  {k8s_life, "spark.kubernetes.allocation.batch.size", count, "20", "The most Pods to create in one round.", 1},
  {k8s_life, "spark.kubernetes.allocation.batch.delay", milliseconds, "1s", "The time between rounds.", 1},
  {k8s_life, "spark.kubernetes.allocation.maxPendingPods", count, "2147483647", "The most executors' Pods that wait at once.", 1},
  {k8s_life, "spark.iskra.kubernetes.startTimeout", seconds, "60s", "How long a node may keep failing to pull a Pod's image or to make its container.", 1},
  {k8s_life, "spark.iskra.kubernetes.leaseDuration", seconds, "5min", "How long the executors' Pods and Secret outlast a driver that was killed, or cannot reach the API server.", 1},
  {k8s_life, "spark.iskra.kubernetes.retention", seconds, "24h", "How long an ended Pod stays if it is kept, or is a driver's that no `iskra-submit` waited for.", 1},
  {k8s_life, "spark.iskra.kubernetes.driver.deleteOnTermination", flag, "true", "Whether `iskra-submit` deletes the driver's Pod after showing its output."},
  {k8s_life, "spark.kubernetes.executor.deleteOnTermination", flag, "true", "Whether ended executors' Pods are deleted. Keeping them keeps the driver's too."},

  {k8s_pods, "spark.kubernetes.container.image", text, "", "Needed unless the templates name one."},
  {k8s_pods, "spark.kubernetes.driver.container.image", text, "spark.kubernetes.container.image", "The driver's image."},
  {k8s_pods, "spark.kubernetes.executor.container.image", text, "spark.kubernetes.container.image", "The executors' image."},
  {k8s_pods, "spark.kubernetes.container.image.pullPolicy", choice, "IfNotPresent", "When a node pulls the image.", 0, "Always|Never|IfNotPresent"},
  {k8s_pods, "spark.kubernetes.container.image.pullSecrets", text, "", "Names of Secrets, separated by commas."},
  {k8s_pods, "spark.kubernetes.authenticate.driver.serviceAccountName", text, "", "The account as which a driver in cluster mode creates executors."},
  {k8s_pods, "spark.kubernetes.authenticate.executor.serviceAccountName", text, "", "By default the template's, or else the driver's. Its token is not mounted."},
  {k8s_pods, "spark.kubernetes.driver.pod.name", text, "", "In cluster mode, the name to give the driver's Pod. In client mode, the Pod that the driver runs in, which then owns the executors."},
  {k8s_pods, "spark.kubernetes.executor.podNamePrefix", text, "", "By default the application's id."},
  {k8s_pods, "spark.kubernetes.driver.podTemplateFile", text, "", "A local YAML or JSON file with a Pod to start from."},
  {k8s_pods, "spark.kubernetes.executor.podTemplateFile", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.driver.podTemplateContainerName", text, "", "The template's container that runs the driver. By default the first."},
  {k8s_pods, "spark.kubernetes.executor.podTemplateContainerName", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.driver.request.cores", text, "", "Such as `500m`. By default `spark.driver.cores`."},
  {k8s_pods, "spark.kubernetes.executor.request.cores", text, "", "By default `spark.executor.cores`, which still sets how many tasks run."},
  {k8s_pods, "spark.kubernetes.driver.limit.cores", text, "", "By default there is no limit."},
  {k8s_pods, "spark.kubernetes.executor.limit.cores", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.driver.label.*", text, "", "A label. `{{APP_ID}}` in its value is replaced."},
  {k8s_pods, "spark.kubernetes.executor.label.*", text, "", "The same for executors, with `{{EXECUTOR_ID}}` too."},
  {k8s_pods, "spark.kubernetes.driver.annotation.*", text, "", "An annotation, with the same placeholders."},
  {k8s_pods, "spark.kubernetes.executor.annotation.*", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.node.selector.*", text, "", "A label that the nodes must have."},
  {k8s_pods, "spark.kubernetes.driver.node.selector.*", text, "", "The same for the driver alone."},
  {k8s_pods, "spark.kubernetes.executor.node.selector.*", text, "", "The same for executors alone."},
  {k8s_pods, "spark.kubernetes.scheduler.name", text, "", "By default the cluster's own scheduler."},
  {k8s_pods, "spark.kubernetes.driver.scheduler.name", text, "spark.kubernetes.scheduler.name", "The same for the driver alone."},
  {k8s_pods, "spark.kubernetes.executor.scheduler.name", text, "spark.kubernetes.scheduler.name", "The same for executors alone."},
  {k8s_pods, "spark.kubernetes.driverEnv.*", text, "", "An environment variable of a driver in cluster mode."},
  {k8s_pods, "spark.kubernetes.driver.secrets.*", text, "", "The path at which to mount the Secret that the key names."},
  {k8s_pods, "spark.kubernetes.executor.secrets.*", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.driver.secretKeyRef.*", text, "", "`SECRET:KEY`, the source of the environment variable that the key names."},
  {k8s_pods, "spark.kubernetes.executor.secretKeyRef.*", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.driver.volumes.*", text, "", "`TYPE.NAME.mount.path`, `TYPE.NAME.options.OPTION` and so on: see [Kubernetes](kubernetes.md#volumes)."},
  {k8s_pods, "spark.kubernetes.executor.volumes.*", text, "", "The same for executors."},
  {k8s_pods, "spark.kubernetes.local.dirs.tmpfs", flag, "false", "Whether the default scratch volume is in memory, where it counts against the Pod's limit."},
};
// clang-format on

}  // namespace

std::span<const Setting> kubernetes_settings() { return kubernetes_rows; }

}  // namespace iskra::detail
