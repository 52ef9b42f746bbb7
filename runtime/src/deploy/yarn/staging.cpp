#include "deploy/yarn/staging.hpp"

#include <iskra/base/log.hpp>

#include <cstdlib>

#include "deploy/cluster_manager.hpp"
#include "deploy/yarn/client.hpp"
#include "deploy/yarn/ids.hpp"

namespace iskra::detail::yarn {
namespace {

constexpr const char* staging_root_key = "spark.iskra.internal.yarn.stagingRoot";
constexpr const char* bundle_path_key = "spark.iskra.internal.yarn.bundle";
constexpr const char* bundle_size_key = "spark.iskra.internal.yarn.bundleSize";
constexpr const char* bundle_time_key = "spark.iskra.internal.yarn.bundleTime";
/// A file that keeps every process from removing its directory, whatever its own settings.
constexpr std::string_view preserved_mark = "preserved";
constexpr std::string_view staged_launch_file = "launch";

wire::LocalResource::Url url_of(std::string_view path) {
  wire::LocalResource::Url url;
  const std::string_view scheme = scheme_of(path);
  url.set_scheme(scheme.empty() ? "file" : std::string(scheme));
  url.set_port(-1);
  if (!scheme.empty()) {
    path.remove_prefix(scheme.size() + 3);
    const std::string_view authority = path.substr(0, path.find('/'));
    path.remove_prefix(authority.size());
    if (authority.find(':') != authority.npos && !authority.ends_with(']')) {
      const RpcAddress address = RpcAddress::parse(authority);
      url.set_host(address.host);
      url.set_port(address.port);
    } else if (!authority.empty()) {
      url.set_host(std::string(authority));
    }
  }
  url.set_path(std::string(path));
  return url;
}

wire::LocalResource resource_of(const FileStatus& file, wire::LocalResource::Type type) {
  wire::LocalResource resource;
  *resource.mutable_url() = url_of(file.path);
  resource.set_size(static_cast<std::int64_t>(file.size));
  // A NodeManager refuses the file if this is off by a millisecond.
  resource.set_modified_ms(file.modified_ms);
  resource.set_type(type);
  resource.set_visibility(wire::LocalResource::APPLICATION);
  return resource;
}

FileStatus close_staged(FileSystem& files, WritableFile& file, const std::string& path) {
  file.close();
  const std::optional<FileStatus> status = files.status(path);
  if (!status) throw Error(ErrorKind::not_found, path + " has gone");
  return {.path = path, .size = status->size, .modified_ms = status->modified_ms};
}

}  // namespace

Staging::Staging(const Conf& conf, std::string user)
    : conf_(conf),
      user_(std::move(user)),
      files_(process_file_system(conf)),
      root_(conf.find(staging_root_key).value_or("")) {}

const std::string& Staging::root() {
  if (!root_.empty()) return root_;
  std::string base = conf_.find("spark.yarn.stagingDir").value_or("");
  if (!base.empty()) {
    // As in Spark, users share that directory.
    base = join_path(files_->resolve(base), user_);
  } else {
    base = files_->resolve("/user/" + user_);
    const char* home = std::getenv("HOME");
    if (!files_->is_remote(base) && home != nullptr) base = home;
  }
  if (files_->object_store(base) != nullptr) {
    throw Error(ErrorKind::invalid_argument,
                concat("the application's key cannot be staged under ", base, ", which all who may read the ",
                       "bucket could read. Set spark.yarn.stagingDir to HDFS or a shared disk"));
  }
  if (!files_->is_remote(base)) base = local_file_system()->absolute(base);
  return root_ = join_path(base, ".iskraStaging");
}

void Staging::stage(const wire::ApplicationId& application, const Bundle& bundle, Conf& conf) {
  const std::string directory = join_path(root(), name_of(application));
  const std::string path = join_path(directory, "bundle.tar");
  try {
    files_->create_directories(root());
    if (!files_->create_private_directory(directory)) {
      throw Error(ErrorKind::already_exists, directory + " exists already");
    }
    if (conf_.get_bool("spark.yarn.preserve.staging.files"))
      files_->write_file(join_path(directory, preserved_mark), "");
    const std::unique_ptr<WritableFile> file = files_->create_private(path);
    bundle.write_tar([&](std::string_view piece) { file->append(piece); });
    const FileStatus status = close_staged(*files_, *file, path);
    conf.set(staging_root_key, root());
    conf.set(bundle_path_key, path);
    conf.set(bundle_size_key, concat(status.size));
    conf.set(bundle_time_key, concat(status.modified_ms));
  } catch (const Error& error) {
    throw Error(error.kind(), concat("the application cannot be staged under ", root(),
                                     " (spark.yarn.stagingDir): ", error.what()));
  }
}

wire::LocalResource Staging::stage_launch_file(const wire::ApplicationId& application,
                                               std::string_view text) {
  const std::string path = join_path(join_path(root(), name_of(application)), staged_launch_file);
  const std::unique_ptr<WritableFile> file = files_->create_private(path);
  file->append(text);
  return resource_of(close_staged(*files_, *file, path), wire::LocalResource::FILE);
}

void Staging::remove(const wire::ApplicationId& application) {
  try {
    const std::string directory = join_path(root(), name_of(application));
    const bool is_preserved = files_->status(join_path(directory, preserved_mark)).has_value();
    files_->remove(is_preserved ? join_path(directory, staged_launch_file) : directory);
  } catch (const Error& error) {
    if (root_.empty()) return;  // Nothing can have been staged.
    log_warning("the staging directory of ", name_of(application), " may remain: ", error.what());
  }
}

void Staging::sweep(Client& client, const wire::ApplicationId& own) {
  constexpr int most_questions = 32;
  const auto is_left_over = [&](const wire::ApplicationId& application, const FileStatus& directory) {
    try {
      return has_ended(client.report(application));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
      // It may be another cluster's, or on its way to being submitted.
      const auto age = std::chrono::system_clock::now().time_since_epoch() -
                       std::chrono::milliseconds(directory.modified_ms);
      return application.cluster_timestamp() == own.cluster_timestamp() && age > std::chrono::hours(24);
    }
  };
  try {
    int questions = 0;
    const std::vector<FileStatus> directories = files_->list(root());
    for (auto each = directories.rbegin(); each != directories.rend() && questions < most_questions; ++each) {
      const auto application = parse_application_id(std::string(file_name(each->path)));
      if (!application || name_of(*application) == name_of(own)) continue;
      ++questions;
      if (is_left_over(*application, *each)) remove(*application);
    }
  } catch (const Error& error) {
    log_info("old staging directories may remain: ", error.what());
  }
}

wire::LocalResource staged_bundle(const Conf& conf) {
  return resource_of({.path = conf.get(bundle_path_key),
                      .size = static_cast<std::uint64_t>(conf.get_int(bundle_size_key)),
                      .modified_ms = conf.get_int(bundle_time_key)},
                     wire::LocalResource::ARCHIVE);
}

}  // namespace iskra::detail::yarn
