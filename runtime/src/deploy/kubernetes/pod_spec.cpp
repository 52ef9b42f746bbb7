#include "deploy/kubernetes/pod_spec.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <algorithm>

#include "config/values.hpp"
#include "deploy/cluster_manager.hpp"
#include "deploy/kubernetes/volumes.hpp"

namespace iskra::detail::kubernetes {
namespace {

constexpr const char* bundle_directory = "/var/lib/iskra/bundle";
constexpr const char* work_directory = "/var/lib/iskra/work";
constexpr const char* launch_volume = "iskra-launch";

std::string key_for(Role role, std::string_view rest) {
  return concat("spark.kubernetes.", name_of(role), '.', rest);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// Kubernetes expands $(NAME) in commands and variables, and reads $$ as $.
std::string unexpanded(const std::string& text) { return replace_all(text, "$", "$$"); }

void set_variable(json::object& container, std::string_view name, const std::string& value) {
  put_named(list_in(container, "env"), {{"name", name}, {"value", unexpanded(value)}});
}

void set_variable_from(json::object& container, std::string_view name, const json::object& source) {
  put_named(list_in(container, "env"), {{"name", name}, {"valueFrom", source}});
}

void set_command(json::object& container, const std::vector<std::string>& words) {
  json::array& command = container["command"].emplace_array();
  for (const std::string& word : words) command.emplace_back(unexpanded(word));
  container.erase("args");
}

std::size_t choose_container(json::array& containers, const Conf& conf, Role role) {
  const std::string key = key_for(role, "podTemplateContainerName");
  const std::optional<std::string> wanted = conf.find(key);
  if (containers.empty())
    containers.push_back(json::object{{"name", wanted.value_or(std::string(name_of(role)))}});
  for (std::size_t index = 0; index < containers.size(); ++index) {
    if (containers[index].is_object() && (!wanted || text_at(containers[index], "/name") == *wanted))
      return index;
  }
  throw Error(ErrorKind::invalid_argument,
              concat("the Pod template has no container named ", quote(wanted.value_or("")), " (", key, ')'));
}

void set_metadata(json::object& metadata, const Conf& conf, Role role) {
  for (const auto& [name, value] : settings_under(conf, key_for(role, "label."))) {
    if (Application().labels(role).contains(name) || name == "spark-exec-id") {
      throw Error(ErrorKind::invalid_argument, concat(key_for(role, "label."), name, " is Iskra's to set"));
    }
    object_in(metadata, "labels")[name] = value;
  }
  for (const auto& [name, value] : settings_under(conf, key_for(role, "annotation."))) {
    object_in(metadata, "annotations")[name] = value;
  }
}

void set_pod_options(json::object& spec, const Conf& conf, Role role) {
  spec["restartPolicy"] = "Never";
  // The first process of a container is deaf to the signals it has no handler for, and must reap orphans.
  if (value_at(spec, "/hostPID") != true) spec.emplace("shareProcessNamespace", true);
  // A namespace with many Services would fill the environment.
  spec.emplace("enableServiceLinks", false);

  auto account = conf.find(concat("spark.kubernetes.authenticate.", name_of(role), ".serviceAccountName"));
  if (!account && !spec.contains("serviceAccountName") && !spec.contains("serviceAccount")) {
    account = conf.find("spark.kubernetes.authenticate.driver.serviceAccountName");
  }
  if (account) {
    spec.erase("serviceAccount");
    spec["serviceAccountName"] = *account;
  }
  // An executor never calls the API server, and the driver's account may create Pods.
  if (role == Role::executor) spec.emplace("automountServiceAccountToken", false);

  if (const auto name = conf.find(key_for(role, "scheduler.name"))) spec["schedulerName"] = *name;
  for (const std::string& prefix :
       {std::string("spark.kubernetes.node.selector."), key_for(role, "node.selector.")}) {
    for (const auto& [name, value] : settings_under(conf, prefix))
      object_in(spec, "nodeSelector")[name] = value;
  }
  for (const std::string& name :
       comma_list(conf.find("spark.kubernetes.container.image.pullSecrets").value_or(""))) {
    put_named(list_in(spec, "imagePullSecrets"), {{"name", name}});
  }
}

void set_image(json::object& container, const Conf& conf, Role role) {
  if (const auto image = conf.find(key_for(role, "container.image"))) container["image"] = *image;
  if (text_at(container, "/image").empty()) {
    throw Error(ErrorKind::invalid_argument,
                concat("the ", name_of(role), " has no image: set spark.kubernetes.container.image"));
  }
  const std::string key = "spark.kubernetes.container.image.pullPolicy";
  if (container.contains("imagePullPolicy") && !conf.contains(key)) return;
  for (const std::string_view policy : {"Always", "Never", "IfNotPresent"}) {
    if (lower_case(policy) == lower_case(trim(conf.get(key)))) container["imagePullPolicy"] = policy;
  }
}

void set_resources(json::object& container, const Conf& conf, Role role) {
  const ProcessResources wanted = role == Role::driver ? driver_resources(conf) : executor_resources(conf);
  json::object& resources = object_in(container, "resources");
  object_in(resources, "requests")["cpu"] =
      conf.find(key_for(role, "request.cores")).value_or(concat(wanted.cores));
  object_in(resources, "requests")["memory"] = concat(wanted.memory_mib, "Mi");
  object_in(resources, "limits")["memory"] = concat(wanted.memory_mib, "Mi");
  if (const auto limit = conf.find(key_for(role, "limit.cores")))
    object_in(resources, "limits")["cpu"] = *limit;
}

void set_secret_variables(json::object& container, const Conf& conf, Role role) {
  const std::string prefix = key_for(role, "secretKeyRef.");
  for (const auto& [name, value] : settings_under(conf, prefix)) {
    const std::size_t colon = value.find(':');
    if (colon == value.npos) {
      throw Error(ErrorKind::invalid_argument,
                  concat(prefix, one_line(name), " must have the form SECRET:KEY"));
    }
    const json::object reference{{"name", value.substr(0, colon)}, {"key", value.substr(colon + 1)}};
    set_variable_from(container, name, {{"secretKeyRef", reference}});
  }
}

void set_launch(json::object& spec, json::object& container, const Conf& conf) {
  // The files are root's, so a process of another user reads them through the Pod's group or as anyone.
  // No other container has them, and on the node only root can enter the kubelet's directory.
  const int mode = value_at(spec, "/securityContext/fsGroup").is_null() ? 0444 : 0440;
  mount_volume(spec, container, launch_volume, {{"secret", json::object{{"defaultMode", mode}}}},
               {{"mountPath", secret_directory}, {"readOnly", true}});
  set_variable(container, launch_file_variable, join_path(secret_directory, launch_entry));
  set_variable(container, local_directories_variable, mount_scratch(spec, container, conf));
  const auto set_from_pod = [&container](std::string_view name, std::string_view field) {
    set_variable_from(container, name, {{"fieldRef", json::object{{"fieldPath", field}}}});
  };
  set_from_pod(host_variable, "spec.nodeName");
  set_from_pod(advertised_address_variable, "status.podIP");
  set_from_pod("ISKRA_NAMESPACE", "metadata.namespace");
  set_from_pod("ISKRA_POD", "metadata.name");
  put_named(list_in(container, "env"),
            {{"name", log_variable}, {"value", "kubectl logs --namespace $(ISKRA_NAMESPACE) $(ISKRA_POD)"}});
  if (!container.contains("workingDir")) {
    mount_volume(spec, container, "iskra-work", {{"emptyDir", json::object()}},
                 {{"mountPath", work_directory}});
    container["workingDir"] = work_directory;
    set_variable(container, own_directory_variable, "1");
  }
  container["terminationMessagePath"] = termination_log;
  container["terminationMessagePolicy"] = "FallbackToLogsOnError";
}

/// It has the main container's variables, mounts and rights, so that proxies and quotas hold for it too.
json::object download_container(const json::object& main, const Conf& conf) {
  json::object container{{"name", "iskra-download"}};
  for (const char* field : {"image", "imagePullPolicy", "env", "envFrom", "volumeMounts", "resources",
                            "securityContext", "terminationMessagePolicy"}) {
    if (const json::value* value = main.if_contains(field)) container[field] = *value;
  }
  if (const auto image = conf.find("spark.iskra.kubernetes.download.image")) container["image"] = *image;
  container["workingDir"] = bundle_directory;
  // The URL is a credential, so it stays off the command line.
  set_command(container,
              {"/bin/sh", "-c",
               concat("command -v curl >/dev/null || { echo 'The image has no curl to download the "
                      "application with. Set spark.iskra.kubernetes.download.image.' >&2; exit 127; }\n"
                      "curl --fail --silent --show-error --location --globoff --retry 4 "
                      "--retry-connrefused --connect-timeout 20 --speed-time 60 --config ",
                      join_path(secret_directory, download_entry),
                      " --output .bundle.tar && tar -xof .bundle.tar && rm .bundle.tar")});
  return container;
}

void set_program(json::object& spec, json::object& container, const Conf& conf,
                 const ProgramSource& program) {
  switch (program.kind) {
    case ProgramSource::Kind::image:
      return set_command(container, {program.path});
    case ProgramSource::Kind::mounted_bundle:
      // No error, since an admission webhook may add the volume.
      if (!is_mounted(container, program.path)) {
        log_warning("the Pods have no volume at ", parent_path(parent_path(program.path)),
                    ", where spark.kubernetes.file.upload.path puts the application. Mount one with "
                    "spark.kubernetes.driver.volumes.* and spark.kubernetes.executor.volumes.*");
      }
      return set_command(container, bundle_command(program.path));
    case ProgramSource::Kind::downloaded_bundle:
      mount_volume(spec, container, "iskra-bundle", {{"emptyDir", json::object()}},
                   {{"mountPath", bundle_directory}});
      list_in(spec, "initContainers").push_back(download_container(container, conf));
      return set_command(container, bundle_command(bundle_directory));
  }
}

/// Spark's placeholders.
void fill_in(json::value& value, const std::string& application, const std::string& executor) {
  std::string text = text_at(value, "");
  if (text.empty()) return;
  text = replace_all(text, "{{APP_ID}}", application);
  value = replace_all(replace_all(text, "{{EXECUTOR_ID}}", executor), "SPARK_EXECUTOR_ID", executor);
}

json::object node_requirement(std::string_view key, std::string_view test, const std::string& value) {
  return {{"key", key}, {"operator", test}, {"values", json::array(1, json::value(value))}};
}

void set_placement(json::object& spec, const std::string& id, const ExecutorPlacement& placement) {
  const auto affinity = [&spec]() -> json::object& {
    return object_in(object_in(spec, "affinity"), "nodeAffinity");
  };
  if (!placement.excluded_hosts.empty()) {
    // A node must match one of the terms, so each gets the exclusions.
    json::array& terms =
        list_in(object_in(affinity(), "requiredDuringSchedulingIgnoredDuringExecution"), "nodeSelectorTerms");
    if (terms.empty()) terms.emplace_back(json::object());
    for (json::value& term : terms) {
      for (const std::string& host : placement.excluded_hosts) {
        if (!term.is_object()) continue;
        list_in(term.get_object(), "matchFields").push_back(node_requirement("metadata.name", "NotIn", host));
      }
    }
  }
  const auto preferred = placement.preferred_hosts.find(id);
  if (preferred == placement.preferred_hosts.end()) return;
  for (const std::string& host : preferred->second) {
    // The server refuses what cannot be a node's name, and a store may name its hosts otherwise.
    const std::string name = lower_case(host);
    if (replace_all(name, ".", "-") != label_form(name, 253)) continue;
    const json::array fields(1, node_requirement("metadata.name", "In", name));
    list_in(affinity(), "preferredDuringSchedulingIgnoredDuringExecution")
        .push_back(json::object{{"weight", 50}, {"preference", json::object{{"matchFields", fields}}}});
  }
}

}  // namespace

json::object read_pod_template(const Conf& conf, Role role) {
  const std::string key = key_for(role, "podTemplateFile");
  const std::optional<std::string> path = conf.find(key);
  if (!path) return {};
  try {
    const json::value pod = read_yaml_file(local_file_system()->absolute(*path), Scalars::typed);
    const std::string kind = text_at(pod, "/kind");
    if (!pod.is_object() || (!kind.empty() && kind != "Pod")) {
      throw Error(ErrorKind::invalid_argument, concat(*path, " holds no Pod"));
    }
    return pod.get_object();
  } catch (const Error& error) {
    throw Error(error.kind(), concat(key, ": ", error.what()));
  }
}

PodSpec::PodSpec(const Conf& conf, Role role, json::object pod_template, const ProgramSource& program)
    : pod_(std::move(pod_template)) {
  pod_.erase("status");
  pod_["apiVersion"] = "v1";
  pod_["kind"] = "Pod";
  // A template that `kubectl get` printed has the identity of another Pod.
  json::object metadata;
  for (const char* part : {"labels", "annotations"}) {
    metadata[part] = object_in(object_in(pod_, "metadata"), part);
  }
  set_metadata(metadata, conf, role);

  json::object& spec = object_in(pod_, "spec");
  set_pod_options(spec, conf, role);
  container_ = choose_container(list_in(spec, "containers"), conf, role);
  json::object container = list_in(spec, "containers")[container_].get_object();
  container.emplace("name", name_of(role));
  set_image(container, conf, role);
  set_resources(container, conf, role);
  set_secret_variables(container, conf, role);
  mount_configured_volumes(spec, container, conf, role);
  set_launch(spec, container, conf);
  set_program(spec, container, conf, program);

  object_in(metadata, "annotations")["kubectl.kubernetes.io/default-container"] = container["name"];
  list_in(spec, "containers")[container_] = std::move(container);
  pod_["metadata"] = std::move(metadata);
}

json::object PodSpec::named(const json::object& metadata, const std::string& secret,
                            const std::string& executor) const {
  json::object pod = pod_;
  json::object& own = object_in(pod, "metadata");
  const std::string application = text_at(metadata.at("labels"), "/spark-app-selector");
  for (const char* part : {"labels", "annotations"}) {
    for (auto& entry : object_in(own, part)) fill_in(entry.value(), application, executor);
  }
  for (const auto& field : metadata) own.emplace(field.key(), field.value());
  for (const auto& label : metadata.at("labels").as_object())
    object_in(own, "labels")[label.key()] = label.value();

  for (json::value& volume : list_in(object_in(pod, "spec"), "volumes")) {
    if (text_at(volume, "/name") == launch_volume)
      object_in(volume.get_object(), "secret")["secretName"] = secret;
    json::error_code missing;
    if (json::value* claim = volume.find_pointer("/persistentVolumeClaim/claimName", missing)) {
      fill_in(*claim, application, executor);
    }
  }
  return pod;
}

json::object PodSpec::driver(const json::object& metadata, const std::string& secret) const {
  return named(metadata, secret, {});
}

json::object PodSpec::executor(const json::object& metadata, const std::string& secret, const std::string& id,
                               const ExecutorPlacement& placement) const {
  json::object pod = named(metadata, secret, id);
  object_in(object_in(pod, "metadata"), "labels")["spark-exec-id"] = id;
  json::object& spec = object_in(pod, "spec");
  set_variable(list_in(spec, "containers")[container_].get_object(), executor_id_variable, id);
  set_placement(spec, id, placement);
  return pod;
}

}  // namespace iskra::detail::kubernetes
