#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "iskra/io/file_system.hpp"
#include "iskra/io/save_options.hpp"

// How a save becomes visible. Each task attempt writes a file of its own under _temporary, and the driver
// moves up exactly those that the successful attempts reported. So an attempt that was given up for lost, and
// goes on writing, can change nothing. docs/files.md has the steps.
namespace iskra::detail {

/// One attempt's file. Unless it was committed, it is removed with this object.
class PartFile {
 public:
  /// `attempt_id` differs between all attempts of the save.
  PartFile(FileSystem& files, const OutputStaging& staging, int partition, std::int64_t attempt_id);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  void append(std::string_view bytes) { file_->append(bytes); }

  /// Syncs and closes. It precedes asking for the right to commit, so that the right is held briefly.
  void finish();

  /// Marks the finished file as committed, and returns the name to report to the driver.
  std::string commit();

 private:
  FileSystem& files_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
  bool is_committed_ = false;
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
  void accept(int partition, const std::string& name);

  /// Moves the parts into place and adds _SUCCESS.
  void publish();

 private:
  std::string in_output(std::string_view name) const { return join_path(plan_.directory, name); }
  std::string in_temporary(std::string_view name) const { return join_path(temporary_, name); }
  std::string final_name(int partition) const;
  std::vector<FileStatus> output_entries() const;

  void claim();
  void check_holds_only_output() const;
  void check_finished_output() const;
  void prepare();
  void adopt_committed_parts();
  void move_earlier_output_aside();
  void undo_publishing();
  void remove_temporary();
  void abandon() noexcept;

  FileSystem& files_;
  OutputPlan plan_;
  std::string temporary_;
  OutputStaging staging_;
  std::vector<std::string> parts_;  ///< The committed file of each partition, or nothing yet.
  bool made_directory_ = false;
  bool is_finished_ = false;
};

}  // namespace iskra::detail
