#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/checks.hpp"

namespace iskra::test {

/// Sets environment variables while it lives. An empty value removes one.
class ScopedVariables {
 public:
  using Values = std::map<std::string, std::string>;

  explicit ScopedVariables(const Values& values);
  ScopedVariables(std::initializer_list<Values::value_type> values) : ScopedVariables(Values(values)) {}
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables();

 private:
  std::map<std::string, std::string> before_;
};

/// Hides this machine's settings for Hadoop, AWS and proxies, and its home directory.
struct BareEnvironment {
  BareEnvironment();

  TemporaryDirectory home;
  ScopedVariables variables;
};

/// One of the Python servers of this folder.
class Double {
 public:
  explicit Double(const std::string& name, const Strings& arguments = {});

  /// As host:port.
  const std::string& address(std::size_t index = 0) const { return addresses_.at(index); }
  std::string url() const { return "http://" + address(); }

  /// For requests that `match`; `fields` are JSON members, as double.py describes them.
  void add_fault(std::string_view match, std::string_view fields) const;
  /// Forgets the faults and the requests so far.
  void reset() const;
  /// Those since the last call that contain `part`.
  Strings take_requests(std::string_view part = {}) const;

 private:
  Program program_;
  Strings addresses_;
};

/// A fresh directory on one store.
struct Store {
  /// "local", "hdfs" and "s3" start what they need. "hadoop" and "seaweedfs" are what the environment names.
  explicit Store(const std::string& kind, const Conf& settings = {});
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  std::string operator/(std::string_view name) const { return join_path(root, name); }
  /// Makes its directories too, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;
  /// The names in a directory.
  Strings names(std::string_view directory = {}) const;
  /// The unfinished ones, anywhere below the root.
  std::size_t uploads() const;
  bool has_objects() const { return files->object_store(root) != nullptr; }
  bool is_hdfs() const { return root.starts_with("hdfs:"); }

  std::optional<BareEnvironment> environment;
  TemporaryDirectory disk;
  const Double* server = nullptr;
  Conf conf;
  std::shared_ptr<FileSystem> files;
  std::string root;
};

/// Runs `body` on the stores that ISKRA_TEST_STORES names, by default "local hdfs s3". With
/// ISKRA_TEST_REAL_HADOOP, "hdfs" is the cluster that HADOOP_CONF_DIR names.
void on_each_store(const std::function<void(Store&)>& body, const Conf& settings = {});

/// Bytes that differ at every offset that matters.
std::string patterned(std::size_t size);

}  // namespace iskra::test
