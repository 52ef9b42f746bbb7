#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/names.hpp"
#include "iskra/io/output_committer.hpp"

namespace iskra::detail {

// What _temporary holds under every protocol.
inline constexpr std::string_view identity_name = "identity";
inline constexpr std::string_view run_prefix = "run-";

/// Exactly the names that a save gives, since a replacement deletes them. "part-1.pdf" is someone's file.
bool is_output_name(std::string_view name);

/// The steps of a save that depend on what its store can do. A `part` is what a protocol needs to publish
/// one partition.
class CommitProtocol {
 public:
  CommitProtocol(FileSystem& files, const OutputPlan& plan) : files_(files), plan_(plan) {}
  virtual ~CommitProtocol() = default;

  /// Brings a directory whose driver died while it published back to one whole output, or none.
  virtual void recover() = 0;

  /// Fills in the parts that earlier runs committed.
  virtual void adopt(std::vector<std::string>& parts) = 0;

  /// Makes a directory in _temporary, which exists, for this run's tasks.
  virtual std::string open_run() = 0;

  /// The part for what a task of `run` reported.
  virtual std::string part_of(const std::string& run, const std::string& report) const = 0;

  /// Once this returns, the output is whole and has _SUCCESS.
  virtual void publish(const std::string& run, const std::vector<std::string>& parts) = 0;

  /// After a failure, undoes what `publish` did. False if _temporary must stay for `recover`.
  virtual bool withdraw() = 0;

  /// With all that any run has left unpublished.
  virtual void remove_temporary() = 0;

  std::string in_output(std::string_view name) const { return join_path(plan_.directory, name); }
  std::string temporary() const { return in_output(temporary_name); }
  std::string in_temporary(std::string_view name) const { return join_path(temporary(), name); }
  std::string final_name(int partition) const;
  std::vector<FileStatus> output_entries() const;

 protected:
  /// The directories of the runs so far.
  std::vector<FileStatus> runs() const;

  FileSystem& files_;
  const OutputPlan& plan_;
};

std::unique_ptr<CommitProtocol> commit_by_rename(FileSystem& files, const OutputPlan& plan);
std::unique_ptr<CommitProtocol> commit_by_upload(FileSystem& files, ObjectStore& store,
                                                 const OutputPlan& plan);

/// One attempt's part on its way to being committed. Unless it was, it is removed with this object.
class PartDraft {
 public:
  virtual ~PartDraft() = default;

  /// Called once. The file must not outlive this object.
  virtual std::unique_ptr<WritableFile> open() = 0;

  /// After the file is closed. Returns what to report to the driver.
  virtual std::string commit() = 0;
};

/// `name`, in the staging directory, is the attempt's alone.
std::unique_ptr<PartDraft> draft_to_rename(FileSystem& files, const OutputStaging& staging,
                                           const std::string& name);
std::unique_ptr<PartDraft> draft_to_upload(FileSystem& files, ObjectStore& store,
                                           const OutputStaging& staging, const std::string& name,
                                           int partition);

/// Such as "part-00007.csv.gz".
std::string final_part_name(int partition, std::string_view extension, Compression compression);

[[noreturn]] void refuse_unshared(std::string_view failure);

}  // namespace iskra::detail
