#include "deploy/kubernetes/upload.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <iskra/base/log.hpp>

#include <random>
#include <set>

#include "deploy/process.hpp"

namespace iskra::detail::kubernetes {
namespace {

constexpr const char* upload_path_key = "spark.kubernetes.file.upload.path";
constexpr const char* uploaded_bundle_key = "spark.iskra.internal.kubernetes.bundle";
constexpr auto longest_signature = std::chrono::hours(7 * 24);

/// Several clusters may share one upload path, and each can speak only for its own applications.
std::string upload_prefix(const Api& api) { return concat("iskra-", api.fingerprint(), '-'); }

std::string unguessable_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

Upload::Upload(const Conf& conf, const Api& api, const std::string& application_id)
    : files_(process_file_system(conf)),
      bundle_(conf.find(uploaded_bundle_key).value_or("")),
      pod_root_(conf.find("spark.iskra.kubernetes.upload.mountPath").value_or("")) {
  if (bundle_.empty()) {
    const std::optional<std::string> path = conf.find(upload_path_key);
    if (!path) {
      throw Error(ErrorKind::invalid_argument,
                  concat("the Pods cannot get the application or its files. Set ", upload_path_key,
                         " to S3, HDFS or a directory that the Pods mount, or put them in the image and name "
                         "the program there as local:///PATH"));
    }
    const std::string root = files_->resolve(*path);
    bundle_ = join_path(join_path(root, upload_prefix(api) + application_id),
                        files_->is_remote(root) ? "bundle.tar" : unguessable_name());
  }
  is_remote_ = files_->is_remote(bundle_);
}

ProgramSource Upload::source() const {
  if (is_remote_) return {ProgramSource::Kind::downloaded_bundle, {}};
  if (pod_root_.empty()) return {ProgramSource::Kind::mounted_bundle, bundle_};
  return {ProgramSource::Kind::mounted_bundle,
          join_path(join_path(pod_root_, file_name(directory())), file_name(bundle_))};
}

void Upload::put(const Api& api, Shipment& application) const {
  if (files_->status(bundle_)) return;
  const Bundle& bundle = application.bundle();
  log_info("uploading ", bundle.bytes() >> 20, " MiB to ", directory());
  files_->create_directories(std::string(parent_path(directory())));
  files_->create_private_directory(directory());
  if (is_remote_) {
    const std::unique_ptr<WritableFile> file = files_->create_private(bundle_);
    bundle.write_tar([&](std::string_view piece) {
      api.throw_if_stopped();
      file->append(piece);
    });
    file->close();
  } else {
    bundle.write_directory(bundle_);
    // The Pods may run as any user. Others can pass through, but cannot learn the name to pass to.
    if (chmod(directory().c_str(), 0711) != 0)
      throw_system_error("cannot open " + directory() + " to the Pods");
  }
  sweep(api);
}

void Upload::sweep(const Api& api) const {
  try {
    // In this order: an upload that is listed here had its Job before.
    const std::vector<FileStatus> uploads = files_->list(std::string(parent_path(directory())));
    if (uploads.size() < 2) return;
    const std::string prefix = upload_prefix(api);
    std::set<std::string, std::less<>> in_use;
    for (const json::value& job : api.list(Resource::jobs, any_application()).items) {
      in_use.insert(prefix + application_id_of(job));
    }
    for (const FileStatus& upload : uploads) {
      const std::string_view name = file_name(upload.path);
      if (!name.starts_with(prefix) || in_use.contains(name)) continue;
      try {
        files_->remove(upload.path);
      } catch (const Error& error) {
        log_debug("an old upload stays, perhaps another user's: ", error.what());
      }
    }
  } catch (const Error& error) {
    log_warning("cannot look for old uploads to remove: ", error.what());
  }
}

void Upload::describe(Conf& conf) const { conf.set(uploaded_bundle_key, bundle_); }

std::string Upload::download_line() const {
  // Signing asks no server, so it would succeed with credentials that cannot read the file.
  if (!files_->status(bundle_)) throw Error(ErrorKind::not_found, concat(bundle_, " has been removed"));
  // Being percent-encoded, a URL has nothing that curl's quotes would change.
  return concat("url = \"", files_->download_url(bundle_, longest_signature), "\"\n");
}

void remove_upload(const Conf& conf, const std::string& application_id, const std::string& directory) {
  const std::string_view name = file_name(directory);
  if (!name.starts_with("iskra-") || !name.ends_with('-' + application_id)) return;
  try {
    process_file_system(conf)->remove(directory);
  } catch (const Error& error) {
    log_warning("the uploaded application stays until the next is submitted: ", error.what());
  }
}

}  // namespace iskra::detail::kubernetes
