#pragma once

#include <iskra/config/conf.hpp>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// Hadoop's settings. A plain value. Hadoop's built-in defaults are not in it.
class HadoopConf {
 public:
  /// Reads core-site.xml, hdfs-site.xml and yarn-site.xml, each from `HADOOP_CONF_DIR` or else
  /// `YARN_CONF_DIR` if it is there, and lays the `spark.hadoop.*` entries of `conf` over them. Throws
  /// `invalid_argument`, naming the file and the line, for bad XML.
  static HadoopConf load(const Conf& conf);

  /// Lays one local file over what is here, but for properties that were marked final.
  void add_file(const std::string& path);
  void set(std::string key, std::string value);

  /// Trimmed, with `${key}`, `${env.NAME}`, `${env.NAME:-fallback}`, `${user.name}` and `${user.home}`
  /// replaced; an unknown one stays as it is. Nothing if the key is unset or empty. Throws `invalid_argument`
  /// if the replacing does not end.
  std::optional<std::string> find(std::string_view key) const;
  std::string get(std::string_view key, std::string_view fallback) const;
  /// Throws `invalid_argument` for anything but true and false.
  bool get_bool(std::string_view key, bool fallback) const;
  /// The trimmed items of a comma list.
  std::vector<std::string> get_list(std::string_view key) const;

  /// Those that start with `prefix`, sorted.
  std::vector<std::string> keys(std::string_view prefix = {}) const;

  /// Who to act as: the submitter if `forwarded_store_settings` named one, else `HADOOP_USER_NAME`, else the
  /// user of this process.
  std::string user() const;
  bool uses_kerberos() const;

  static constexpr std::string_view user_key = "iskra.user.name";
  static constexpr std::string_view conf_prefix = "spark.hadoop.";

 private:
  void add_file(const std::string& path, int depth);
  std::string expand(std::string_view key, std::string value) const;
  std::optional<std::string> variable(std::string_view name) const;

  Conf::Entries values_;
  std::set<std::string, std::less<>> final_keys_;
};

/// Trimmed. Nothing if the variable is unset or blank.
std::optional<std::string> environment_value(const std::string& name);

/// A local file, whole. Throws `limit` for one that is too long to be settings.
std::string read_settings_file(const std::string& path);

}  // namespace iskra::detail
