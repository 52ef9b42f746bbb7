#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "iskra/io/file_system.hpp"
#include "iskra/io/save_options.hpp"

// How a save becomes visible. Each task attempt writes where no reader looks, and the driver publishes
// exactly what the successful attempts reported. So an attempt that was given up for lost, and goes on
// writing, can change nothing. docs/files.md and docs/storage.md have the steps.
namespace iskra::detail {

class CommitProtocol;
class PartDraft;

/// One attempt's file. Unless it was committed, it is removed with this object.
class PartFile {
 public:
  /// `attempt_id` differs between all attempts of the save.
  PartFile(FileSystem& files, const OutputStaging& staging, int partition, std::int64_t attempt_id);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  void append(std::string_view bytes);

  /// Syncs and closes. It precedes asking for the right to commit, so that the right is held briefly.
  void finish();

  /// Marks the finished file as committed, and returns what to report to the driver.
  std::string commit();

 private:
  std::unique_ptr<PartDraft> draft_;
  std::unique_ptr<WritableFile> file_;
  std::size_t bytes_since_sync_start_ = 0;
};

struct OutputPlan {
  std::string directory;  ///< Absolute.
  SaveOptions options;
  int partitions = 0;
  bool has_checksums = false;
  std::string identity;   ///< Equal for two saves whose partitions may be mixed. Empty if these never may.
  std::string unique_id;  ///< A file name that no other save uses.
  std::string extension;  ///< Of the parts, such as ".csv".
};

/// The driver's side of a save. If it goes without `publish` having returned, the directory is put back as it
/// was; only under SaveMode::resume do the committed partitions stay, in _temporary.
class OutputCommitter {
 public:
  /// Claims the directory. Throws `already_exists` if it may not be written.
  OutputCommitter(FileSystem& files, OutputPlan plan);
  OutputCommitter(const OutputCommitter&) = delete;
  OutputCommitter& operator=(const OutputCommitter&) = delete;
  ~OutputCommitter();

  const OutputStaging& staging() const { return staging_; }

  /// Those to compute: all, unless the save resumes.
  std::vector<int> missing_partitions() const;

  /// Takes what a successful attempt's `PartFile::commit` returned.
  void accept(int partition, const std::string& report);

  /// Puts the parts in place and adds _SUCCESS.
  void publish();

 private:
  void claim();
  void check_holds_only_output() const;
  void check_finished_output() const;
  void prepare();
  void abandon() noexcept;

  FileSystem& files_;
  OutputPlan plan_;
  std::unique_ptr<CommitProtocol> protocol_;
  OutputStaging staging_;
  std::vector<std::string> parts_;  ///< What is committed of each partition, or nothing yet.
  bool made_directory_ = false;
  bool is_finished_ = false;
};

}  // namespace iskra::detail
