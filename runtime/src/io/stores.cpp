#include "io/stores.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "config/values.hpp"
#include "io/hadoop_conf.hpp"
#include "io/store_url.hpp"

#if ISKRA_WITH_HTTP
#include "io/hdfs/file_system.hpp"
#include "io/s3/file_system.hpp"
#include "io/s3/settings.hpp"
#endif

namespace iskra::detail {
namespace {

constexpr std::string_view local_mark = "file:";
constexpr std::string_view authorities_key = "iskra.store.authorities";

bool is_hdfs_scheme(std::string_view scheme) {
  return scheme == "hdfs" || scheme == "webhdfs" || scheme == "swebhdfs";
}

bool is_s3_scheme(std::string_view scheme) { return scheme == "s3" || scheme == "s3a"; }

bool is_on_store(std::string_view path) {
  const auto scheme = scheme_of(path);
  return !scheme.empty() && scheme != "file";
}

class RoutingFileSystem final : public FileSystem {
 public:
  explicit RoutingFileSystem(Conf conf) : conf_(std::move(conf)) {}

  std::string absolute(const std::string& path) override {
    const bool lacks_authority = path.starts_with("hdfs:/") && !path.starts_with("hdfs://");
    if (!lacks_authority && !is_on_store(path)) return local_->absolute(path);
    StoreUrl url = StoreUrl::parse(lacks_authority ? "hdfs://" + path.substr(5) : path).normalized();
    if (url.authority.empty()) {
      const auto home = default_store();
      if (!home || home->scheme != url.scheme || home->authority.empty()) {
        throw Error(ErrorKind::invalid_argument,
                    concat(path, is_s3_scheme(url.scheme)
                                     ? " names no bucket"
                                     : " names no NameNode, and fs.defaultFS names none for its scheme: set "
                                       "HADOOP_CONF_DIR or spark.hadoop.fs.defaultFS"));
      }
      url.authority = home->authority;
    }
    store_of(url);
    return url.text();
  }

  std::string resolve(const std::string& path) override {
    if (path.empty() || is_on_store(path) || path.starts_with("hdfs:/")) return absolute(path);
    auto home = default_store();
    if (!home) return absolute(path);
    // The mark keeps a local path local when it is resolved again.
    if (path.starts_with("file:/")) return concat(local_mark, absolute(path));
    home->path = path.starts_with('/') ? path : concat("/user/", hadoop().user(), "/", path);
    return absolute(home->text());
  }

  bool is_remote(const std::string& path) override { return is_on_store(path); }
  ObjectStore* object_store(const std::string& path) override { return at(path).object_store(path); }
  std::vector<BlockLocation> block_locations(const FileStatus& file) override {
    return at(file.path).block_locations(file);
  }
  std::string download_url(const std::string& path, Duration lifetime) override {
    return at(path).download_url(path, lifetime);
  }

  std::optional<FileStatus> status(const std::string& path) override {
    auto found = at(path).status(unmarked(path));
    if (found) found->path = path;
    return found;
  }

  std::vector<FileStatus> list(const std::string& directory) override {
    auto entries = at(directory).list(unmarked(directory));
    if (directory.starts_with("file:/")) {
      for (auto& entry : entries) entry.path = join_path(directory, file_name(entry.path));
    }
    return entries;
  }

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return at(path).open(unmarked(path));
  }
  std::unique_ptr<ReadableFile> open_as_listed(const FileStatus& file, std::uint64_t expected_end) override {
    return is_on_store(file.path) ? at(file.path).open_as_listed(file, expected_end) : open(file.path);
  }
  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return at(path).create(unmarked(path));
  }
  std::unique_ptr<WritableFile> create_private(const std::string& path) override {
    return at(path).create_private(unmarked(path));
  }
  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    return at(path).open_to_append(unmarked(path));
  }
  bool create_directory(const std::string& path) override {
    return at(path).create_directory(unmarked(path));
  }
  bool create_private_directory(const std::string& path) override {
    return at(path).create_private_directory(unmarked(path));
  }
  bool remove(const std::string& path) override { return at(path).remove(unmarked(path)); }
  void sync_directory(const std::string& directory) override {
    at(directory).sync_directory(unmarked(directory));
  }

  void rename(const std::string& from, const std::string& to) override {
    if (&at(from) != &at(to)) {
      throw Error(ErrorKind::io, concat("cannot move ", from, " to ", to, ": they are on different stores"));
    }
    at(from).rename(unmarked(from), unmarked(to));
  }

 private:
  std::string unmarked(const std::string& path) const {
    return path.starts_with("file:/") ? local_->absolute(path) : path;
  }

  FileSystem& at(const std::string& path) {
    return is_on_store(path) ? store_of(StoreUrl::parse(path)) : *local_;
  }

  const HadoopConf& hadoop() {
    const std::lock_guard lock(mutex_);
    if (!hadoop_) hadoop_ = HadoopConf::load(conf_);
    return *hadoop_;
  }

  std::optional<StoreUrl> default_store() {
    const auto named = hadoop().find("fs.defaultFS");
    return named && is_on_store(*named) ? std::optional(StoreUrl::parse(*named)) : std::nullopt;
  }

  FileSystem& store_of(const StoreUrl& url) {
    const HadoopConf& settings = hadoop();
    const std::lock_guard lock(mutex_);
    auto& store = stores_[{url.scheme, url.authority}];
    if (!store) store = make_store(url, settings);
    return *store;
  }

  std::shared_ptr<FileSystem> make_store(const StoreUrl& url,
                                         [[maybe_unused]] const HadoopConf& settings) const {
#if ISKRA_WITH_HTTP
    if (is_hdfs_scheme(url.scheme)) return hdfs::make_file_system(url, conf_, settings);
    if (is_s3_scheme(url.scheme)) return s3::make_file_system(url, conf_, settings);
#endif
    const bool is_known = is_hdfs_scheme(url.scheme) || is_s3_scheme(url.scheme);
    throw Error(ErrorKind::invalid_argument,
                concat("cannot reach ", url.text(), ": the scheme ", url.scheme,
                       is_known ? " needs a build of Iskra with ISKRA_WITH_HTTP"
                                : " is not supported; file, hdfs, webhdfs, swebhdfs, s3 and s3a are"));
  }

  const Conf conf_;
  const std::shared_ptr<FileSystem> local_ = local_file_system();
  std::mutex mutex_;
  std::optional<HadoopConf> hadoop_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<FileSystem>> stores_;
};

/// Site files also hold the passwords of Hadoop's own daemons, so only what the stores read is passed on.
void add_hdfs_settings(const HadoopConf& hadoop, Conf::Entries& settings) {
  constexpr std::array prefixes{"fs.defaultFS",
                                "dfs.nameservices",
                                "dfs.ha.namenodes.",
                                "dfs.namenode.http",
                                "dfs.namenode.rpc-address",
                                "dfs.http.policy",
                                "dfs.replication",
                                "dfs.blocksize",
                                "hadoop.security.authentication"};
  for (const char* prefix : prefixes) {
    for (const auto& key : hadoop.keys(prefix)) settings[key] = hadoop.get(key, "");
  }
  settings.emplace(HadoopConf::user_key, hadoop.user());
}

}  // namespace

std::shared_ptr<FileSystem> make_file_system(const Conf& conf) {
  return std::make_shared<RoutingFileSystem>(conf);
}

std::string store_authorities(const Conf& conf, const HadoopConf& hadoop) {
  if (auto forwarded = hadoop.find(authorities_key)) return std::move(*forwarded);
  const auto path = conf.find("spark.iskra.store.caFile");
  return path && !path->empty() ? read_settings_file(*path) : std::string();
}

Conf::Entries forwarded_store_settings(const Conf& conf) {
  Conf::Entries settings;
  try {
    const HadoopConf hadoop = HadoopConf::load(conf);
    add_hdfs_settings(hadoop, settings);
    settings.emplace(authorities_key, store_authorities(conf, hadoop));
#if ISKRA_WITH_HTTP
    using Source = s3::CredentialSource;
    const auto which = lower_case(trim(conf.get("spark.iskra.store.forwardCredentials")));
    s3::BucketSettings(hadoop, "")
        .forward(settings, which == "all"    ? Source::profile
                           : which == "none" ? Source::settings
                                             : Source::environment);
#endif
  } catch (const Error& error) {
    log_warning("not all settings for HDFS and S3 are passed on to the cluster: ", error.what());
  }
  Conf::Entries entries;
  for (auto& [key, value] : settings) {
    if (!value.empty()) entries.emplace(concat(HadoopConf::conf_prefix, key), std::move(value));
  }
  return entries;
}

}  // namespace iskra::detail
