#include "deploy/kubernetes/submitter.hpp"

#include <iskra/base/log.hpp>

#include <cstdio>
#include <thread>

#include "config/values.hpp"
#include "deploy/kubernetes/lease.hpp"
#include "deploy/kubernetes/upload.hpp"
#include "deploy/kubernetes/waiting.hpp"

namespace iskra::detail::kubernetes {
namespace {

using namespace std::chrono_literals;

constexpr const char* upload_annotation = "iskra-upload";

void write_output(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  std::fflush(stdout);
}

/// The timestamp is the end of the grace period. A Pod on a node that has gone stays for long after it.
bool is_still_ending(const json::value& pod, const PodState& state) {
  const auto deadline = parse_timestamp(text_at(pod, "/metadata/deletionTimestamp"));
  return deadline && state.has_started && !state.exit_code &&
         std::chrono::system_clock::now() < *deadline + 30s;
}

ApplicationReport report_of(const json::value& pod, const PodState& state) {
  using State = ApplicationReport::State;
  ApplicationReport report;
  report.diagnostics = state.reason;
  switch (state.phase) {
    case PodState::Phase::waiting:
    case PodState::Phase::stuck:
      break;
    case PodState::Phase::running:
      report.state = State::running;
      break;
    case PodState::Phase::ended:
      report.state = state.exit_code == 0 ? State::succeeded : State::failed;
      report.exit_code = state.exit_code;
      report.diagnostics = state.is_out_of_memory
                               ? "the driver's Pod was OOMKilled. Raise spark.driver.memory or "
                                 "spark.driver.memoryOverhead"
                               : std::string(trim(state.last_output));
      break;
    case PodState::Phase::rejected:
      report.state = State::failed;
      report.diagnostics =
          concat("the driver's Pod ", state.has_started ? "was ended: " : "cannot start: ", state.reason);
      break;
    case PodState::Phase::taken:
      report.state = is_still_ending(pod, state) ? State::running : State::killed;
      report.diagnostics = "the driver's Pod: " + state.reason;
      break;
  }
  return report;
}

}  // namespace

std::string driver_objects_name(const std::string& application_id) { return application_id + "-driver"; }

std::string Submitter::submit(Shipment& shipment) {
  const Application application{new_application_id(conf_), conf_.find("spark.app.name").value_or("")};
  const std::string name = driver_objects_name(application.id);
  const std::string pod_name = conf_.find("spark.kubernetes.driver.pod.name").value_or(name);
  Conf driver_conf = without_api_credentials(conf_);
  driver_conf.set(submitted_id_key, application.id)
      .set("spark.kubernetes.driver.pod.name", pod_name)
      .set("spark.kubernetes.namespace", api_.namespace_name());

  const ProgramSource in_image{ProgramSource::Kind::image, shipment.executable()};
  std::optional<Upload> upload;
  if (!shipment.is_on_nodes() || shipment.has_files()) {
    upload.emplace(conf_, api_, application.id).describe(driver_conf);
    upload_directory_ = upload->directory();
  }
  const PodSpec spec(conf_, Role::driver, read_pod_template(conf_, Role::driver),
                     upload ? upload->source() : in_image);
  const json::object executor_template = read_pod_template(conf_, Role::executor);
  // Made only so that a mistake in its settings shows now.
  const PodSpec executors(conf_, Role::executor, executor_template, in_image);

  const Interruption interruption;
  const Api api = api_.until(interruption.token());
  // Each object has its owner from the start, so this process may die at any point.
  const json::object metadata = application.metadata(Role::driver, name, nullptr);
  const Lease lease = Lease::create(api, metadata, spec.driver(metadata, name),
                                    conf_.get_duration("spark.iskra.kubernetes.retention"));
  try {
    std::map<std::string, std::string> files{
        {launch_entry, shipment.driver_launch_file(driver_conf, "spark.kubernetes.driverEnv.")},
        {executor_template_entry, json::serialize(executor_template)}};
    if (upload) upload->put(api, shipment);
    if (upload && upload->is_remote()) files[download_entry] = upload->download_line();
    api.create(Resource::secrets, secret_with(application.metadata(Role::driver, name, lease.job()), files));

    json::object pod = spec.driver(application.metadata(Role::driver, pod_name, lease.job()), name);
    if (upload) object_in(object_in(pod, "metadata"), "annotations")[upload_annotation] = upload_directory_;
    api.create(Resource::pods, pod);
  } catch (const Error&) {
    remove_everything(api_.impatient(), application.id, upload_directory_);
    throw;
  }
  application_id_ = application.id;
  read_warning_at_ = std::chrono::steady_clock::now() + 3s;
  return id_ = concat(api_.namespace_name(), ':', pod_name);
}

Submitter::Driver Submitter::find_driver(const std::string& id) const {
  const std::size_t colon = id.find(':');
  const std::string name = id.substr(colon + 1);
  Driver driver{colon == id.npos ? api_ : api_.in_namespace(id.substr(0, colon)), nullptr};
  try {
    if (!name.empty() && name.find('/') == name.npos) driver.pod = driver.api.find(Resource::pods, name);
  } catch (const ApiError& error) {
    // A server that is starting refuses everybody until it has read the roles.
    if (id != id_ || !log_) throw;
    throw Error(ErrorKind::unreachable, error.what());
  }
  // Another application may have taken the name since.
  if (id == id_ && application_id_of(driver.pod) != application_id_) driver.pod = nullptr;
  const bool is_driver = !application_id_of(driver.pod).empty() &&
                         text_at(driver.pod, "/metadata/labels/spark-role") == "driver";
  if (is_driver || id == id_) return driver;
  throw Error(
      ErrorKind::not_found,
      concat("the namespace ", quote(driver.api.namespace_name()), " has no driver's Pod named ", quote(name),
             ". An id has the form NAMESPACE:POD, and is forgotten once that Pod is deleted"));
}

ApplicationReport Submitter::status(const std::string& id) {
  const Driver driver = find_driver(id);
  if (driver.pod.is_null()) {
    return {.state = ApplicationReport::State::killed, .diagnostics = "the driver's Pod was deleted"};
  }
  const PodState state = state_of(driver.pod);
  ApplicationReport report = report_of(driver.pod, state);
  if (state.phase == PodState::Phase::waiting && !state.node.empty()) {
    if (const Instant now = std::chrono::steady_clock::now(); now >= read_warning_at_) {
      warning_ = last_warning(driver.api, driver.pod);
      read_warning_at_ = now + 3s;
    }
    if (!warning_.empty()) report.diagnostics = warning_;
  }
  if (!state.node.empty()) report.details.emplace_back("node", state.node);
  report.details.emplace_back("output", concat("kubectl logs --namespace ", driver.api.namespace_name(), ' ',
                                               text_at(driver.pod, "/metadata/name")));
  if (id == id_) follow(driver.pod, state, report);
  return report;
}

void Submitter::follow(const json::value& pod, const PodState& state, ApplicationReport& report) {
  const Instant now = std::chrono::steady_clock::now();
  stuck_since_ =
      state.phase == PodState::Phase::stuck ? stuck_since_.value_or(now) : std::optional<Instant>();
  if (stuck_since_ && now - *stuck_since_ >= conf_.get_duration("spark.iskra.kubernetes.startTimeout")) {
    report.state = ApplicationReport::State::failed;
    report.diagnostics =
        concat("the driver's Pod cannot start: ", state.reason, " (spark.iskra.kubernetes.startTimeout)");
  }
  if (state.has_started && !log_ && conf_.get_bool("spark.kubernetes.submission.waitAppCompletion")) {
    log_ = std::make_unique<LogFollower>(api_, text_at(pod, "/metadata/name"), state.container, write_output);
  }
  // The output has its last words already.
  if (log_ && state.phase == PodState::Phase::ended && !state.is_out_of_memory) {
    report.diagnostics = concat("the driver exited with status ", state.exit_code.value_or(1));
  }
}

void Submitter::kill(const std::string& id) {
  const Driver driver = find_driver(id);
  if (driver.pod.is_null()) return;
  // The driver first, so that it ends by its signal and not for the loss of its executors.
  const std::string name = text_at(driver.pod, "/metadata/name");
  driver.api.remove(Resource::pods, name);
  const auto deadline = std::chrono::steady_clock::now() + 40s;
  for (bool has_told = false; std::chrono::steady_clock::now() < deadline;
       std::this_thread::sleep_for(200ms)) {
    const json::value pod = driver.api.find(Resource::pods, name);
    if (!is_still_ending(pod, state_of(pod))) break;
    if (deadline - std::chrono::steady_clock::now() < 35s && !std::exchange(has_told, true)) {
      log_warning("waiting for the driver in Pod ", name, " to end");
    }
  }
  remove_everything(driver.api, application_id_of(driver.pod),
                    text_at(driver.pod, concat("/metadata/annotations/", upload_annotation)));
}

void Submitter::ended() {
  if (id_.empty()) return;
  if (log_) log_->finish();
  const bool has_run = std::exchange(log_, nullptr) != nullptr;
  const bool keeps_executors = !conf_.get_bool("spark.kubernetes.executor.deleteOnTermination");
  if (!has_run || (!keeps_executors && conf_.get_bool("spark.iskra.kubernetes.driver.deleteOnTermination"))) {
    return remove_everything(api_, application_id_, upload_directory_);
  }
  remove_upload(conf_, application_id_, upload_directory_);
  try {
    api_.remove(Resource::secrets, driver_objects_name(application_id_));
  } catch (const Error& error) {
    log_warning(error.what());
  }
}

void Submitter::remove_everything(const Api& api, const std::string& application_id,
                                  const std::string& upload) const {
  remove_upload(conf_, application_id, upload);
  try {
    const Application application{application_id, {}};
    api.remove_all(Resource::jobs, application.selector());
    // The garbage collector would give each Pod its full grace period, one owner after the other.
    api.remove_all(Resource::pods, application.selector(), 1);
  } catch (const Error& error) {
    log_warning("Kubernetes will remove the application's objects once their Jobs have lapsed, since Iskra ",
                error.what());
  }
}

}  // namespace iskra::detail::kubernetes
