#pragma once

#include <iskra/io/file_system.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deploy/cluster.hpp"
#include "deploy/run.hpp"
#include "support/program.hpp"

namespace iskra::test {

/// The doubles of YARN and HDFS; or, if ISKRA_TEST_REAL_HADOOP is set, the cluster that HADOOP_CONF_DIR
/// names, whose nodes must run on this machine.
class Hadoop final : public Cluster {
 public:
  Hadoop();
  ~Hadoop() override;

  static bool is_real();

  std::vector<std::string> options(Mode mode) override;
  std::string shared_path(const std::string& name) override;
  void write(const std::string& name, const std::string& content) override;
  std::string read(const std::string& name) override;
  std::vector<std::string> list(const std::string& name) override;
  std::string driver_output(const Submission& submission) override;
  std::string submission_id(const Submission& submission) override;
  std::vector<std::string> left_overs(const Submission& submission) override;
  std::string public_record(const Submission& submission) override;
  std::vector<std::string> work_directories() override;
  ImpossibleRequest impossible_request() override;

  /// A field of the ResourceManager's record of the application, as JSON unless it is a string. Empty if
  /// there is no such application.
  std::string field(const Submission& submission, const std::string& name);

  std::string staging_directory(const Submission& submission);
  bool exists(const std::string& path) { return files_->status(path).has_value(); }

  /// The hosts of the first block of a file.
  std::vector<std::string> hosts_of(const std::string& name);
  std::vector<std::string> node_hosts();

  // Only of the double.
  std::string order(const std::string& action);
  const std::string& kerberos_address() const { return kerberos_address_; }

 private:
  std::string start_doubles();
  std::vector<std::string> node_web_addresses();

  TemporaryDirectory root_;
  std::optional<Program> hdfs_;
  std::optional<Program> yarn_;
  std::string kerberos_address_;
  std::string web_address_;
  std::string home_;
  std::string shared_;
  std::shared_ptr<FileSystem> files_;
};

Hadoop& hadoop();

/// Waits for the application, and checks its exit code, its output and that nothing remains of it.
void check_ends(Run& run, int exit_code, const std::vector<std::string>& words);

}  // namespace iskra::test
