#include "deploy/kubernetes/executor_owner.hpp"

#include <iskra/base/log.hpp>

#include "config/values.hpp"

namespace iskra::detail::kubernetes {
namespace {

std::string own_secret_entry(std::string_view name) {
  return local_file_system()->read_file(join_path(secret_directory, name));
}

json::object executor_template(const Conf& conf) {
  if (!is_cluster_mode(conf)) return read_pod_template(conf, Role::executor);
  return parse_json(own_secret_entry(executor_template_entry), "the executors' Pod template").as_object();
}

}  // namespace

ExecutorOwner::ExecutorOwner(const Conf& conf, const Api& api, Application application, Shipment& shipment,
                             std::string launch_file)
    : conf_(conf),
      application_(std::move(application)),
      shipment_(shipment),
      launch_file_(std::move(launch_file)),
      is_in_cluster_(is_cluster_mode(conf)),
      term_(conf.get_duration("spark.iskra.kubernetes.leaseDuration")),
      upload_(shipment.is_on_nodes() ? std::nullopt : std::make_optional<Upload>(conf, api, application_.id)),
      spec_(conf, Role::executor, executor_template(conf),
            upload_ ? upload_->source() : ProgramSource{ProgramSource::Kind::image, shipment.executable()}) {}

void ExecutorOwner::maintain(const Api& api) {
  const Instant now = std::chrono::steady_clock::now();
  if (lease_ && now >= renew_at_) {
    if (!lease_->renew(api, term_)) {
      log_warning(
          "the Job that owns the executors has gone, so they are started anew. It lapses if the driver "
          "cannot reach Kubernetes for ",
          term_, " (spark.iskra.kubernetes.leaseDuration)");
      lease_.reset();
      secret_ = nullptr;
      ++lapses_;
    } else if (!secret_.is_null()) {
      // An empty patch tells whether it is still there.
      secret_ = api.patch(Resource::secrets, text_at(secret_, "/metadata/name"), {});
    }
    renew_at_ = now + term_ / 5;
  }
  if (secret_.is_null()) create(api);
}

void ExecutorOwner::create(const Api& api) {
  const std::string name = concat(application_.id, "-executors", lapses_ == 0 ? "" : concat('-', lapses_));
  if (!lease_) {
    json::value driver;
    if (const auto pod = conf_.find("spark.kubernetes.driver.pod.name")) {
      driver = api.find(Resource::pods, *pod);
      if (driver.is_null()) {
        throw Error(ErrorKind::not_found,
                    concat("the namespace ", quote(api.namespace_name()), " has no Pod ", quote(*pod),
                           " (spark.kubernetes.driver.pod.name)"));
      }
    }
    const json::object metadata = application_.metadata(Role::executor, name, driver);
    // Nothing renews it during the upload.
    const Duration first_term = upload_ && !is_in_cluster_ ? term_ + std::chrono::hours(1) : term_;
    lease_ = Lease::create(api, metadata, spec_.executor(metadata, name, "0", {}), first_term);
  }

  std::map<std::string, std::string> files{{launch_entry, launch_file_}};
  if (upload_ && !is_in_cluster_) upload_->put(api, shipment_);
  if (upload_ && upload_->is_remote()) files[download_entry] = download_line();
  lease_->renew(api, term_);
  renew_at_ = std::chrono::steady_clock::now() + term_ / 5;
  secret_ = api.create(Resource::secrets,
                       secret_with(application_.metadata(Role::executor, name, lease_->job()), files));
}

std::string ExecutorOwner::download_line() {
  signed_at_ = std::chrono::steady_clock::now();
  try {
    return upload_ ? upload_->download_line() : std::string();
  } catch (const Error& error) {
    if (!is_in_cluster_) throw;
    log_info("executors download the application by the URL that iskra-submit made, since: ", error.what());
    return own_secret_entry(download_entry);
  }
}

std::string ExecutorOwner::pod_name(const std::string& executor) const {
  return concat(conf_.find("spark.kubernetes.executor.podNamePrefix").value_or(application_.id), "-exec-",
                executor);
}

http::Fields ExecutorOwner::pod_selector(const std::string& executor) const {
  http::Fields selector = application_.selector(Role::executor);
  selector.front().second += ",spark-exec-id=" + executor;
  return selector;
}

json::object ExecutorOwner::pod(const Api& api, const std::string& executor,
                                const ExecutorPlacement& placement) {
  const std::string secret = text_at(secret_, "/metadata/name");
  // A signature ends with the credentials that made it, which may last no more than 15 minutes.
  if (upload_ && upload_->is_remote() &&
      std::chrono::steady_clock::now() - signed_at_ > std::chrono::minutes(2)) {
    api.patch(Resource::secrets, secret, {{"stringData", json::object{{download_entry, download_line()}}}});
  }
  return spec_.executor(application_.metadata(Role::executor, pod_name(executor), secret_), secret, executor,
                        placement);
}

void ExecutorOwner::release(const Api& api) {
  if (!lease_) return;
  if (upload_ && !is_in_cluster_) remove_upload(conf_, application_.id, upload_->directory());
  if (secret_.is_null() || conf_.get_bool("spark.kubernetes.executor.deleteOnTermination"))
    return lease_->end(api);
  api.patch(Resource::secrets, text_at(secret_, "/metadata/name"), {{"data", nullptr}});
  lease_->renew(api, conf_.get_duration("spark.iskra.kubernetes.retention"));
}

}  // namespace iskra::detail::kubernetes
